// Package paritytest holds a backbone's hidden states to recorded ones.
package paritytest

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"gavel/model/parity"
)

// WithHidden returns the case of a tiny checkpoint that has hidden states.
func WithHidden(t testing.TB, dir string) parity.Case {
	t.Helper()
	cases, err := parity.Read(filepath.Join(dir, parity.Expected))
	if err != nil {
		t.Fatal(err)
	}
	return cases[slices.IndexFunc(cases, func(c parity.Case) bool { return c.Hidden != nil })]
}

// HoldHidden ends the test unless got starts with the recorded state of that label.
func HoldHidden(t testing.TB, recorded parity.Case, label string, got []float32) {
	t.Helper()
	if len(recorded.Hidden[label]) == 0 {
		t.Fatalf("nothing is recorded as %s", label)
	}
	for i, want := range recorded.Hidden[label] {
		if !(math.Abs(float64(got[i]-want)) <= 1e-4*(1+math.Abs(float64(want)))) {
			t.Fatalf("%s: value %d is %g, want %g", label, i, got[i], want)
		}
	}
}
