package dataset

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// localTimestamp is ISO 8601 with no zone.
const localTimestamp = "2006-01-02T15:04:05.999999999"

// cell has a value, which a conversion writes, and a look, which a model is sent.
type cell struct {
	name string
	kind model.Kind
	// text is a string's content, or any other value's JSON. An array stays text until it is
	// needed, because its tree would be 36 times as large.
	text string
	// format gives the look, where that is not the value.
	format func() string
	// unknown says why the file does not hold the value, and notText why the value is nothing to ask about.
	unknown, notText error
}

func textCell(text string) cell { return cell{kind: model.String, text: text} }

func numberCell(literal string) cell { return cell{kind: model.Number, text: literal} }

// floatCell has the fewest digits that give the number back. What JSON cannot hold becomes text.
func floatCell[F float32 | float64](number F) cell {
	literal, err := json.Marshal(number)
	if err == nil {
		return numberCell(string(literal))
	}
	c := textCell(fmt.Sprint(number))
	if math.IsNaN(float64(number)) {
		c.format = func() string { return "" } // It is how pandas says that a cell is empty.
	}
	return c
}

func cellOf(value model.Value) cell { return cell{kind: value.Kind, text: tree.Text(value)} }

func (c cell) look() string {
	if c.format != nil {
		return c.format()
	}
	return c.text
}

func (c cell) isNested() bool { return c.kind == model.Object || c.kind == model.Array }

func (c cell) isEmpty() bool { return c.unknown == nil && strings.TrimSpace(c.text) == "" }

// shown returns the look as a tree. JSON that is too deep for one stays text.
func (c cell) shown() model.Value {
	switch {
	case c.isNested():
		return embedded(model.Text(c.text))
	case c.format != nil:
		return model.Text(c.format())
	}
	return model.Value{Kind: c.kind, Text: c.text}
}

// flat returns the value as one cell of a table holds it.
func (c cell) flat() string {
	if !c.isNested() {
		return c.text
	}
	value := jsontext.Value(c.text)
	_ = value.Format(jsontext.AllowDuplicateNames(true)) // Its reader has checked it.
	return string(value)
}

func (c cell) appendJSON(out []byte) []byte {
	switch c.kind {
	case model.Null:
		return append(out, "null"...)
	case model.String:
		return append(out, tree.JSON(model.Text(c.text))...)
	}
	return append(out, c.flat()...)
}

// objectOf returns cells as the JSON of one object.
func objectOf(cells []cell) []byte {
	out := []byte{'{'}
	for i, c := range cells {
		if i > 0 {
			out = append(out, ',')
		}
		out = textCell(c.name).appendJSON(out)
		out = c.appendJSON(append(out, ':'))
	}
	return append(out, '}')
}

// named returns the cell of that name, or null.
func named(cells []cell, name string) cell {
	return cellAt(cells, slices.IndexFunc(cells, func(c cell) bool { return c.name == name }))
}

// cellAt returns null for an index that is [absent] or past the end.
func cellAt(cells []cell, index int) cell {
	if index < 0 || index >= len(cells) {
		return cell{}
	}
	return cells[index]
}

func namesOf(cells []cell) []string {
	names := make([]string, len(cells))
	for i, c := range cells {
		names[i] = c.name
	}
	return names
}

// trimEnd drops the empty cells that end a row.
func trimEnd(cells []cell) []cell {
	for len(cells) > 0 && cells[len(cells)-1].isEmpty() {
		cells = cells[:len(cells)-1]
	}
	return cells
}
