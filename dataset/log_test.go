package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/internal/testutil"
)

// The calls here are model-written, in the form of Jev's API.
const (
	loggedRequest = `{"model":"jev","user":"u1","overflow":"truncate","state":"Charged twice","questions":` + allQuestions + `}`
	teamAnswer    = `"team":{"type":"choice","choice":"billing","probabilities":{"billing":0.75,"sales":0.25}}`
	laterAnswers  = `"mood":{"type":"score","score":1.5,"probabilities":{"0":0.25,"1":0,"2":0.75}},"spam":{"type":"noul","noul":0.25`
	loggedReply   = `{"model":"jev-1","answers":{` + teamAnswer + `,` + laterAnswers + `}},` +
		`"usage":{"input_tokens":40,"output_tokens":3,"cost":0.5}}`
	loggedCall = `{"request":` + loggedRequest + `,"response":` + loggedReply + "}\n"
	ownPrefix  = `{"version":1,"time":"2026-03-04T10:00:00Z","request_id":"r-7","request":` + loggedRequest
)

func TestLogsAsLoggersNestThem(t *testing.T) {
	for name, c := range map[string]struct{ line, request, response string }{
		"plain.jsonl": {loggedCall, "", ""},
		"text.log":    {`{"request":` + quoted(loggedRequest) + `,"response":` + quoted(loggedReply) + "}\r\n", "", ""},
		"prefixed":    {"2026-03-04 10:00:00 [INFO] call " + loggedCall, "", ""},
		"docker.json": {`{"log":` + quoted(loggedCall) + `,"stream":"stdout"}` + "\n", "log.request", "log.response"},
		"nested.jsonl": {
			`{"version":7,"http":{"request":{"body":` + loggedRequest + `},"response":{"body":` + quoted(loggedReply) + "}}}\n",
			"http.request.body", "http.response.body",
		},
		"dotted keys.jsonl": {
			`{"a":{"http":1,"http.in":` + loggedRequest + `,"http.out":[` + loggedReply + "]}}\n", "a.http.in", "a.http.out.0",
		},
		"indented.json": {"[\n  {\n  \"request\":\n " + loggedRequest + ",\n  \"response\": " + loggedReply + "\n  }\n]\n", "", ""},
	} {
		file, err := Read(t.Context(), save(t, name, c.line+c.line), Options{RequestKey: c.request, ResponseKey: c.response})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		e := file.Examples[1]
		got := fmt.Sprintln(string(e.State), string(e.QuestionSet.RequestJSON), labelsOf(e), *e.Golds[1].Score, e.Call.Reply.Model, file.Varied)
		want := `"Charged twice" {"overflow":"truncate","questions":` + allQuestions + "} billing 2 false 1.5 jev-1 false\n"
		answers := []Answer{
			{Label: "billing", Probabilities: []float64{0.25, 0.75}},
			{Label: "2", Probabilities: []float64{0.25, 0, 0.75}},
			{Label: "false", Probabilities: []float64{0.75, 0.25}},
		}
		diff := cmp.Diff(want, got) + cmp.Diff(answers, e.Call.Reply.Answers) + cmp.Diff(Usage{80, 6, 1, true, true}, file.Log.Usage)
		if diff != "" || e.QuestionSet != file.QuestionSet {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestALogAccountsForEveryLine(t *testing.T) {
	lines := "starting up\n" + `{"level":"info","msg":"listening"}` + "\n" + loggedCall +
		`{"request":` + loggedRequest + `,"response":{"error":"overloaded"}}` + "\n" +
		`{"request":` + loggedRequest + `,"response":"<html>502</html>"}` + "\n" +
		`{"request":` + loggedRequest + `,"response":{"answers":{` + teamAnswer + "}}}\n" +
		`{"version":1,"request_id":"x","request":null,"response":{"detail":"not JSON"}}` + "\n" +
		strings.Replace(loggedCall, `"type":"noul","instructions"`, `"type":"box","instructions"`, 1) + loggedCall
	file := testutil.Must(Read(t.Context(), save(t, "a.jsonl", lines), Options{}))
	want := Log{Calls: 2, Failed: 4, Refused: 1, Other: 2, Usage: file.Log.Usage, Note: file.Note}
	if diff := cmp.Diff(want, *file.Log); diff != "" || !strings.Contains(file.Note, "4 failed call(s) (first at line 4)") {
		t.Error(diff, file.Note)
	}
	if got := file.Examples[1].ID; got != "9" {
		t.Errorf("the call on line 9 is called %s", got)
	}
}

func TestALogMayBeCutAtAnyByte(t *testing.T) {
	call := strings.Replace(loggedCall, "Charged", `Dé\"bité`, 1)
	for cut := 1; cut < len(call)-1; cut++ {
		// The first cut line is one after which the server started again.
		text := call + call[:cut] + "\n" + call + call[:cut]
		file, err := Read(t.Context(), "-", Options{Stdin: strings.NewReader(text)})
		if err != nil || file.Log.Calls != 2 || file.Log.Cut != 2 {
			t.Fatalf("cut after %q: got %+v, %v", call[:cut], file, err)
		}
	}
}

func TestALogSaysWhoAnswered(t *testing.T) {
	cascade := `{"answers":{` + teamAnswer + `,` + laterAnswers + `,"x_answered_by":"kev"}}}`
	for line, want := range map[string]string{
		loggedCall: "team: spam: false",
		ownPrefix + `,"response":` + cascade + "}":                                               "team:local spam:kev false",
		ownPrefix + `,"response":` + loggedReply + `,"shadow":null}`:                             "team: spam: true",
		ownPrefix + `,"response":` + loggedReply + `,"shadow":{"answers":{` + teamAnswer + `}}}`: "team: spam: true billing,",
		strings.Replace(loggedCall, `"usage"`, `"x_timing":{},"usage"`, 1):                       "team:local spam:local false",
	} {
		call := testutil.Must(Read(t.Context(), save(t, "a.jsonl", line), Options{})).Examples[0].Call
		who := func(a Answer) string { return a.By + map[bool]string{true: "local"}[a.Local] }
		got := fmt.Sprintf("team:%s spam:%s %t", who(call.Reply.Answers[0]), who(call.Reply.Answers[2]), call.Shadowed)
		if call.Shadow != nil {
			got += " " + call.Shadow.Answers[0].Label + "," + call.Shadow.Answers[2].Label
		}
		if got != want {
			t.Errorf("%s\ngot %q, want %q", line, got, want)
		}
	}
}

func TestALogAnswersTheWantedQuestionsUnderAnyID(t *testing.T) {
	questions := save(t, "q.json", `{"desk":{"type":"choice","instructions":"Who?","criteria":{"billing":"money","sales":null}},`+
		`"spam":{"type":"noul","instructions":"Is it spam?"}}`)
	lines := ownPrefix + `,"response":` + loggedReply + "}\n" + strings.Replace(loggedCall, "money", "cash", 1)
	options := Options{Question: questions, TextColumn: "body", Sheet: "meant for another file"}
	file := testutil.Must(Read(t.Context(), save(t, "a.jsonl", lines), options))
	e := file.Examples[0]
	got := fmt.Sprintln(e.ID, e.Call.Time, e.QuestionSet.Questions[0].ID, labelsOf(e), e.Golds[0].Probabilities, file.Log.Unasked)
	if want := "r-7 2026-03-04T10:00:00Z desk billing - [0.75 0.25] 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCallsOfABatchGetDistinctIDs(t *testing.T) {
	line := ownPrefix + `,"response":` + loggedReply + "}\n"
	examples := testutil.Must(Read(t.Context(), save(t, "a.jsonl", line+line), Options{})).Examples
	if got := examples[0].ID + " " + examples[1].ID; got != "r-7 r-7:2" {
		t.Errorf("got %s", got)
	}
}

func TestFaultsOfALog(t *testing.T) {
	nested := `{"http":` + strings.TrimSpace(loggedCall) + "}"
	for _, c := range []struct{ text, key, want string }{
		{loggedCall + strings.Replace(ownPrefix, `"version":1`, `"version":2`, 1) + "}", "", "line 2: the log has version 2"},
		{`{"version":2,"request_id":"r","input":{},"response":{}}`, "", "the log has version 2"},
		{nested, "", "--request-key"},
		{nested, "http.body", `no answered call with its request at "http.body"`},
		{nested, "http.request", `its reply at "response"; left out 1 failed`},
	} {
		_, err := Read(t.Context(), save(t, "a.jsonl", c.text), Options{RequestKey: c.key})
		wantError(t, err, c.want)
	}
}

func TestALogIsReadInFlatMemory(t *testing.T) {
	const calls = 3000
	var lines strings.Builder
	for i := range calls {
		lines.WriteString(strings.Replace(loggedCall, "Who?", fmt.Sprint(strings.Repeat("Who? ", 400), i), 1))
	}
	source := testutil.Must(Open(t.Context(), save(t, "a.jsonl", lines.String()), Options{}))
	defer source.Close()
	var heap []int64
	testutil.Must(source.Calls(func(e Example) error {
		if e.Line == 1 || e.Line == calls {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap = append(heap, int64(stats.HeapAlloc))
		}
		return nil
	}))
	if grown := heap[1] - heap[0]; grown > 4<<20 {
		t.Errorf("the heap grew by %d bytes over a log of %d", grown, source.opened.Size())
	}
}

func TestAWaitOnAPipeEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	defer writer.Close()
	go func() {
		_, _ = io.WriteString(writer, "text,label\n")
		cancel()
	}()
	if _, err := Read(ctx, "-", Options{Question: questionFile, Stdin: reader}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
