package display

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gavel/model"
	"gavel/serve"
)

func TestReplyTable(t *testing.T) {
	levels := []model.Option{
		{Label: "0", Description: model.Text("calm\nand kind")},
		{Label: "1", Description: model.Value{Kind: model.Array, Items: []model.Value{model.Text("angry")}}},
	}
	reply := serve.Reply{
		Result: model.Result{
			Answers: []model.Answer{
				{ID: "team\x1b[2J", Type: model.Choice, Options: []model.Option{{Label: "配送"}, {Label: "billing\u202e"}}, Probabilities: []float64{0.25, 0.75}, Orders: 2, OrdersAgreed: 1},
				{ID: "mood", Type: model.Score, Options: levels, Probabilities: []float64{0.4, 0.6}},
				{ID: "late", Type: model.Noul, Options: []model.Option{{Label: "false"}, {Label: "true"}}, Probabilities: []float64{0, 1}},
			},
			Usage: model.Usage{
				InputTokens: 90, StateTokens: 40, StateTokensDropped: 7, Truncated: []string{"late"}, Widened: []string{"mood"},
				Windowed: []string{"mood"}, Narrowed: []string{"mood"},
			},
		},
		MinConfidence: model.Thresholds{"default": 0.7},
		Timing:        serve.Timing{Total: 12500 * time.Microsecond},
	}
	const want = `team\x1b[2J: billing\u202e (choice, confidence 0.50)
  ███████████████░░░░░  75.0%  billing\u202e
  █████░░░░░░░░░░░░░░░  25.0%  配送
  Orders: 1 of 2 orders of the options gave this answer.

mood: 0.60 (score from 0 to 1, confidence 0.20)
  ████████░░░░░░░░░░░░  40.0%  0 calm\nand kind
  ████████████░░░░░░░░  60.0%  1 ["angry"]
  Abstained: no probability reaches the min_confidence of 0.7.
  Widened: the question was read whole, beyond its usual token budget.
  Windowed: the state was read in overlapping parts.
  Narrowed: the options were compared in rounds.

late: 1.00 (noul)
  ░░░░░░░░░░░░░░░░░░░░   0.0%  false
  ████████████████████ 100.0%  true
  Cut: the model did not read all of this question's input.

Cut: up to 7 of the state's 40 tokens were not read.
laya (cpu, bf16) read 90 tokens in 12.5 ms.
`
	if diff := cmp.Diff(want, Reply(reply, model.Value{}, model.Info{Name: "laya", Device: "cpu", Precision: "bf16"})); diff != "" {
		t.Error(diff)
	}
}
