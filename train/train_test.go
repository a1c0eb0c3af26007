package train

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gavel/dataset"
	"gavel/internal/stats"
	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/head"
	"gavel/model/tiny"
	"gavel/target"
	"gavel/target/cost"
)

const (
	teamQuestion = `"team":{"type":"choice","instructions":"Who?","criteria":["billing","shipping","account"]}`
	allQuestions = teamQuestion + `,"refund":{"type":"noul","instructions":"Money back?"},` +
		`"urgency":{"type":"score","instructions":"How soon?","criteria":["later","soon","now"]}`
)

// The tiny encoder knows these words. Each option has some of its own.
var (
	teams     = []string{"billing", "shipping", "account"}
	teamWords = []string{"card invoice tax bank", "parcel package customs box", "password email profile login"}
	soonWords = []string{"month", "week", "today"}
	fillers   = strings.Fields("the my is a and to for with it on was not since at your")
)

type ticket struct {
	text                  string
	team, refund, urgency int
}

func makeTickets(seed uint64, count int) []ticket {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(words []string) string { return words[random.IntN(len(words))] }
	tickets := make([]ticket, count)
	for i := range tickets {
		t := ticket{team: i % 3, refund: random.IntN(2), urgency: random.IntN(3)}
		own := strings.Fields(teamWords[t.team])
		words := []string{pick(fillers), pick(own), pick(fillers), pick(own), pick(fillers), soonWords[t.urgency]}
		t.text = strings.Join(words, " ") + []string{" please", " money back"}[t.refund]
		tickets[i] = t
	}
	return tickets
}

func table(tickets []ticket) string {
	text := "text,team,refund,urgency\n"
	for _, t := range tickets {
		text += fmt.Sprintf("%s,%s,%d,%d\n", t.text, teams[t.team], t.refund, t.urgency)
	}
	return text
}

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	testutil.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func newConfig(t *testing.T, questions, csv string) Config {
	return Config{
		Files: []string{write(t, "rows.csv", csv)}, Read: dataset.Options{Question: write(t, "q.json", "{"+questions+"}")},
		Out: filepath.Join(t.TempDir(), "head"), Encoder: filepath.Join(tiny.Dir("head-bert"), "encoder"),
		Accuracy: 0.95, Log: &strings.Builder{},
	}
}

func run(t *testing.T, c Config) *Report {
	t.Helper()
	report, err := Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func openHead(t *testing.T, dir string) model.Model {
	m := testutil.Must(catalog.Open(t.Context(), dir, catalog.Options{Device: "cpu", CacheDir: catalog.Off}))
	t.Cleanup(func() { testutil.Check(m.Close()) })
	return m
}

func ask(t *testing.T, m model.Model, questions, text string) []model.Answer {
	request := testutil.Must(model.ParseRequest(fmt.Appendf(nil, `{"state":%q,"questions":{%s}}`, text, questions)))
	return testutil.Must(model.Decide(t.Context(), m, request)).Answers
}

func expectParts(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from:\n%v", part, text)
		}
	}
}

func TestAHeadLearnsEachTypeOfQuestion(t *testing.T) {
	c := newConfig(t, allQuestions, table(makeTickets(1, 300)))
	report := run(t, c)
	expectParts(t, report, "team\n  Accuracy 100.0% (95% interval", "refund\n", "urgency\n", "would help little")

	m := openHead(t, c.Out)
	fresh, trusted := makeTickets(2, 100), 0
	for _, ticket := range fresh {
		for i, answer := range ask(t, m, allQuestions, ticket.text) {
			got := stats.NewForecast(answer.Probabilities, []int{ticket.team, ticket.refund, ticket.urgency}[i])
			if !isRight(got) {
				t.Errorf("%q got %v for %s", ticket.text, answer.Probabilities, answer.ID)
			}
			if stats.TopProbability(got) >= m.Info().Fit.Questions[i].Threshold {
				trusted++
			}
		}
	}
	if trusted < 270 {
		t.Errorf("%d of 300 answers reach their threshold", trusted)
	}
	// Its words would make a bare regression sure.
	for i, answer := range ask(t, m, allQuestions, "qqq xxx zzz 999 ??? money back card jjj") {
		top := slices.Max(answer.Probabilities)
		if top > 1/float64(len(answer.Options))+head.FlatLead || top >= m.Info().Fit.Questions[i].Threshold {
			t.Errorf("an off-topic text got %v for %s", answer.Probabilities, answer.ID)
		}
	}
}

