package work

import (
	"fmt"
	"slices"

	"gavel/model"
)

// CheckRows says why rows cannot be run, or returns nil. A family's own rows
// always pass; this guards [model.Model.Run] against rows built elsewhere.
func CheckRows(rows []model.Row) error {
	for i, row := range rows {
		if len(row.Markers) == 0 || !slices.IsSorted(row.Markers) {
			return fmt.Errorf("row %d needs markers, in rising order", i)
		}
		for _, marker := range row.Markers {
			if marker < 0 || marker >= len(row.Tokens) {
				return fmt.Errorf("row %d has a marker at %d, outside its %d tokens", i, marker, len(row.Tokens))
			}
		}
	}
	return nil
}

// Lengths counts each row's tokens, without its prefix.
func Lengths(rows []model.Row) []int {
	lengths := make([]int, len(rows))
	for i, row := range rows {
		lengths[i] = len(row.Tokens)
	}
	return lengths
}
