package dataset

import (
	"slices"
	"strings"

	"gavel/model"
)

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 50

// header is a row that may name the columns of a CSV file or a sheet.
type header struct {
	// above counts the lines above it.
	above     int
	delimiter rune
	names     []string
}

// findHeader returns the first row that names the text and the labels, or else the
// text alone. Failing that, the first of the widest rows is the one to blame.
func (c columns) findHeader(candidates []header) header {
	best, bestFit := header{delimiter: ','}, 0
	for _, candidate := range candidates {
		fit := c.fit(candidate.names)
		if wider := len(candidate.names) > len(best.names); fit > bestFit || fit == bestFit && wider && (fit == 0 || candidate.above == best.above) {
			best, bestFit = candidate, fit
		}
	}
	return best
}

// table names the cells of rows, of which the first is the header.
type table struct{ names []string }

func (t *table) record(r Record, cells []string) Record {
	if t.names == nil {
		t.names = cells
	}
	if r.part, r.width = dataPart, len(cells); slices.Equal(trimEnd(cells), trimEnd(t.names)) {
		r.part = headerPart // Concatenated files repeat it.
	}
	r.Cells = model.Value{Kind: model.Object, Fields: make([]model.Field, max(len(trimEnd(t.names)), len(trimEnd(cells))))}
	for i := range r.Cells.Fields {
		r.Cells.Fields[i] = model.Field{Key: cellAt(t.names, i), Value: model.Text(cellAt(cells, i))}
	}
	return r
}

func cellAt(cells []string, index int) string {
	if index < 0 || index >= len(cells) {
		return ""
	}
	return cells[index]
}

// trimCells drops the padding around cells.
func trimCells(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

// trimEnd drops the empty cells that end a row.
func trimEnd(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
