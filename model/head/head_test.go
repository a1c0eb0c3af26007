package head

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/family"
	"gavel/model/nn"
	"gavel/model/tiny"
	"gavel/weights"
)

// model/parity holds the tiny head to its oracle, one question at a time. These tests build on that.

const (
	team = `{"type":"choice","instructions":"Which team should handle this ticket?","criteria":{
		"billing":"payments and invoices","shipping":"deliveries and returns",
		"technical":"faults and outages","account":"logins and profiles"}}`
	refund = `{"type":"noul","instructions":"The customer asks for money back."}`
	ticket = `"The package is held at customs, and I want my money back."`
)

func load(t *testing.T, dir string) (*loaded, error) {
	t.Helper()
	c, err := inspect(t.Context(), weights.Folder(dir), family.Options{})
	if err != nil {
		return nil, err
	}
	// The encoder must keep the device open by itself.
	cpu := testutil.Must(device.Open(device.CPU, device.Options{}))
	defer cpu.Close()
	m, err := c.Load(t.Context(), nn.Target{Device: cpu, Precision: device.FP32})
	if err != nil {
		return nil, err
	}
	return m.(*loaded), nil
}

func loadTiny(t *testing.T) *loaded {
	m := testutil.Must(load(t, tiny.Dir("head-bert")))
	t.Cleanup(func() { testutil.Check(m.Close()) })
	return m
}

func request(state, questions string) *model.Request {
	return testutil.Must(model.ParseRequest(fmt.Appendf(nil, `{"state":%s,"questions":{%s}}`, state, questions)))
}

func decide(t *testing.T, m model.Model, questions string) *model.Result {
	return testutil.Must(model.Decide(t.Context(), m, request(ticket, questions)))
}

func TestOnePassAnswersAllQuestions(t *testing.T) {
	m := loadTiny(t)
	both := decide(t, m, `"a":`+team+`,"b":`+refund)
	for i, question := range []string{team, refund} {
		alone := decide(t, m, `"q":`+question)
		if !slices.Equal(both.Answers[i].Probabilities, alone.Answers[0].Probabilities) {
			t.Errorf("got %v together and %v alone", both.Answers[i], alone.Answers[0])
		}
		if both.Usage.Rows != 1 || both.Usage.InputTokens != alone.Usage.InputTokens {
			t.Errorf("two questions used %+v, and one %+v", both.Usage, alone.Usage)
		}
	}
}

func TestAQuestionIsKnownByItsContent(t *testing.T) {
	m := loadTiny(t)
	want := decide(t, m, `"team":`+team).Answers[0].Probabilities
	reordered := request(ticket, `"other":`+team)
	slices.Reverse(reordered.Questions[0].Options)
	reordered.Questions[0].OptionOrder, reordered.Orders = []int{1, 2, 3, 0}, 3
	got := testutil.Must(model.Decide(t.Context(), m, reordered)).Answers[0]
	for i, p := range got.Probabilities {
		if math.Abs(p-want[3-i]) > 1e-12 {
			t.Errorf("%s has %v, want %v", got.Options[i].Label, p, want[3-i])
		}
	}
	if got.ID != "other" || got.Orders != 3 || got.OrdersAgreed != 3 {
		t.Errorf("got %+v", got)
	}

	neverRun := func(context.Context, []model.Row) ([]model.Output, error) { panic("a refused request ran") }
	for _, change := range [][2]string{{"Which", "What"}, {`"account"`, `"accounts"`}, {"faults", "bugs"}} {
		changed := request(ticket, `"refund":`+refund+`,"team":`+strings.Replace(team, change[0], change[1], 1))
		_, err := m.Answer(t.Context(), changed, neverRun)
		if _, refused := errors.AsType[*model.RequestError](err); !refused || !strings.Contains(err.Error(), `"length"`) {
			t.Errorf("with %s: got %v, want a refusal that lists the known questions", change[1], err)
		}
	}
}

