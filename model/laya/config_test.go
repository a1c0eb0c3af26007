package laya

import (
	"encoding/json"
	"math"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
)

func TestTemperaturesByBucketWithClamps(t *testing.T) {
	m := fakeLaya()
	if err := json.Unmarshal([]byte(`{
		"temperature": [1.5, 99, "warm"],
		"temperature_by_options": {"choice:2": 2, "choice:3-5": "3", "choice:11+": 0.1, "score:2": null, "score:3-5": -1}
	}`), &m.config); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		kind    model.Type
		options int
		want    float64
	}{
		{model.Choice, 2, 2}, {model.Choice, 3, 3}, {model.Choice, 5, 3}, {model.Choice, 6, 1.5}, {model.Choice, 10, 1.5},
		{model.Choice, 11, 0.5}, {model.Score, 2, 1}, {model.Score, 4, 0.5}, {model.Score, 6, 5}, {model.Noul, 2, 1},
	} {
		j := &judge{logit: func(_ seen, slot int) float64 { return float64(slot) }}
		p := testutil.Must(m.Answer(t.Context(), request(5, question(c.kind, 3, alike(c.options, 1)...)), j.run)).Answers[0].Probabilities
		if got := 1 / math.Log(p[1]/p[0]); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("a %s of %d has the temperature %v, want %v", c.kind, c.options, got, c.want)
		}
	}
}

func TestEachRoundHasTheTemperatureOfItsOwnSize(t *testing.T) {
	m := fakeLaya()
	m.config.ByOptions = map[string]temperature{"choice:2": 0.5, "choice:3-5": 5}
	j := &judge{logit: func(_ seen, slot int) float64 { return float64(slot) * math.Ln2 }}
	result := testutil.Must(m.Answer(t.Context(), request(5, question(model.Choice, 3, alike(4, 200)...)), j.run))
	expectProbabilities(t, result.Answers[0], 1, 4, 4, 16)
}
