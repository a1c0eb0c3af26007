package laya

import (
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/modernbert"
)

// In the option layout parallel, the encoder cannot tell in which order the options
// stand. All start at one position, the rest of the row follows the longest, and the
// attention mask hides each option from the others:
//
//	tokens     CLS q SEP  MASK a b  MASK c  SEP s SEP
//	positions   0  1  2    3   4 5   3   4   6  7  8
//	groups      0  0  0    1   1 1   2   2   0  0  0

// parallelLayout gives the positions and groups of a batch, which may be larger than rows.
func parallelLayout(rows []model.Row, shape device.Shape) *modernbert.Layout {
	positions := make([]int32, shape.Rows*shape.Length)
	groups := make([]int32, shape.Rows*shape.Length)
	for r, row := range rows {
		place := func(from, to, position, group int) {
			for i := from; i < min(to, shape.Length); i++ {
				positions[r*shape.Length+i] = int32(position + i - from)
				groups[r*shape.Length+i] = int32(group)
			}
		}
		start := row.Markers[0]
		longest := 0
		place(0, start, 0, 0)
		for slot, end := range append(slices.Clone(row.Markers[1:]), row.OptionsEnd) {
			place(row.Markers[slot], end, start, 1+slot)
			longest = max(longest, end-row.Markers[slot])
		}
		place(row.OptionsEnd, shape.Length, start+longest, 0)
	}
	return &modernbert.Layout{Positions: positions, Groups: groups}
}

// checkOptionsEnd guards parallelLayout against rows built elsewhere.
func checkOptionsEnd(rows []model.Row) error {
	for i, row := range rows {
		if row.OptionsEnd <= slices.Max(row.Markers) {
			return fmt.Errorf("row %d needs an OptionsEnd after its last marker", i)
		}
	}
	return nil
}

// byTokens orders the options whatever their order in the request, so that the same
// ones meet in a tournament.
func (h head) byTokens(order []int) []int {
	compare := func(a, b int) int { return slices.Compare(h.options[a], h.options[b]) }
	return slices.SortedStableFunc(slices.Values(order), compare)
}