func TestProbabilitiesOnNoisyLabelsAreCalibrated(t *testing.T) {
	noisy := func(seed uint64) []ticket {
		random, tickets := rand.New(rand.NewPCG(seed, 1)), makeTickets(seed, 1500)
		for i := range tickets {
			if random.Float64() < 0.3 {
				tickets[i].team = random.IntN(3)
			}
		}
		return tickets
	}
	c := newConfig(t, teamQuestion, table(noisy(1)))
	q := run(t, c).Questions[0]
	m := openHead(t, c.Out)
	var forecasts []stats.Forecast
	for _, ticket := range noisy(2) {
		forecasts = append(forecasts, stats.NewForecast(ask(t, m, teamQuestion, ticket.text)[0].Probabilities, ticket.team))
	}
	// No model can be right on more than 80% of these, so no threshold may promise 95%.
	accuracy, ece := float64(stats.CountRight(forecasts))/1500, stats.Calibrate(forecasts).ECE
	if accuracy < 0.76 || math.Abs(accuracy-q.Labelled.value()) > 0.04 || ece > 0.05 || q.Threshold != model.NoThreshold {
		t.Errorf("accuracy %v, reported as %v; calibration error %v; threshold %v", accuracy, q.Labelled.value(), ece, q.Threshold)
	}
	expectParts(t, &Report{[]QuestionReport{q}}, "none is trusted")
}

func TestTheSameRowsGiveTheSameFolder(t *testing.T) {
	tickets := makeTickets(1, 90)
	first := newConfig(t, allQuestions, table(tickets))
	slices.Reverse(tickets)
	second := newConfig(t, allQuestions, table(tickets))
	first.Threads, second.Threads = 1, 4
	run(t, first)
	run(t, second)
	run(t, second) // over itself
	files := 0
	testutil.Check(fs.WalkDir(os.DirFS(second.Out), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files++
			want := testutil.Must(os.ReadFile(filepath.Join(first.Out, name)))
			if !slices.Equal(testutil.Must(os.ReadFile(filepath.Join(second.Out, name))), want) {
				t.Errorf("%s differs", name)
			}
		}
		return err
	}))
	card := string(testutil.Must(os.ReadFile(filepath.Join(first.Out, "README.md"))))
	expectParts(t, card, "What it holds of your text", "vectors of 90 rows", "Question: refund")
	if files < 5 || strings.Contains(card, tickets[0].text) {
		t.Errorf("%d files, with the card:\n%s", files, card)
	}
}

func TestDuplicatesCannotPassForAccuracy(t *testing.T) {
	random, tickets := rand.New(rand.NewPCG(1, 1)), makeTickets(1, 150)
	for i := range tickets {
		tickets[i].team = random.IntN(3)
	}
	for _, original := range tickets[:150] {
		shouted, spaced := original, original
		shouted.text = strings.ToUpper(original.text)
		spaced.text = strings.ReplaceAll(original.text, " ", "  ") + " "
		tickets = append(tickets, original, shouted, spaced)
	}
	got := run(t, newConfig(t, teamQuestion, table(tickets))).Questions[0].Labelled
	if got.Total != 150 || got.value() > 0.45 {
		t.Errorf("random labels, each four times, gave %+v", got)
	}
}

func TestTheReportNamesWhatToMend(t *testing.T) {
	tickets := slices.DeleteFunc(makeTickets(1, 240), func(t ticket) bool { return t.team == 2 })
	tickets = append(tickets, makeTickets(2, 12)...)
	tickets[6].team = 1 - tickets[6].team
	tickets[6].text += " \x1b[2J"
	report := run(t, newConfig(t, teamQuestion, table(tickets)))
	expectParts(t, report, "Too few examples, under 10: account (4)", "shipping taken for billing (1)",
		"rows.csv line 8 has shipping, and reads as billing", `\x1b[2J`)
}

func TestWhetherMoreLabelsWouldHelp(t *testing.T) {
	for _, c := range []struct {
		half, all, total, changed int
		want                      string
	}{
		{800, 850, 1000, 90, "would help:"},
		{980, 982, 1000, 12, "would help little"},
		{86, 82, 100, 10, "too few"},
		{40, 40, 40, 0, "too few"},
	} {
		q := QuestionReport{FromHalf: Share{c.half, c.total}, FromAll: Share{c.all, c.total}, Changed: c.changed}
		expectParts(t, q.advice()[0], c.want)
	}
}

