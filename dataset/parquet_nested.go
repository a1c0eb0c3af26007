package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"gavel/model"
)

// This file builds lists, maps and structs itself. parquet-go's Reconstruct loses
// the order of their keys, and turns a decimal into a binary float.

// parquetField is a node of a schema, with the leaf columns from first up to end under it.
type parquetField struct {
	*parquet.Column
	children   []*parquetField
	first, end int
}

// assembler builds nested values from the levels of their leaves, as in Melnik et al.,
// "Dremel: Interactive Analysis of Web-Scale Datasets" (2010).
type assembler struct {
	root *parquetField
	// units has the unit of each leaf column that is a duration, and leaves each one's unread values.
	units  map[int]time.Duration
	leaves [][]parquet.Value
	// unknown is the fault of a leaf in the cell that is being built.
	unknown error
}

func newAssembler(file *parquet.File) *assembler {
	a := &assembler{units: durationUnits(file)}
	a.root = a.newField(file.Root())
	return a
}

func (a *assembler) newField(column *parquet.Column) *parquetField {
	f := &parquetField{Column: column, first: len(a.leaves)}
	if column.Leaf() {
		a.leaves = append(a.leaves, nil)
	}
	for _, child := range column.Columns() {
		f.children = append(f.children, a.newField(child))
	}
	f.end = len(a.leaves)
	return f
}

func (a *assembler) cells(row parquet.Row) ([]cell, error) {
	clear(a.leaves)
	row.Range(func(column int, values []parquet.Value) bool {
		a.leaves[column] = values
		return true
	})
	startsMidway := func(leaf []parquet.Value) bool { return len(leaf) == 0 || leaf[0].RepetitionLevel() > 0 }
	if slices.ContainsFunc(a.leaves, startsMidway) {
		return nil, errBadLevels
	}
	cells := make([]cell, len(a.root.children))
	for i, field := range a.root.children {
		a.unknown = nil
		cells[i] = a.field(field)
		cells[i].unknown = a.unknown
	}
	if slices.ContainsFunc(a.leaves, func(unread []parquet.Value) bool { return len(unread) > 0 }) {
		return nil, errBadLevels
	}
	return cells, nil
}

var errBadLevels = errors.New("the values do not fit the schema")

// field takes a field's next value, which is null if it is absent and a list if it repeats.
func (a *assembler) field(f *parquetField) (c cell) {
	if f.Repeated() {
		c = a.list(f, func() cell { return a.value(f) })
	} else if a.isPresent(f) {
		c = a.value(f)
	}
	c.name = f.Name()
	return c
}

// isPresent takes the marks that an absent field leaves in each of its leaves.
func (a *assembler) isPresent(f *parquetField) bool {
	if f.first < f.end && a.leaves[f.first][0].DefinitionLevel() >= f.MaxDefinitionLevel() {
		return true
	}
	for leaf := f.first; leaf < f.end; leaf++ {
		a.leaves[leaf] = a.leaves[leaf][1:]
	}
	return false
}

// each calls take for every repetition of a field.
func (a *assembler) each(f *parquetField, take func()) {
	for more := a.isPresent(f); more; {
		take()
		rest := a.leaves[f.first]
		more = len(rest) > 0 && rest[0].RepetitionLevel() >= f.MaxRepetitionLevel()
	}
}

func (a *assembler) list(repeated *parquetField, item func() cell) cell {
	out := []byte{'['}
	a.each(repeated, func() {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = item().appendJSON(out)
	})
	return cell{kind: model.Array, text: string(append(out, ']'))}
}

// value takes one value of a field that is present.
func (a *assembler) value(f *parquetField) cell {
	if f.Leaf() {
		c := leafCell(f.Type(), a.leaves[f.first][0], a.units[f.first])
		a.leaves[f.first] = a.leaves[f.first][1:]
		if c.unknown != nil {
			a.unknown = fmt.Errorf("in %q, %w", strings.Join(f.Path(), "."), c.unknown)
		}
		return c
	}
	var members []cell
	entry, isMap := f.collection()
	switch {
	case entry == nil:
		for _, child := range f.children {
			members = append(members, a.field(child))
		}
	case isMap && len(entry.children) == 2:
		a.each(entry, func() {
			key := a.field(entry.children[0])
			value := a.field(entry.children[1])
			value.name = key.flat()
			members = append(members, value)
		})
	case f.wrapsElement(entry):
		return a.list(entry, func() cell { return a.field(entry.children[0]) })
	default:
		return a.field(entry)
	}
	return cell{kind: model.Object, text: string(objectOf(members))}
}

// collection returns the repeated field of a list or a map, and nil for a struct.
func (f *parquetField) collection() (entry *parquetField, isMap bool) {
	logical := f.Type().LogicalType()
	if logical == nil || len(f.children) != 1 || !f.children[0].Repeated() {
		return nil, false
	}
	_, isMap = logical.Value.(*format.MapType)
	return f.children[0], isMap
}

// wrapsElement tells today's lists of three levels from the older ones of two, by the rules of LogicalTypes.md.
func (f *parquetField) wrapsElement(entry *parquetField) bool {
	isOldName := slices.Contains([]string{"array", f.Name() + "_tuple"}, entry.Name())
	return len(entry.children) == 1 && !entry.children[0].Repeated() && !isOldName
}
