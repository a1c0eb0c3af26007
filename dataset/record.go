package dataset

import (
	"fmt"

	"gavel/model"
)

// Record is a row of a file, with no meaning given to its cells.
type Record struct {
	// Line is where it starts: a text's line, or a table's row.
	Line int
	// Cells is an object of the cells by their columns' names. Only [Source.Records] fills it.
	Cells model.Value

	part  part
	cells []cell
	// text and end are the record as a text file has it, and its line's end.
	text, end string
	// delimiter is a CSV file's, and width counts a row's cells, the empty ones at its end included.
	delimiter rune
	width     int
}

// part is what a record is to its file.
type part int

const (
	dataPart part = iota
	headerPart
	titlePart
	// totalsPart is the last row of an Excel table that sums up the others.
	totalsPart
	// fillerPart is all else that a text file must get back: blank lines, comments, an array's brackets.
	fillerPart
)

func (r Record) isEmpty() bool { return len(trimEnd(r.cells)) == 0 }

func (r Record) field(name string) model.Value { return named(r.cells, name).shown() }

const (
	// maxRowBytes stops a quote or a brace that is never closed from filling the memory.
	maxRowBytes = 64 << 20
	// maxRowCells bounds a row's memory too, since an empty cell takes 1 byte of a file and 88 here.
	maxRowCells = 100_000
)

var errWideRow = fmt.Errorf("the row has more than %d cells; drop the columns that are not needed", maxRowCells)

var errLongRow = fmt.Errorf("the row does not end within %d MiB; close its quotes or braces, or shorten it",
	maxRowBytes>>20)
