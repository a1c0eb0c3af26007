package decider

import (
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
	"gavel/weights"
)

const exported, trained = "decider-qwen35", "decider-qwen3"

func openExported(t *testing.T) model.Model {
	return familytest.LoadTiny(t, exported, familytest.CPU(t), family.Options{StateCache: 1 << 20})
}

// enterCopy makes a copy of a tiny checkpoint the working directory.
func enterCopy(t *testing.T, name string) string {
	dir := familytest.CopyTiny(t, name)
	t.Chdir(dir)
	return dir
}

func TestBadCheckpointsAreRefusedByName(t *testing.T) {
	set := func(old, new string) func() { return func() { familytest.ReplaceIn(configFile, old, new) } }
	for want, spoil := range map[string]func(){
		`head_type is "slot"`:                  set(`"head_type": "pointer",`, ""),
		"Gemma":                                set(`"force_bos": false`, `"force_bos": true`),
		"full_weight_targets":                  set(`"use_lora"`, `"full_weight_targets": ["q_proj"], "use_lora"`),
		`torch_dtype is "float16"`:             set("bfloat16", "float16"),
		`"new_readout", which`:                 set(`"use_lora"`, `"new_readout": true, "use_lora"`),
		"temperature for score is 0":           set("1.834", "0"),
		"max_length":                           set(`"max_length": 640`, `"max_length": 0`),
		"head.safetensors:q.weight has shape":  set(`"pointer_dim": 48`, `"pointer_dim": 256`),
		"there is no lora/adapter_config.json": func() { testutil.Check(os.RemoveAll(adapterFolder)) },
		"no file head.safetensors":             func() { testutil.Check(os.Remove(headFile)) },
		"has both":                             func() { testutil.Check(os.WriteFile(trainedHeadFile, nil, 0o644)) },
		"does not keep line breaks": func() {
			familytest.ReplaceIn("tokenizer.json", `{"type":"NFC"}`, `{"type":"Replace","pattern":{"String":"\n"},"content":" "}`)
		},
	} {
		t.Run(want, func(t *testing.T) {
			dir := enterCopy(t, exported)
			spoil()
			_, err := familytest.Load(t, "decider", dir, familytest.CPU(t), family.Options{})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheBasesRevisionIsTheConfigsOrElseThatOfItsProvenance(t *testing.T) {
	marker := filepath.Join(enterCopy(t, exported), configFile)
	for _, step := range []struct{ file, old, new, want string }{
		{provenanceFile, strings.Repeat("0", 40), "abc", "abc"},
		{provenanceFile, `"base"`, `"other/base"`, ""},
		{configFile, `"base_revision": null`, `"base_revision": "def"`, "def"},
	} {
		familytest.ReplaceIn(step.file, step.old, step.new)
		if id, revision := baseOf(marker); id != "base" || revision != step.want {
			t.Errorf("with %s the base is %s at %q", step.new, id, revision)
		}
	}
}

func TestATrainedCheckpointListsItsOwnFiles(t *testing.T) {
	var names []string
	for _, file := range testutil.Must(inspect(t.Context(), weights.Folder(tiny.Dir(trained)), family.Options{})).Files() {
		names = append(names, file.Name)
	}
	want := "hobson_config.json slot_head.pt tokenizer.json lora/adapter_config.json lora/adapter_model.safetensors config.json model.safetensors"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWhatUpstreamCutsIsRefusedOrReported(t *testing.T) {
	m := openExported(t)
	cut := map[string][]string{"state-cut": {"q2", "q1"}, "question-cut": {"q1"}, "both-cut": {"q2", "q1"}, "first-option-cut": {"q1"}}
	cases := parity.Select(testutil.Must(parity.Read(filepath.Join(tiny.Dir(exported), parity.Expected))),
		func(c parity.Case) bool { return cut[c.Name] != nil })
	if len(cases) != len(cut) {
		t.Fatalf("%d of the cases are recorded", len(cases))
	}
	for _, c := range cases {
		request := testutil.Must(model.ParseRequest([]byte(c.Request)))
		if got := testutil.Must(model.Decide(t.Context(), m, request)).Usage.Truncated; !slices.Equal(got, cut[c.Name]) {
			t.Errorf("%s reports %v as truncated", c.Name, got)
		}
		for _, request.Overflow = range []model.Overflow{"", model.OverflowFit, model.OverflowWindows, model.OverflowError} {
			_, err := model.Decide(t.Context(), m, request)
			if refusal, ok := errors.AsType[*model.TooLongError](err); !ok || refusal.Tokens <= refusal.Limit ||
				!strings.Contains(refusal.Remedy, "truncate") {
				t.Errorf("%s under %q gave %v", c.Name, request.Overflow, err)
			}
		}
	}
}

func TestTheWindowIsFilledToItsLastToken(t *testing.T) {
	m := openExported(t)
	request := testutil.Must(model.ParseRequest([]byte(`{"state": "7", "questions": {"q": {"type": "noul", "instructions": "Paid?"}}}`)))
	room := 640 - testutil.Must(model.Decide(t.Context(), m, request)).Usage.InputTokens
	request.State.Text += strings.Repeat("7", room) // a token for each digit
	if usage := testutil.Must(model.Decide(t.Context(), m, request)).Usage; usage.InputTokens != 640 || usage.Truncated != nil {
		t.Errorf("a full window gave %+v", usage)
	}
	request.State.Text += "7"
	_, err := model.Decide(t.Context(), m, request)
	if refusal, ok := errors.AsType[*model.TooLongError](err); !ok || refusal.Tokens != 641 || refusal.Limit != 640 {
		t.Errorf("one token more gave %v", err)
	}
}

func TestOrdersShareOneStateAndKeepToMaxTokens(t *testing.T) {
	m := openExported(t)
	request := testutil.Must(model.ParseRequest([]byte(
		`{"state": "Late.", "orders": 3, "questions": {"q": {"type": "choice", "criteria": ["a.", "b", "c"]}}}`)))
	got := testutil.Must(model.Decide(t.Context(), m, request))
	request.MaxTokens = got.Usage.InputTokens - 1
	_, err := model.Decide(t.Context(), m, request)
	if refusal, ok := errors.AsType[*model.TooLongError](err); !ok || refusal.Tokens != got.Usage.InputTokens || got.Usage.Rows != 3 {
		t.Errorf("after %+v, a limit of %d gave %v", got.Usage, request.MaxTokens, err)
	}
	request.Orders, request.MaxTokens = 0, 0
	first := got.Answers[0].Probabilities[0]
	for _, request.Questions[0].OptionOrder = range [][]int{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}} {
		one := testutil.Must(model.Decide(t.Context(), m, request))
		if first -= one.Answers[0].Probabilities[0] / 3; !one.Usage.StateCached {
			t.Error("the state was not cached")
		}
	}
	if max(first, -first) > 1e-5 {
		t.Errorf("the mean is off by %g", first)
	}
}

// Jev takes these, and upstream's server does not.
func TestScalarsAndSingleOptionsAreRead(t *testing.T) {
	request := testutil.Must(model.ParseRequest([]byte(`{"state": 1.50, "questions": {
		"one": {"type": "choice", "criteria": {"a": true}}, "levels": {"type": "score", "criteria": [1, {"k": [2]}]}}}`)))
	levels, _ := questionText(request.Questions[1], []int{0, 1})
	if state := stateText(request.State); state != "<state>\n1.5\n</state>\n" ||
		!strings.Contains(levels, ").\n\n<options>\n1. 0 — 1\n2. 1 — { \"k\": [ 2 ] }\n") {
		t.Errorf("got %q and %q", state, levels)
	}
	m := openExported(t)
	if got := testutil.Must(model.Decide(t.Context(), m, request)).Answers[0].Probabilities; !slices.Equal(got, []float64{1}) {
		t.Errorf("a single option has %v", got)
	}
	request = testutil.Must(model.ParseRequest([]byte(
		`{"state": "", "questions": {"q": {"type": "noul", "instructions": "?", "labels": {"true": "y", "false": "n"}}}}`)))
	_, err := model.Decide(t.Context(), m, request)
	if refusal, ok := errors.AsType[*model.UnsupportedError](err); !ok || refusal.Field != "questions.q.labels" {
		t.Errorf("labels gave %v", err)
	}
}
