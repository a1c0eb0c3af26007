package clef

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
	"gavel/model/parity"
	"gavel/model/tiny"
)

const checkpoint = "clef-qwen35"

func open(t *testing.T, kind string) model.Model {
	target := nn.Target{Device: testdevice.Open(t, kind), Precision: device.FP32, CompileOnDemand: true}
	return familytest.LoadTiny(t, checkpoint, target, family.Options{StateCache: 1 << 30})
}

func recorded(names ...string) []parity.Case {
	cases := testutil.Must(parity.Read(filepath.Join(tiny.Dir(checkpoint), parity.Expected)))
	return parity.Select(cases, func(c parity.Case) bool { return slices.Contains(names, c.Name) })
}

func requestOf(c parity.Case) *model.Request {
	return testutil.Must(model.ParseRequest([]byte(c.Request)))
}

func expectParity(t *testing.T, report parity.Report) {
	t.Helper()
	t.Log(report)
	if err := report.Within(parity.ToleranceFor("clef", device.FP32)); err != nil {
		t.Error(err)
	}
}

var errPlanned = errors.New("planned")

// plan returns a request's rows without computing them.
func plan(t *testing.T, m model.Model, request *model.Request) (rows []model.Row, err error) {
	_, err = m.Answer(t.Context(), request, func(_ context.Context, given []model.Row) ([]model.Output, error) {
		rows = given
		return nil, errPlanned
	})
	if errors.Is(err, errPlanned) {
		return rows, nil
	}
	return nil, err
}

var limitsOn = flag.String("limits-on", device.CPU, "the device for the largest requests")

func TestTheLargestRequestsMatchTheOracle(t *testing.T) {
	t.Parallel()
	cases := testutil.Must(parity.Read("testdata/limits.jsonl.gz"))
	expectParity(t, testutil.Must(parity.Compare(t.Context(), open(t, *limitsOn), cases)))
}

func TestACachedStateAndASharedPassKeepTheOraclesAnswers(t *testing.T) {
	for _, kind := range []string{device.CPU, testdevice.GraphMode} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m := open(t, kind)
			cases := recorded("three-types", "state-of-two-pieces", "noul", "state-empty", "schema-of-three-pieces")
			var rows []model.Row
			for _, c := range cases {
				rows = append(rows, testutil.Must(plan(t, m, requestOf(c)))...)
			}
			for _, again := range []bool{false, true} {
				outputs := testutil.Must(m.Run(t.Context(), rows))
				for i, c := range cases {
					for j, want := range c.Rows[0].Logits {
						if got := float64(outputs[i].Logits[j]); !(math.Abs(got-want) < 1e-4) {
							t.Errorf("%s has the logit %g, want %g", c.Name, got, want)
						}
					}
					if c.Name == "state-of-two-pieces" && outputs[i].PrefixCached != again {
						t.Errorf("the long state came from the cache: %v, want %v", !again, again)
					}
				}
			}
		})
	}
}

func TestAnAnswerDependsOnTheOtherQuestions(t *testing.T) {
	m := open(t, device.CPU)
	c := recorded("three-types")[0]
	request := requestOf(c)
	request.Questions = request.Questions[:1]
	alone := testutil.Must(model.Decide(t.Context(), m, request)).Answers[0].Probabilities
	if !m.Info().Joint || math.Abs(alone[0]-c.Answers[0][0]) < 1e-3 {
		t.Errorf("a model that is joint (%v) gives %v alone, and %v in company", m.Info().Joint, alone, c.Answers[0])
	}
}

func TestOrdersAverageEachChoiceAndLeaveTheRestAlone(t *testing.T) {
	m := open(t, device.CPU)
	c := recorded("three-types")[0]
	request := requestOf(c)
	request.Orders = 3
	result := testutil.Must(model.Decide(t.Context(), m, request))

	// The labels are billing, shipping and sales, and the rotations start from their sorted order.
	request.Orders = 0
	mean := make([]float64, 3)
	for _, order := range [][]int{{0, 2, 1}, {2, 1, 0}, {1, 0, 2}} {
		request.Questions[0].OptionOrder = order
		for i, p := range testutil.Must(model.Decide(t.Context(), m, request)).Answers[0].Probabilities {
			mean[i] += p / 3
		}
	}
	var report parity.Report
	for i, want := range [][]float64{mean, c.Answers[1], c.Answers[2]} {
		report.Note(result.Answers[i].ID, result.Answers[i].Probabilities, want)
	}
	expectParity(t, report)
	tokens := c.InputTokens + 2*len(c.Rows[0].Tokens)
	if u := result.Usage; u.Rows != 3 || u.InputTokens != tokens || result.Answers[0].Orders != 3 {
		t.Errorf("%d orders with the usage %+v, want %d tokens", result.Answers[0].Orders, u, tokens)
	}
}

