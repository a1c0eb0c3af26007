package catalog

import (
	"math"
	"testing"

	"gavel/internal/testutil"
)

func TestTheProbeMeasuresTheFamiliesThatScoreTheLastToken(t *testing.T) {
	for _, name := range []string{"pplx-d3", "pplx-v1", "mapika-isolated"} {
		p := probeOf(name, "fp32")
		same := testutil.Must(p.try(t.Context(), "fp32", 0))
		rounded := testutil.Must(p.try(t.Context(), "int8", math.Inf(1)))
		if same != (trial{}) || rounded.Failure != "" || rounded.Error < 1e-3 || rounded.Error > 0.2 {
			t.Errorf("%s: fp32 has %+v, and int8 %+v", name, same, rounded)
		}
	}
}
