package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gavel/internal/testutil"
)

const labelQuestions = `{"team": {"type": "choice", "instructions": "Who?", "criteria": ["billing", "shipping"]},
	"mood": {"type": "score", "instructions": "How?", "criteria": ["calm", "angry"]}}`

// labelling is a folder with questions and rows, and a server that answers by the state's first letter.
type labelling struct {
	t             *testing.T
	url, dir, out string
	// refuse, if it writes a status, answers in the server's place.
	refuse func(w http.ResponseWriter, state string) bool

	mutex  sync.Mutex
	bodies []string
}

func newLabelling(t *testing.T, rows string) *labelling {
	l := &labelling{t: t, dir: t.TempDir()}
	l.out = filepath.Join(l.dir, "out.csv")
	l.save("questions.json", labelQuestions)
	l.save("rows.csv", rows)
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

func (l *labelling) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var request struct{ State any }
	_ = json.Unmarshal(body, &request)
	state, _ := request.State.(string)
	l.mutex.Lock()
	refuse := l.refuse
	l.mutex.Unlock()
	if refuse != nil && refuse(w, state) {
		return
	}
	l.mutex.Lock()
	l.bodies = append(l.bodies, string(body))
	l.mutex.Unlock()
	team := `{"choice":"shipping","probabilities":{"billing":0.4,"shipping":0.6}}`
	if strings.HasPrefix(state, "b") {
		team = `{"choice":"billing","probabilities":{"billing":0.95,"shipping":0.05}}`
	}
	fmt.Fprintf(w, `{"answers":{"team":%s,"mood":{"probabilities":{"0":0.2,"1":0.8},"x_abstention_threshold":0.75},"spam":{"noul":0.25}},"usage":{"input_tokens":500}}`, team)
}

// next starts a run with another refusal, and returns the requests that were answered before it.
func (l *labelling) next(refuse func(http.ResponseWriter, string) bool) (answered []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	answered, l.bodies, l.refuse = l.bodies, nil, refuse
	return answered
}