func TestALongStateIsReadWholeOrRefused(t *testing.T) {
	m := loadTiny(t)
	long := func(end string) *model.Request {
		return request(`"`+strings.Repeat("my card is refused, ", 110)+end+`"`, `"q":`+refund)
	}
	for _, overflow := range []model.Overflow{"", model.OverflowTruncate, model.OverflowWindows} {
		var nouls []float64
		for _, end := range []string{"money back", "slow pages"} {
			r := long(end)
			r.Overflow = overflow
			result := testutil.Must(model.Decide(t.Context(), m, r))
			nouls = append(nouls, result.Answers[0].Noul())
			if u := result.Usage; u.Rows != 3 || u.StateTokens != 552 || u.InputTokens != 558 || u.StateTokensDropped != 0 {
				t.Errorf("%q used %+v", overflow, u)
			}
		}
		if nouls[0] <= nouls[1] {
			t.Errorf("under %q the state's end made no difference: %v", overflow, nouls)
		}
	}
	refusing, limited := long(""), long("")
	refusing.Overflow = model.OverflowError
	limited.MaxTokens = 500
	for _, r := range []*model.Request{refusing, limited} {
		_, err := model.Decide(t.Context(), m, r)
		if _, tooLong := errors.AsType[*model.TooLongError](err); !tooLong {
			t.Errorf("got %v, want a TooLongError", err)
		}
	}
}

func TestAnAnswerFadesToFlat(t *testing.T) {
	c := Calibration{MinSimilarity: 0.6}
	for nearest, want := range map[float64]float64{-1: 0.5004, 0.6: 0.5004, 0.61: 0.7, 0.62: 0.9, 1: 0.9} {
		probabilities := []float64{0.1, 0.9}
		c.Flatten(probabilities, nearest)
		if math.Abs(probabilities[1]-want) > 1e-9 || math.Abs(probabilities[0]+want-1) > 1e-9 {
			t.Errorf("at %v: got %v, want %v", nearest, probabilities, want)
		}
	}
	c.Noise = 0.5
	probabilities := []float64{0, 1}
	c.Flatten(probabilities, 1)
	if probabilities[1] != 0.75 {
		t.Errorf("with noise: got %v", probabilities)
	}
	sharpened := request(`"¿¿ ¿¿"`, `"q":`+team)
	sharpened.Temperature = 0.1
	answer := testutil.Must(model.Decide(t.Context(), loadTiny(t), sharpened)).Answers[0]
	if slices.Max(answer.Probabilities) > 0.25+FlatLead {
		t.Errorf("a request's temperature made a flat answer %v", answer.Probabilities)
	}
}

func TestTheProbeSeesNoLessErrorThanTheLogitsHave(t *testing.T) {
	m, random := loadTiny(t), rand.New(rand.NewPCG(1, 1))
	rows := testutil.Must(m.rows(&model.Request{}, nil))
	for _, q := range m.Questions {
		var variance float64
		for range 200 {
			noise := make([]float32, m.encoder.Width())
			for i := range noise {
				noise[i] = float32(random.NormFloat64())
			}
			var moves []float64
			for i, logit := range q.Logits(noise, Sparse{}) {
				moves = append(moves, float64(logit-q.Bias[i])/q.Temperature)
			}
			variance += stat.Variance(moves, nil) / 200
		}
		if seen := 1 / rows[0].Temperature; seen < math.Sqrt(variance) || q.sensitivity() > 2*math.Sqrt(variance) {
			t.Errorf("%s moves by %v, and the probe takes it for %v", q.ID, math.Sqrt(variance), seen)
		}
	}
}

func TestTheTextOfAState(t *testing.T) {
	for state, want := range map[string]string{
		`"14"`:                                        "14",
		`{"subject":"Late","body":"No parcel."}`:      "No parcel.\nLate",
		`{"body":"No parcel.","subject":"Late"}`:      "No parcel.\nLate",
		`{"body":"No parcel.","subject":"","x":null}`: "No parcel.",
		`{"tries":14,"known":false}`:                  "known: false\ntries: 14",
		`{"tries":"14","known":"false"}`:              "known: false\ntries: 14",
		`[{"said":"b"},{"said":"a","at":[1,2]}]`:      "b\nat: 1\nat: 2\na",
	} {
		if got := Text(testutil.Must(model.ParseValue([]byte(state)))); got != want {
			t.Errorf("%s reads as %q, want %q", state, got, want)
		}
	}
}