func TestAVerySmallFileTrains(t *testing.T) {
	const question = `"refund":{"type":"noul","instructions":"Money back?"}`
	for _, rows := range []string{"money back,yes\nslow,no\n", "money back,yes\nmoney back,no\n"} {
		c := newConfig(t, question, "text,refund\n"+rows)
		expectParts(t, run(t, c), "none is trusted", "Too few examples")
		ask(t, openHead(t, c.Out), question, "money")
	}
}

func TestRefusalsNameTheirCauseAndWriteNothing(t *testing.T) {
	rows := table(makeTickets(1, 30))
	crowded := filepath.Dir(write(t, "thesis.txt", "years of work"))
	for want, change := range map[string]func(*Config){
		`no example of "account"`: func(c *Config) { c.Files[0] = write(t, "r.csv", table(makeTickets(1, 2))) },
		`no example of "now"`: func(c *Config) {
			c.Files[0] = write(t, "r.csv", strings.ReplaceAll(rows, ",2\n", ",0\n"))
		},
		`"team" has no labels`: func(c *Config) { c.Files[0] = write(t, "r.csv", "text,team,refund,urgency\na,,,\n") },
		"has other files":      func(c *Config) { c.Out = crowded },
		"as a folder":          func(c *Config) { c.Out = c.Files[0] },
		"--out is missing":     func(c *Config) { c.Out = "" },
		"--accuracy is 95":     func(c *Config) { c.Accuracy = 95 },
		"is not a folder":      func(c *Config) { c.Encoder = filepath.Join(crowded, "absent") },
		"config.json":          func(c *Config) { c.Encoder = crowded },
	} {
		c := newConfig(t, allQuestions, rows)
		out := c.Out
		change(&c)
		_, err := Run(t.Context(), c)
		expectParts(t, err, want)
		if _, err := os.Stat(out); err == nil {
			t.Errorf("%s left a folder", want)
		}
	}
}

func TestATeacherLabelsOnlyWhatLacksALabelAndOnlyOnce(t *testing.T) {
	tickets := makeTickets(1, 120)
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ State string }
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			http.NotFound(w, r)
			return
		}
		calls.Add(1)
		team := tickets[slices.IndexFunc(tickets, func(t ticket) bool { return t.text == request.State })].team
		fmt.Fprintf(w, `{"answers":{"team":{"choice":%q,"probabilities":{%[1]q:0.8,%q:0.1,%q:0.1}}},"usage":{"input_tokens":1000}}`,
			teams[team], teams[(team+1)%3], teams[(team+2)%3])
	}))
	defer server.Close()
	rows := func(count int) string {
		text := "text,team\n"
		for i, ticket := range tickets[:count] {
			if text += ticket.text + ",\n" + ticket.text + ",\n"; i < 20 {
				text += ticket.text + "," + teams[ticket.team] + "\n"
			}
		}
		return text
	}
	c := newConfig(t, teamQuestion, rows(100))
	expectParts(t, run(t, c), "on 20 distinct texts")
	expectParts(t, c.Log, "200 rows have no label")

	c.Teacher = &target.Target{Source: server.URL, Price: cost.Price{Input: 1}}
	expectParts(t, run(t, c), "Accuracy", "on 20 distinct texts", "Agreement 100.0%", "on 80 distinct model-labelled")
	expectParts(t, c.Log, "bill: $0.0800")
	c.Files[0] = write(t, "more.csv", rows(120))
	expectParts(t, run(t, c), "on 100 distinct model-labelled")
	if calls.Load() != 100 {
		t.Errorf("the teacher was asked %d times about 100 texts", calls.Load())
	}
}

func TestATextsTargetIsTheMeanOfItsBestLabels(t *testing.T) {
	soft := label{option: 1, probabilities: []float64{0.2, 0.6, 0}, byModel: true}
	for _, c := range []struct {
		labels []label
		want   []float32
	}{
		{[]label{soft}, []float32{0.25, 0.75, 0}},
		{[]label{soft, {option: 1, byModel: true}}, []float32{0.125, 0.875, 0}},
		{[]label{soft, {option: 2}, soft}, []float32{0, 0, 1}},
		{[]label{{option: 0}, {option: 2}, {option: 2}, {option: 2}}, []float32{0.25, 0, 0.75}},
	} {
		e := newExample(nil, c.labels, 3)
		if !slices.Equal(e.target, c.want) || c.want[e.truth] != slices.Max(c.want) {
			t.Errorf("got %v and the truth %d, want %v", e.target, e.truth, c.want)
		}
	}
}

