package stats

import (
	"fmt"
	"testing"
)

// The table is Cavo et al.'s of 2012. The figures are those that R's package contingencytables
// gives for it, from Wald_CI_AgrestiMin_paired_2x2 and McNemar_exact_cond_test_paired_2x2.
func TestAPairedComparisonHasThePublishedIntervalAndTest(t *testing.T) {
	from, to := map[string]float64{"unshared": 1}, map[string]float64{}
	for cell, count := range map[[2]float64]int{{1, 1}: 59, {0, 1}: 6, {1, 0}: 16, {0, 0}: 80} {
		for i := range count {
			from[fmt.Sprint(cell, i)], to[fmt.Sprint(cell, i)] = cell[0], cell[1]
		}
	}
	s := NewPaired(from, to)
	got := fmt.Sprintf("%d: %.4f, %.4f to %.4f, p %.6f", s.Questions, s.To-s.From, s.Low, s.High, s.P)
	if want := "161: -0.0621, -0.1182 to -0.0045, p 0.052479"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
