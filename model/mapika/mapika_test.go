package mapika

import (
	"context"
	"errors"
	"math"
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

const isolated, listed = "mapika-isolated", "mapika-listed"

func open(t *testing.T, name string) model.Model {
	return familytest.LoadTiny(t, name, familytest.CPU(t), family.Options{StateCache: 1 << 24})
}

func parse(body string) *model.Request { return testutil.Must(model.ParseRequest([]byte(body))) }

func TestOtherLayoutsAndBadCheckpointsAreRefusedByName(t *testing.T) {
	const last = `"neutralize_none": false`
	for want, c := range map[string]struct{ name, file, old, new string }{
		`layout is "chat"`:         {isolated, configFile, last, `"layout": "chat"`},
		"chat_template":            {isolated, configFile, last, `"chat_template": true`},
		"schema_first":             {isolated, configFile, last, `"schema_first": true`},
		"temperature is -1":        {isolated, configFile, "1.3", "-1"},
		`0 for "noul"`:             {isolated, configFile, "0.6", "0"},
		`for "bool"`:               {isolated, configFile, `"noul"`, `"bool"`},
		"both set":                 {isolated, configFile, last, `"temperature_by_options": {"a": 1, "b": 1}`},
		"must have a and b":        {listed, configFile, `"b"`, `"c"`},
		`"gemma4_text"`:            {isolated, "config.json", "qwen3_5_text", "gemma4_text"},
		`"qwen3_5_moe_text"`:       {isolated, "config.json", "qwen3_5_text", "qwen3_5_moe_text"},
		"lack a tensor lm_head":    {isolated, "config.json", `"tie_word_embeddings": true`, `"tie_word_embeddings": false`},
		"the options' 255 letters": {isolated, "tokenizer.json", `{"type":"NFC"}`, `{"type":"Replace","pattern":{"String":"A"},"content":"1A"}`},
	} {
		t.Run(want, func(t *testing.T) {
			dir := familytest.CopyTiny(t, c.name)
			familytest.ReplaceIn(filepath.Join(dir, c.file), c.old, c.new)
			_, err := familytest.Load(t, "mapika", dir, familytest.CPU(t), family.Options{})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestACachedStateGivesTheOraclesAnswers(t *testing.T) {
	m := open(t, isolated)
	recorded := testutil.Must(parity.Read(filepath.Join(tiny.Dir(isolated), parity.Expected)))[1:2]
	testutil.Must(model.Decide(t.Context(), m, parse(recorded[0].Request)))
	usage := testutil.Must(model.Decide(t.Context(), m, parse(recorded[0].Request))).Usage
	report := testutil.Must(parity.Compare(t.Context(), m, recorded))
	if err := report.Within(parity.ToleranceFor("mapika", "fp32")); err != nil || !usage.StateCached {
		t.Errorf("%+v, %v", usage, err)
	}
}

// Upstream refuses these, and Jev does not.
func TestASingleOptionIsCertain(t *testing.T) {
	request := parse(`{"state": "Late.", "questions": {
		"one": {"type": "choice", "instructions": "", "criteria": ["a"]}, "level": {"type": "score", "criteria": ["some"]}}}`)
	for _, name := range []string{isolated, listed} {
		for _, answer := range testutil.Must(model.Decide(t.Context(), open(t, name), request)).Answers {
			if !slices.Equal(answer.Probabilities, []float64{1}) {
				t.Errorf("%s: %s has %v", name, answer.ID, answer.Probabilities)
			}
		}
	}
}

func TestIsolatedLevelsKeepTheirPlacesAmongOrders(t *testing.T) {
	const levels = `"type": "score", "instructions": "How?", "criteria": ["low", "medium", "high"]`
	m := open(t, isolated)
	want := testutil.Must(model.Decide(t.Context(), m, parse(`{"state": "Late.", "questions": {"q": {`+levels+`}}}`)))
	got := testutil.Must(model.Decide(t.Context(), m, parse(`{"state": "Late.", "orders": 2, "questions": {
		"first": {"type": "choice", "criteria": ["a", "b"]}, "q": {`+levels+`, "option_order": [2, 0, 1]}}}`)))
	var report parity.Report
	report.Note("q", got.Answers[1].Probabilities, want.Answers[0].Probabilities)
	if report.LargestMove > 1e-6 || got.Usage.Rows != 2+3 {
		t.Errorf("got %+v, and alone %+v", got, want)
	}
}

func TestLevelsThatAllFitBadlyAreStillTold(t *testing.T) {
	fits := logFits([]model.Output{{Logits: []float32{50, 0}}, {Logits: []float32{50, 1}}}, 0.05)
	if math.Abs(float64(fits[1]-fits[0])-20) > 1e-3 {
		t.Errorf("got %v", fits)
	}
}

func TestANoulsSharpTemperatureIsNoted(t *testing.T) {
	for temperature, notes := range map[float64]int{0.05: 1, 1.03: 0} {
		c := config{Temperature: 1, ByType: map[model.Type]float64{model.Noul: temperature}}
		if got := c.notes(); len(got) != notes {
			t.Errorf("at %g the notes are %q", temperature, got)
		}
	}
}

func TestALongStateIsRefusedOrKeepsItsStart(t *testing.T) {
	m := open(t, isolated)
	var prefix []int32
	noteRows := func(_ context.Context, rows []model.Row) ([]model.Output, error) {
		prefix = rows[0].Prefix
		return []model.Output{{Logits: make([]float32, 2)}}, nil
	}
	request := parse(`{"state": "7", "questions": {"q": {"type": "noul", "instructions": "Paid?"}}}`)
	room := maxStateTokens - testutil.Must(m.Answer(t.Context(), request, noteRows)).Usage.StateTokens
	request.State.Text += strings.Repeat("7", room) // a token for each digit
	testutil.Must(m.Answer(t.Context(), request, noteRows))
	full := prefix

	request.State.Text += "8"
	_, err := m.Answer(t.Context(), request, noteRows)
	if refusal, ok := errors.AsType[*model.TooLongError](err); !ok || refusal.Tokens != 32769 {
		t.Errorf("one token more gave %v", err)
	}
	request.Overflow = model.OverflowTruncate
	usage := testutil.Must(m.Answer(t.Context(), request, noteRows)).Usage
	if !slices.Equal(prefix, full) || usage.StateTokensDropped != 1 || !slices.Equal(usage.Truncated, []string{"q"}) {
		t.Errorf("under truncate: %+v", usage)
	}
}