func TestFitNGramsGivesScikitLearnsIDF(t *testing.T) {
	// TfidfVectorizer's smoothed IDF is 1 + ln((1 + texts) / (1 + texts that have it)).
	n := FitNGrams([][]int32{{7, 8, 7}, {7, 8}, {7, 9}}, 3)
	wantKnown := []NGram{{7, noToken}, {7, 8}, {8, noToken}}
	wantIDF := []float32{1, float32(1 + math.Log(4.0/3)), float32(1 + math.Log(4.0/3))}
	if !slices.Equal(n.Known, wantKnown) || !slices.Equal(n.IDF, wantIDF) || n.UnknownIDF != float32(1+math.Ln2) {
		t.Errorf("got %+v", n)
	}
}

func TestHeadsShareAnEncoderUntilTheLastIsClosed(t *testing.T) {
	defer func(was int64) { minSharedValues = was }(minSharedValues)
	minSharedValues = 0
	first, second := testutil.Must(load(t, tiny.Dir("head-bert"))), testutil.Must(load(t, copyOfTiny(t)))
	if first.encoder != second.encoder {
		t.Fatal("each head has an encoder of its own")
	}
	want := decide(t, first, `"q":`+refund).Answers[0].Noul()
	testutil.Check(first.Close())
	if got := decide(t, second, `"q":`+refund).Answers[0].Noul(); got != want {
		t.Errorf("got %v after the first head was closed, want %v", got, want)
	}
	testutil.Check(second.Close())
	if _, err := second.encoder.Run(t.Context(), [][]int32{{2, 3}}); err == nil || len(shared.encoders) > 0 {
		t.Error("the encoder outlived its heads")
	}
}

func copyOfTiny(t *testing.T) string {
	dir := t.TempDir()
	testutil.Check(os.CopyFS(dir, os.DirFS(tiny.Dir("head-bert"))))
	return dir
}

func TestSavingOverAnOpenHeadLeavesItWhole(t *testing.T) {
	dir := copyOfTiny(t)
	notes := filepath.Join(dir, "notes.txt")
	testutil.Check(os.WriteFile(notes, nil, 0o644))
	old := testutil.Must(load(t, dir))
	defer old.Close()
	want := decide(t, old, `"q":`+team).Answers[0].Probabilities

	c := testutil.Must(inspect(t.Context(), weights.Folder(dir), family.Options{})).(*checkpoint)
	testutil.Check(old.Save(t.Context(), dir, c.encoder.Files(), "card"))
	saved := testutil.Must(load(t, dir))
	defer saved.Close()
	for _, m := range []*loaded{old, saved} {
		if got := decide(t, m, `"q":`+team).Answers[0].Probabilities; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	drafts := testutil.Must(filepath.Glob(filepath.Join(dir, draftPattern)))
	if _, err := os.Stat(notes); err != nil || len(drafts) > 0 {
		t.Errorf("the user's file: %v; drafts left: %v", err, drafts)
	}
}

func TestADamagedFolderIsRefusedByItsCause(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, want string }{
		{configFile, `"version": 1`, `"version": 2, "unknown_idf": []`, "upgrade gavel"},
		{configFile, `"questions"`, `"others"`, "lacks its questions"},
		{configFile, `"temperature": 2.0`, `"temperature": 0`, "temperature"},
		{configFile, `"threshold": 0.6`, `"threshold": 6`, "threshold"},
		{configFile, `"min_similarity": 0.73`, `"min_similarity": 1`, "min_similarity"},
		{configFile, `"noul"`, `"verdict"`, `question "refund"`},
		{configFile, `"short",`, ``, "questions.2.dense"},
		{configFile, `"id": ""`, `"id": "../x"`, "not a Hub id"},
		{weightsFile, `"idf"`, `"idx"`, "is not the one"},
		{"encoder/config.json", `"hidden_size": 32`, `"hidden_size": 16`, "examples"},
	} {
		dir := copyOfTiny(t)
		path := filepath.Join(dir, c.file)
		text := strings.Replace(string(testutil.Must(os.ReadFile(path))), c.old, c.replacement, 1)
		testutil.Check(os.WriteFile(path, []byte(text), 0o644))
		if _, err := load(t, dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.replacement, err, c.want)
		}
	}
}