func TestOnlyTruncateCutsAndItCutsOnlyTheState(t *testing.T) {
	m := open(t, device.CPU)
	c := recorded("state-empty")[0]
	room := window - c.InputTokens
	digits := func(count int) model.Value { return model.Text(strings.Repeat("7", count)) }
	expectRefusal := func(request *model.Request, want string) {
		t.Helper()
		_, err := plan(t, m, request)
		if _, tooLong := errors.AsType[*model.TooLongError](err); !tooLong || !strings.Contains(err.Error(), want) {
			t.Errorf("under %q: got %v, want %q", request.Overflow, err, want)
		}
	}
	for _, policy := range []model.Overflow{"", model.OverflowWindows, model.OverflowError, model.OverflowTruncate} {
		request := requestOf(c)
		request.Overflow = policy
		request.State = digits(room)
		if rows, err := plan(t, m, request); err != nil || len(rows[0].Prefix)+len(rows[0].Tokens) != window {
			t.Errorf("under %q a state that just fits: %v", policy, err)
		}
		if policy != model.OverflowTruncate {
			request.State = digits(room + 1)
			expectRefusal(request, "the state with the questions: 16385 tokens, and the limit is 16384; shorten")
			request.State = digits(1 << 20)
			expectRefusal(request, "the state with the questions: at least")
		}
		request.State = model.Text("")
		request.Questions[0].Instructions = digits(window)
		expectRefusal(request, "the questions: 165")
	}

	request := requestOf(c)
	request.State = digits(room + 5)
	noLogits := func(context.Context, []model.Row) ([]model.Output, error) {
		return []model.Output{{Logits: make([]float32, 3)}}, nil
	}
	usage := testutil.Must(m.Answer(t.Context(), request, noLogits)).Usage
	if usage.StateTokens != room+5 || usage.StateTokensDropped != 5 || !slices.Equal(usage.Truncated, []string{"q1"}) {
		t.Errorf("the usage is %+v", usage)
	}

	request = requestOf(c)
	request.MaxTokens = c.InputTokens - 1
	expectRefusal(request, fmt.Sprintf("the request: %d tokens", c.InputTokens))
}

func TestANoulsOwnLabelsAreRefused(t *testing.T) {
	request := requestOf(recorded("noul")[0])
	request.Questions[0].NoulLabels = []string{"no", "yes"}
	_, err := plan(t, open(t, device.CPU), request)
	if refusal, ok := errors.AsType[*model.UnsupportedError](err); !ok || refusal.Field != "questions.q1.labels" {
		t.Errorf("got %v", err)
	}
}

func TestBadCheckpointsAreRefusedByName(t *testing.T) {
	set := func(old, new string) func() { return func() { familytest.ReplaceIn(configFile, old, new) } }
	for want, spoil := range map[string]func(){
		"clef-omni":                        func() { familytest.ReplaceIn("config.json", `"qwen3_5"`, `"qwen3_omni_moe"`) },
		`unknown field "gated"`:            set(`"heads"`, `"gated": true, "heads"`),
		"does not divide into 5 heads":     set(`"heads": 3`, `"heads": 5`),
		"feedforward is missing":           set(`"feedforward": 40`, `"dropout": 0.1`),
		"option_context_projection.weight": set(`"hidden_size": 32`, `"hidden_size": 64`),
		"evidence_layers.1.attention":      set(`"routing_layers": 2`, `"routing_layers": 1`),
		"no file joint_head.safetensors":   func() { testutil.Check(os.Remove(headFile)) },
		"quantization_config is set":       func() { familytest.ReplaceIn("config.json", `"vision_config"`, `"quantization_config"`) },
	} {
		t.Run(want, func(t *testing.T) {
			dir := familytest.CopyTiny(t, checkpoint)
			t.Chdir(dir)
			spoil()
			_, err := familytest.Load(t, "clef", dir, familytest.CPU(t), family.Options{})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v", err)
			}
		})
	}
}

// PyTorch counts these in upstream's head at clef-flash's sizes, without the matrices of up to three rows.
func TestTheHeadsSizeIsThatOfTheRelease(t *testing.T) {
	flash := config{Hidden: 4096, Width: 1024, RoutingLayers: 2, Layers: 4, Heads: 16, Feedforward: 4096}
	if got := flash.matrixValues(); got != 121_634_816 {
		t.Errorf("got %d", got)
	}
}
