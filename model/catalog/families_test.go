package catalog

import (
	"math"
	"slices"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/device"
	"gavel/model/tiny"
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

func TestWholeCheckpointsArePulledByNameAndThenOpenOffline(t *testing.T) {
	options := Options{Device: device.CPU, Precision: "fp32", CacheDir: t.TempDir()}
	families := map[string]string{"d3-edge": "pplx", "clef-flash": "clef", "decider-2b": "mapika"}
	hub, _ := serveHub(t, map[string]string{
		"vllm-sr/d3-edge":       tiny.Dir("pplx-d3"),
		"Cloudflare/clef-flash": tiny.Dir("clef-qwen35"),
		"Mapika/decider-2b":     tiny.Dir("mapika-listed"),
	})
	for name := range families {
		testutil.Must(Pull(t.Context(), name, options))
	}
	hub.Close()
	t.Setenv("HF_HUB_OFFLINE", "1")

	listed := testutil.Must(List(t.Context(), options)).Models
	for name, family := range families {
		m := testutil.Must(Open(t.Context(), name, options))
		testutil.Check(m.Close())
		listing := listed[slices.Index(Names(), name)]
		if m.Info().Family != family || listing.State != Cached || listing.Licence != "Apache-2.0" {
			t.Errorf("%+v is listed as %+v", m.Info(), listing)
		}
	}
}
