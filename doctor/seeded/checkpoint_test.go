package seeded

import "testing"

// The wanted counts are the layers' matrices, by hand from the released configs.
func TestShapesHaveTheReleasedSizes(t *testing.T) {
	for name, want := range map[string]int64{
		"laya":     28*1024*(4*1024+3*2624) + 25*1024*1024,
		"kev-0.8b": 1024 * (24*3*3584 + 6*(3*2048+2*512) + 18*(5*2048+32)),
		"kev-9b":   4096 * (32*3*12288 + 8*(3*4096+2*1024) + 24*(2*2048+3*4096+64)),
	} {
		if got := Shapes[name]().Values(); got < want || got > want+want/100 {
			t.Errorf("%s has %d values, want %d and its vectors", name, got, want)
		}
	}
}