func TestOnlyHintsThatPointAtTheirExamplesAreLearnt(t *testing.T) {
	axes := []*text{{centred: []float32{1, 0, 0}}, {centred: []float32{0, 1, 0}}, {centred: []float32{0, 0, 1}}}
	task := &task{question: &question{Question: model.Question{Options: make([]model.Option, 3)}}}
	for option, axis := range axes {
		task.examples = append(task.examples, &example{text: axis, truth: option})
	}
	for wantRows, hints := range map[int][]*text{6: axes, 3: {axes[0], axes[0], axes[1]}} {
		task.hints = hints
		if got := len(newFitter(task, 0, 1).rows); got != wantRows {
			t.Errorf("got %d rows, want %d", got, wantRows)
		}
	}
}

func TestALogTeachesOnlyTheFallbacksAnswers(t *testing.T) {
	// The log lists the options in another order, and the head's own answers in it are all wrong.
	question := strings.Replace(teamQuestion, `"billing","shipping","account"`, `"account","billing","shipping"`, 1)
	var log string
	for i, ticket := range makeTickets(2, 300) {
		team, mark := (ticket.team+1)%3, ""
		if i < 90 {
			team, mark = ticket.team, `,"x_answered_by":"jev"`
		}
		log += fmt.Sprintf(`{"version":1,"request_id":"r%d","request":{"state":%q,"questions":{%s}},`+
			`"response":{"model":"head","answers":{"team":{"type":"choice","choice":%q,"probabilities":{%[4]q:1,%q:0,%q:0}%s}}}}`+"\n",
			i, ticket.text, question, teams[team], teams[(team+1)%3], teams[(team+2)%3], mark)
	}
	c := newConfig(t, teamQuestion, table(makeTickets(1, 6)))
	c.Files = append(c.Files, write(t, "decisions.jsonl", log))
	expectParts(t, run(t, c), "on 6 distinct texts", "Agreement 100.0%", "on 90 distinct model-labelled")
	expectParts(t, c.Log, "in 90 calls, and not from the local model's 210")
	m := openHead(t, c.Out)
	for _, ticket := range makeTickets(3, 9) {
		if got := ask(t, m, teamQuestion, ticket.text)[0].Choice(); got != teams[ticket.team] {
			t.Errorf("%q went to %s", ticket.text, got)
		}
	}
}

func TestOnlyEnglishRowsGetTheEnglishEncoder(t *testing.T) {
	const english = "My card was declined at the checkout."
	for _, c := range []struct {
		other   string
		count   int
		doubted bool
	}{
		{"Error 500", 60, false},
		{"Die Lieferung ist nicht angekommen und ich will mein Geld.", 1, false},
		{"Die Lieferung ist nicht angekommen und ich will mein Geld.", 5, true},
		{"荷物がまだ届いていません", 100, true},
		{"Paket saya belum sampai sejak minggu lalu", 100, true},
	} {
		rows := slices.Repeat([]*row{{content: english}}, 100-c.count)
		rows = append(rows, slices.Repeat([]*row{{content: c.other}}, c.count)...)
		if doubt := doubtEnglish(rows); (doubt != "") != c.doubted {
			t.Errorf("%d of %q gave %q", c.count, c.other, doubt)
		}
	}
}

func TestAnEncoderIsFoundByItsShortName(t *testing.T) {
	for spec, want := range map[string]string{
		"e5-small-v2":          "intfloat/e5-small-v2",
		"all-MiniLM-L12-v2@v1": "sentence-transformers/all-MiniLM-L12-v2",
		"owner/e5-tuned":       "owner/e5-tuned",
		t.TempDir():            "",
	} {
		if _, id, err := findEncoder(spec, nil); id != want || err != nil {
			t.Errorf("%s is %q, %v; want %q", spec, id, err, want)
		}
	}
}

func TestQuestionsThatDifferOnlyInTheirIDsAreRefused(t *testing.T) {
	const question = `{"type":"choice","criteria":["yes","no"]}`
	c := newConfig(t, `"spam":`+question+`,"toxic":`+question, "text,spam,toxic\nbuy now,yes,no\nyou fool,no,yes\n")
	if _, err := Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), `"spam" and "toxic" differ only in their ids`) {
		t.Errorf("got the error %v", err)
	}
}
