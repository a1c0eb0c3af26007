package serve

import (
	"testing"
	"testing/synctest"

	"gavel/model"
)

func batchOf(states string, fields ...string) string {
	return body(append([]string{`"state": null`, `"states": [` + states + `]`}, fields...)...)
}

func TestABatchsStatesSharePasses(t *testing.T) {
	for field, passes := range map[string]string{`"sort_by_length": true`: "[[1 1 1 1] [1]]", `"batch_size": 2`: "[[1 1 1] [1] [1]]"} {
		synctest.Test(t, func(t *testing.T) {
			m := &simulated{}
			response := postBatch(newServer(t, Config{}, m), batchOf(`"1x10 1x1", "2x20", "1x30"`, field))
			expect(t, response, 200, `"total_usage":{"input_tokens":81,"output_tokens":0},"x_timing":{"queue_ms":0.000,"tokenize_ms":0.000,"inference_ms":81.000`)
			type usage struct {
				Tokens int `json:"input_tokens"`
			}
			got := decode[struct{ Results []struct{ Usage usage } }](t, response).Results
			if len(got) != 3 || got[0].Usage.Tokens != 11 || got[1].Usage.Tokens != 40 || got[2].Usage.Tokens != 30 || m.history() != passes {
				t.Errorf("with %s the results are %v and the passes %s", field, got, m.history())
			}
		})
	}
}

func TestABadBatchNamesTheFault(t *testing.T) {
	s := newServer(t, Config{Limits: Limits{Questions: 3}}, &fake{name: "m", onAnswer: func(r *model.Request) error {
		switch {
		case r.State.Kind == model.Null:
			return &model.UnsupportedError{Field: "state", Reason: "null"}
		case r.State.Text == "long":
			return &model.TooLongError{What: "the state"}
		}
		return nil
	}})
	for _, c := range []struct {
		body   string
		status int
		part   string
	}{
		{`[]`, 422, "must be an object"},
		{`{"questions": {}}`, 422, `"missing","loc":["body","states"]`},
		{batchOf(``), 422, `"too_short","loc":["body","states"]`},
		{batchOf(`1`, `"states": "a"`), 422, `"loc":["body","states"]`},
		{batchOf(`1`, `"state": "a"`), 422, `"loc":["body","state"]`},
		{batchOf(`1`, `"batch_size": "2"`), 422, `"loc":["body","batch_size"]`},
		{batchOf(`1`, `"sort_by_length": 1`), 422, `"loc":["body","sort_by_length"]`},
		{batchOf(`1`, `"images": ["a"]`), 400, "text only"},
		{batchOf(`1, 2, 3, 4`), 400, "4 answers"},
		{batchOf(`1, null`), 422, `"loc":["body","states","1"]`},
		{batchOf(`1, 2, "long"`), 400, `"states.2: the state`},
	} {
		expect(t, postBatch(s, c.body), c.status, c.part)
	}
}
