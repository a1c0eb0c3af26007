package quant

import "testing"

func TestFloat16RoundsUpToTheSmallestNormal(t *testing.T) {
	if got := Float16(-(0x1p-14 - 0x1p-26)).Float32(); got != -0x1p-14 {
		t.Errorf("got %g", got)
	}
}