func (l *labelling) save(name, content string) string {
	path := filepath.Join(l.dir, name)
	testutil.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (l *labelling) args(flags ...string) []string {
	return append([]string{"label", l.url, filepath.Join(l.dir, "rows.csv"), "--questions", filepath.Join(l.dir, "questions.json"), "--out", l.out}, flags...)
}

func (l *labelling) run(flags ...string) outcome { return runGavel(l.t, "", l.args(flags...)...) }

func (l *labelling) wantFiles(want string) {
	l.t.Helper()
	var names []string
	for _, entry := range testutil.Must(os.ReadDir(l.dir)) {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != strings.TrimSpace(want+" questions.json rows.csv") {
		l.t.Errorf("the folder has %s, want %s", got, want)
	}
}

func (l *labelling) wantOut(o outcome, want string, summary ...string) {
	l.t.Helper()
	if got, _ := os.ReadFile(l.out); o.status != 0 || string(got) != want {
		l.t.Fatalf("got %+v and %q, want %q", o, got, want)
	}
	for _, part := range summary {
		if !strings.Contains(strings.Join(strings.Fields(o.stdout), " "), part) {
			l.t.Errorf("the summary lacks %q:\n%s", part, o.stdout)
		}
	}
	l.wantFiles("out.csv")
}

// numbered returns n rows, and the file that labelling them gives.
func numbered(n int) (rows, labelled string) {
	rows, labelled = "text\n", "text,team_answer,team_probability,mood_answer,mood_probability\n"
	for i := range n {
		text := fmt.Sprint([]string{"b", "s", "s"}[i%3], i)
		rows, labelled = rows+text+"\n", labelled+text+[]string{",billing,0.95", ",shipping,0.6", ",shipping,0.6"}[i%3]+",1,0.8\n"
	}
	return rows, labelled
}

func TestLabelAddsColumnsAndSumsUp(t *testing.T) {
	l := newLabelling(t, "\uFEFFid;text\r\n1;bill\r\n2;\r\n3;ship\r\n4;ship\r\n5;ship\r\n")
	want := "\uFEFFid;text;team_answer;team_probability;mood_answer;mood_probability\r\n1;bill;billing;0.95;1;0.8\r\n2;;;;;\r\n" +
		"3;ship;shipping;0.6;1;0.8\r\n4;ship;shipping;0.6;1;0.8\r\n5;ship;shipping;0.6;1;0.8\r\n"
	l.wantOut(l.run("--input-price", "2"), want, "shipping 3 75.0% billing 1 25.0% under the threshold of 0.9 3 75.0%",
		"1 (angry) 4 100.0% under the threshold of 0.75 0 0.0%", "4 answered and 1 with no text", "threshold: 3 rows (75.0%)", "$0.0040, or $1.0000 for 1,000 rows")
	l.run().expectFailure(t, "out.csv exists", "--force")
	l.wantOut(l.run("--force", "--threshold", "0.5"), want, "threshold: 0 rows", "Cost: unknown")
}

func TestLabelMakesOneStateOfSeveralColumns(t *testing.T) {
	l := newLabelling(t, "")
	got := runGavel(t, "body,team,subject\nTwice,secret,Charged\n", "label", l.url, "-", "--questions", l.save("questions.json", labelQuestions), "--text-column", "subject,body")
	if !strings.HasSuffix(got.stdout, "\nTwice,secret,Charged,shipping,0.6,1,0.8\n") || !strings.Contains(got.stderr, "1 answered") {
		t.Errorf("got %+v", got)
	}
	if body := l.next(nil)[0]; !strings.Contains(body, `"state":{"subject":"Charged","body":"Twice"}`) || strings.Contains(body, "secret") {
		t.Errorf("sent %s", body)
	}
}

func TestLabelTakesRowsOwnQuestionsAndASchema(t *testing.T) {
	l := newLabelling(t, "")
	row := `{"state":"b","questions":{"spam":{"type":"noul","instructions":"Spam?","label":true}}`
	if got := runGavel(t, row+"}\n", "label", l.url, "-"); got.stdout != row+`,"spam_answer":"false","spam_probability":0.75}`+"\n" || strings.Contains(l.next(nil)[0], "label") {
		t.Errorf("got %+v, or the label was sent", got)
	}
	schema := l.save("schema.json", `{"properties":{"mood":{"type":"integer","minimum":4,"maximum":5},"spam":{"type":"boolean"}}}`)
	if got := runGavel(t, `{"text":"b"}`, "label", l.url, "-", "--schema", schema); got.stdout != `{"text":"b","mood_answer":5,"mood_probability":0.8,"spam_answer":false,"spam_probability":0.75}` {
		t.Errorf("got %+v", got)
	}
}

func TestLabelResumesAndAsksNoRowTwice(t *testing.T) {
	rows, want := numbered(60)
	l := newLabelling(t, rows)
	ctx, interrupt := context.WithCancel(t.Context())
	l.next(func(_ http.ResponseWriter, state string) bool {
		if state == "b30" {
			l.run().expectFailure(t, "another gavel is writing it")
			interrupt()
		}
		return state == "b30"
	})
	if status := execute(ctx, l.args("--concurrency", "1"), nil, io.Discard, io.Discard); status != exitInterrupted {
		t.Fatalf("got status %d", status)
	}
	l.wantFiles("out.csv.progress")
	l.next(nil)

	l.save("questions.json", strings.Replace(labelQuestions, "Who?", "Which?", 1))
	l.run().expectFailure(t, "differs in its questions")
	l.save("questions.json", labelQuestions)
	runGavel(t, "", slices.Replace(l.args(), 1, 2, l.url+",model=other")...).expectFailure(t, "differs in its target")

	// The last entry is torn, and one text is edited.
	testutil.Check(os.Truncate(l.out+".progress", testutil.Must(os.Stat(l.out+".progress")).Size()-1))
	l.save("rows.csv", strings.Replace(rows, "b0\n", "s0\n", 1))
	l.wantOut(l.run("--input-price", "2"), strings.Replace(want, "b0,billing,0.95", "s0,shipping,0.6", 1), "60 answered", "$0.0600")
	if asked := len(l.next(nil)); asked != 32 {
		t.Errorf("the second run asked about %d rows, want 32", asked)
	}
}

func TestLabelWritesNoFileWithHolesUnlessTold(t *testing.T) {
	rows, want := numbered(6)
	l := newLabelling(t, rows)
	l.next(func(w http.ResponseWriter, state string) bool {
		if state == "s4" {
			http.Error(w, "too long", http.StatusBadRequest)
		}
		return state == "s4"
	})
	l.run().expectFailure(t, "1 row(s) got no answer", "line 6: HTTP 400", "--skip-failed")
	l.wantFiles("out.csv.progress")
	l.wantOut(l.run("--skip-failed"), strings.Replace(want, "s4,shipping,0.6,1,0.8", "s4,,,,", 1), "1 FAILED")
}

func TestLabelStopsAtAFaultOfEveryRow(t *testing.T) {
	rows, _ := numbered(500)
	for status, want := range map[int]string{401: "HTTP 401", 402: "HTTP 402", 422: "failures in a row", 500: "failures in a row"} {
		l := newLabelling(t, rows)
		var asked atomic.Int32
		l.next(func(w http.ResponseWriter, _ string) bool {
			asked.Add(1)
			w.WriteHeader(status)
			return true
		})
		if l.run("--retries", "0").expectFailure(t, want); asked.Load() > 30 {
			t.Errorf("%d requests got a %d", asked.Load(), status)
		}
		l.wantFiles("")
	}
}

func TestLabelFillsATargetAndYieldsToItsLimit(t *testing.T) {
	const capacity = 12
	rows, want := numbered(200)
	l := newLabelling(t, rows)
	var inFlight, refused atomic.Int32
	l.next(func(w http.ResponseWriter, _ string) bool {
		defer inFlight.Add(-1)
		if inFlight.Add(1) <= capacity {
			time.Sleep(30 * time.Millisecond)
			return false
		}
		refused.Add(1)
		w.Header().Set("Retry-After", "0.05")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	if l.wantOut(l.run(), want); refused.Load() > 100 {
		t.Errorf("%d requests were refused", refused.Load())
	}

	// No row from the 40th on is answered until that many wait together.
	full, once := make(chan struct{}), sync.Once{}
	l.next(func(_ http.ResponseWriter, state string) bool {
		if testutil.Must(strconv.Atoi(state[1:])) >= 40 {
			if inFlight.Add(1) == 32 {
				once.Do(func() { close(full) })
			}
			select {
			case <-full:
			case <-time.After(20 * time.Second):
				once.Do(func() { close(full) })
				t.Error("32 rows were never in flight")
			}
		}
		return false
	})
	l.wantOut(l.run("--force"), want)
}

func TestLabelLeavesOthersFilesAlone(t *testing.T) {
	l := newLabelling(t, "text\nhi\n")
	notes := l.save("out.csv.progress", "my notes\n")
	l.run("--force").expectFailure(t, "gavel did not write it")
	runGavel(t, "", l.args("--out", filepath.Join(l.dir, "rows.csv"))...).expectFailure(t, "rows.csv exists")
	if string(testutil.Must(os.ReadFile(notes))) != "my notes\n" || len(l.next(nil)) > 0 {
		t.Error("the file changed, or a row was sent")
	}
}

func TestLabelGivesAChatModelNoProbability(t *testing.T) {
	l := newLabelling(t, "text\nhi\n")
	l.url += "/v1/chat/completions,model=m"
	l.next(func(w http.ResponseWriter, _ string) bool {
		fmt.Fprint(w, `{"choices":[{"message":{"content":"{\"team\":\"billing\",\"mood\":\"calm\"}"}}],"usage":{"cost":0.25}}`)
		return true
	})
	l.wantOut(l.run(), "text,team_answer,team_probability,mood_answer,mood_probability\nhi,billing,,0,\n", "gives no probabilities", "$0.2500")
}

func TestLabelAnswersAsAskDoes(t *testing.T) {
	l := newLabelling(t, "text\nI was charged twice.\nWhere is my parcel?\n")
	l.url = tinyLaya
	got := l.run("--out", "-", "--precision", "fp32")
	rows := testutil.Must(csv.NewReader(strings.NewReader(got.stdout)).ReadAll())
	if len(rows) != 3 {
		t.Fatalf("got %+v", got)
	}
	for _, row := range rows[1:] {
		var reply struct {
			Answers map[string]struct{ Probabilities map[string]float64 }
		}
		asked := runGavel(t, fmt.Sprintf(`{"state":%q,"questions":%s}`, row[0], labelQuestions), "ask", tinyLaya, "--json", "--precision", "fp32")
		testutil.Check(json.Unmarshal([]byte(asked.stdout), &reply))
		for at, id := range map[int]string{1: "team", 3: "mood"} {
			if want := reply.Answers[id].Probabilities[row[at]]; want < 0.5 || math.Abs(want-testutil.Must(strconv.ParseFloat(row[at+1], 64))) > 1e-5 {
				t.Errorf("label gave %q, and ask %v", row, reply.Answers[id])
			}
		}
	}
}

func TestLabelCountsWhatTheColumnsDoNotShow(t *testing.T) {
	l := newLabelling(t, "text\nx_answered_by\nx_answered_by\nx_fallback_error\n")
	l.save("questions.json", `{"type":"noul","instructions":"Spam?"}`)
	l.next(func(w http.ResponseWriter, state string) bool {
		fmt.Fprintf(w, `{"answers":{"answer":{"noul":1,%q:"jev"}},"usage":{"truncated":true}}`, state)
		return true
	})
	l.wantOut(l.run(), "text,answer_answer,answer_probability\nx_answered_by,true,1\nx_answered_by,true,1\nx_fallback_error,true,1\n",
		"cut the input of 3 ", "answered for 2 ", "failed for 1 ")
}
