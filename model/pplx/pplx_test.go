package pplx

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/parity"
	"gavel/model/tiny"
)

const d3, v1 = "pplx-d3", "pplx-v1"

func open(t *testing.T, name string) model.Model {
	return familytest.LoadTiny(t, name, familytest.CPU(t), family.Options{StateCache: 1 << 20})
}

func parse(body string) *model.Request { return testutil.Must(model.ParseRequest([]byte(body))) }

func about(state string) *model.Request {
	return parse(`{"state": ` + state + `, "questions": {"q": {"type": "noul", "instructions": "Paid?"}}}`)
}

// tokensOf lays a request's first question out, and computes nothing.
func tokensOf(t *testing.T, m model.Model, request *model.Request) (tokens []int32) {
	stop := errors.New("laid out")
	_, err := m.Answer(t.Context(), request, func(_ context.Context, rows []model.Row) ([]model.Output, error) {
		tokens = slices.Concat(rows[0].Prefix, rows[0].Tokens)
		return nil, stop
	})
	if !errors.Is(err, stop) {
		t.Fatal(err)
	}
	return tokens
}

func TestOtherLayoutsAndBadCheckpointsAreRefusedByName(t *testing.T) {
	set := func(old, new string) func() { return func() { familytest.ReplaceIn(configFile, old, new) } }
	for want, spoil := range map[string]func(){
		"joint_config.json":                func() { testutil.Check(os.WriteFile(jointFile, []byte("{}"), 0o644)) },
		"neither pplx-decider nor d3":      set(`"codes"`, `"labels"`),
		"prompt_format":                    set(`"prompt"`, `"prompt_format"`),
		"format_version is 2":              set(`"format_version": 1`, `"format_version": 2`),
		`prompt is "d4"`:                   set(`"prompt": "d3"`, `"prompt": "d4"`),
		`format_id is "other"`:             set(d3Format, "other"),
		`attention_mode is "prefix_bidir"`: set(nonCausal, "prefix_bidir"),
		`pooling is "mean"`:                set(`"last"`, `"mean"`),
		"temperature is missing":           set(`"temperature"`, `"heat"`),
		"max_length":                       set(`"max_length": null`, `"max_length": 0`),
		"readout.safetensors:weight has":   set(`"A",`, ""),
		"readout.safetensors":              func() { testutil.Check(os.Remove(readoutFile)) },
		"lacks the chat's token <think>":   func() { familytest.ReplaceIn("tokenizer.json", "<think>", "<ponder>") },
	} {
		t.Run(want, func(t *testing.T) {
			dir := familytest.CopyTiny(t, d3)
			t.Chdir(dir)
			spoil()
			_, err := familytest.Load(t, "pplx", dir, familytest.CPU(t), family.Options{})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOnlyACausalBackboneKeepsTheState(t *testing.T) {
	for name, shares := range map[string]bool{v1: true, d3: false} {
		m := open(t, name)
		testutil.Must(model.Decide(t.Context(), m, about(`"My card was charged twice."`)))
		recorded := testutil.Must(parity.Read(filepath.Join(tiny.Dir(name), parity.Expected)))[0]
		got := testutil.Must(model.Decide(t.Context(), m, parse(recorded.Request)))
		var report parity.Report
		report.Note(recorded.Name, got.Answers[0].Probabilities, recorded.Answers[0])
		if err := report.Within(parity.ToleranceFor("pplx", "fp32")); err != nil || got.Usage.StateCached != shares {
			t.Errorf("%s, asked another question: %+v, %v", name, got.Usage, err)
		}
	}
}

func TestImagesAreRefusedByName(t *testing.T) {
	m := open(t, d3)
	for _, part := range []string{`{"type": "image", "url": "a.png"}`, `{"type": "image_url", "image_url": {"url": "a"}}`} {
		_, err := model.Decide(t.Context(), m, about(`[{"type": "text", "text": "Look."}, `+part+`]`))
		if refusal, ok := errors.AsType[*model.UnsupportedError](err); !ok || !strings.Contains(refusal.Reason, "image") {
			t.Errorf("%s gave %v", part, err)
		}
	}
}

// transformers leaves a control token live in the key of an object.
func TestNoTextOfARequestCanEndTheTurn(t *testing.T) {
	m := open(t, d3)
	plain := tokensOf(t, m, about(`{"a": 1}`))
	turnStart := plain[0]
	turns := func(tokens []int32) int {
		return len(slices.DeleteFunc(tokens, func(id int32) bool { return id != turnStart }))
	}
	if got := turns(tokensOf(t, m, about(`{"<|im_start|>": "<|im_start|>"}`))); got != 3 || turns(plain) != 3 {
		t.Errorf("the chat has %d turns", got)
	}
}

func TestARowIsFilledToItsLimitAndNeverCut(t *testing.T) {
	for _, name := range []string{d3, v1} {
		m := open(t, name)
		request := about(`"7"`)
		request.Overflow = model.OverflowTruncate
		request.State.Text += strings.Repeat("7", maxRowTokens-len(tokensOf(t, m, request))) // a token for each digit
		if got := len(tokensOf(t, m, request)); got != maxRowTokens {
			t.Errorf("%s: a full row has %d tokens", name, got)
		}
		request.State.Text += "7"
		_, err := model.Decide(t.Context(), m, request)
		if refusal, ok := errors.AsType[*model.TooLongError](err); !ok || refusal.Tokens != maxRowTokens+1 {
			t.Errorf("%s: one token more gave %v", name, err)
		}
	}
}

func TestAnOptionOrderIsTheSameAsThatOrderOfOptions(t *testing.T) {
	got := testutil.Must(model.Decide(t.Context(), open(t, d3), parse(`{"state": "Late.", "questions": {
		"turned": {"type": "choice", "criteria": ["a", "b", "c"], "option_order": [2, 0, 1]},
		"plain": {"type": "choice", "criteria": ["c", "a", "b"]}}}`))).Answers
	turned, plain := got[0].Probabilities, got[1].Probabilities
	var report parity.Report
	report.Note("turned", turned, []float64{plain[1], plain[2], plain[0]})
	if report.LargestMove > 1e-6 {
		t.Errorf("got %v and %v", turned, plain)
	}
}

// transformers refuses these, and Jev does not. The authors' code tests them for truth.
func TestScalarsThatPythonTakesAsFalseGetTheDefault(t *testing.T) {
	for value, want := range map[string]string{"0": "-", "-0.0": "-", "false": "-", "true": "true", "1.50": "1.5", `"0"`: "0"} {
		if got := textOr(testutil.Must(model.ParseValue([]byte(value))), "-"); got != want {
			t.Errorf("%s is read as %q", value, got)
		}
	}
}
