package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/bench/report"
	"gavel/internal/stats"
)

// answerAlike has one answer for each of the ids that these tests ask.
func answerAlike(w http.ResponseWriter, _ call, _ int) {
	fmt.Fprint(w, `{"answers":{"team":{"choice":"a","probabilities":{"a":0.75,"b":0.25}},"answer":{"choice":"a"},
		"urgent":{"noul":0.75},"mood":{"probabilities":{"0":0.5,"1":0.25,"2":0.25}}}}`)
}

type scored struct {
	ID        string
	Accuracy  struct{ Right, Of int }
	Published stats.Published `json:"as_published"`
	Questions []scored
}

// tallies reports on c.Out, and lists the right and the labelled answers: of all, and of each question.
func tallies(t *testing.T, c Config) (string, scored) {
	t.Helper()
	summary, err := report.Load([]string{c.Out}, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	var parsed struct{ Workloads []struct{ Results []scored } }
	if err := summary.Write(&out, "json"); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &parsed); err != nil {
		t.Fatal(err)
	}
	all := parsed.Workloads[0].Results[0]
	text := fmt.Sprint(all.Accuracy)
	for _, q := range all.Questions {
		text += fmt.Sprint(" ", q.ID, q.Accuracy)
	}
	return text, all
}

func TestSeveralQuestionsAreScoredAndResumed(t *testing.T) {
	f := &fake{handle: answerAlike}
	c := f.config(t, 1, "x")
	const rows = "text,urgent,team\none,yes,a\ntwo,,b\nthree,no,a\n"
	write(t, c.Workloads[0], rows)
	write(t, c.Question, `{"team":{"type":"choice","criteria":["b","a"]},"urgent":{"type":"noul","instructions":"It is urgent."}}`)
	run(t, c)
	lines := strings.SplitAfter(read(t, c.Out), "\n")
	write(t, c.Out, strings.Join(lines[:3], ""))
	before := len(f.calls)
	run(t, c)
	const want = "{3 5} team{2 3} urgent{1 2}"
	if got, _ := tallies(t, c); got != want || len(f.calls) != before+3 {
		t.Errorf("got %s after %d more calls, under %s", got, len(f.calls)-before, lines[0])
	}

	write(t, c.Workloads[0], strings.Replace(rows, "no", "yes", 1))
	wantError(t, Run(t.Context(), c), "other questions")

	write(t, c.Workloads[0], rows)
	write(t, c.Out, "")
	if err := Drift(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	if got, _ := tallies(t, c); got != want {
		t.Errorf("drift gave %s", got)
	}
}

func TestRowsThatCarryTheirQuestions(t *testing.T) {
	const (
		team = `{"type":"choice","instructions":"Who?","criteria":{"a":null,"b":null}`
		mood = `{"type":"score","instructions":"How?","criteria":["calm","cross","furious"]`
	)
	for layout, want := range map[string]struct {
		rows      []string
		tallies   string
		published stats.Published
	}{
		"JevBench": {
			[]string{`"question":` + team + `},"expected":"a"`, `"question":` + team + `},"expected":null`},
			"{1 1} answer{1 1}", stats.Published{},
		},
		"Kev": {
			[]string{`"questions":{"team":` + team + `,"label":"b","src":"s"}}`, `"questions":{"mood":` + mood + `,"label":0},"team":` + team + `,"label":"b"}}`},
			"{1 3} mood{1 1} team{0 2}", stats.Published{ScoreMAE: new(0.75), TopBrier: new(0.5625), ECE15: new(0.75)},
		},
		"typed-decisions": {
			[]string{fmt.Sprintf(`"questions":%q,"gold":%q`, `{"mood":`+mood+`}}`, `{"mood":{"label":"1","score":1.25,"probabilities":{"2":0.25,"1":0.75,"0":0}}}`)},
			"{0 1} mood{0 1}", stats.Published{GoldBrier: new(0.5), ScoreMAE: new(0.5)},
		},
		"laya-evals": {
			[]string{`"questions":{"team":` + team + `},"mood":` + mood + `}},"expected":{"mood":0.25}`},
			"{1 1} mood{1 1} team{0 0}", stats.Published{ScoreMAE: new(0.5)},
		},
	} {
		f := &fake{handle: answerAlike}
		c := f.config(t, 1, "x")
		c.Question, c.Workloads[0] = "", c.Workloads[0]+".jsonl"
		write(t, c.Workloads[0], `{"state":"\"text\"",`+strings.Join(want.rows, "}\n"+`{"state":"\"other\"",`)+"}\n")
		run(t, c)
		got, all := tallies(t, c)
		if diff := cmp.Diff(want.published, all.Published, cmpopts.EquateApprox(1e-9, 0)); got != want.tallies || diff != "" {
			t.Errorf("%s: got %s\n%s", layout, got, diff)
		}
		for _, sent := range f.calls {
			for _, key := range []string{"label", "src", "expected", "gold"} {
				if bytes.Contains(sent.body, []byte(key)) {
					t.Errorf("%s: the target got %s", layout, sent.body)
				}
			}
		}
	}
}
