package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gavel/dataset"
	"gavel/internal/testutil"
	"gavel/target/cost"
)

// shadowLine is a call of two questions, to which the fallback says a and true.
func shadowLine(id, tokens int, shadow string) string {
	return fmt.Sprintf(`{"version":1,"request_id":"r-%d","request":{"state":"text %[1]d","questions":{`+
		`"team":{"type":"choice","instructions":"Which?","criteria":["a","b"]},"urgent":{"type":"noul","instructions":"Now?"}}},`+
		`"response":{"model":"jev-1","answers":{"team":{"choice":"a"},"urgent":{"noul":0.9}},"usage":{"input_tokens":%d}},`+
		`"shadow":%s}`+"\n", id, tokens, shadow)
}

// localReply takes 10 ms, and agrees that the call is urgent. Its own threshold for the team is 0.7.
func localReply(a float64) string {
	choice, abstention := "a", "answered"
	if a < 0.5 {
		choice = "b"
	}
	if max(a, 1-a) < 0.7 {
		abstention = "abstained"
	}
	return fmt.Sprintf(`{"model":"head","answers":{"team":{"choice":%q,"probabilities":{"a":%g,"b":%g},"x_abstention":%q},`+
		`"urgent":{"noul":0.995}},"x_timing":{"tokenize_ms":1,"inference_ms":9}}`, choice, a, 1-a, abstention)
}

// shadowLog has 20 calls of 10 million tokens in all, and a failed one. The local model is right at 0.95 on 6, wrong
// at 0.65 on 3 long ones, wrong at 0.85 on one, and skipped the other 10.
func shadowLog(t *testing.T) string {
	var log strings.Builder
	for i, a := range []float64{0.95, 0.95, 0.95, 0.95, 0.95, 0.95, 0.35, 0.35, 0.35, 0.15} {
		tokens := map[float64]int{0.95: 250_000, 0.35: 1_000_000, 0.15: 500_000}[a]
		log.WriteString(shadowLine(i, tokens, localReply(a)) + shadowLine(10+i, tokens, "null"))
	}
	log.WriteString(`{"version":1,"request_id":"x","request":{"state":"","questions":{}},"response":{"detail":"no"},"shadow":null}`)
	return saveText(t, "decisions.jsonl", log.String())
}

func openLogs(t *testing.T, options Options, paths ...string) *Report {
	t.Helper()
	return testutil.Must(Open(t.Context(), paths, dataset.Options{}, options))
}

func TestAShadowLogGivesAgreementAndTheBillAtEachThreshold(t *testing.T) {
	var wrong strings.Builder
	prices := map[string]cost.Price{localName: {Hourly: 360}}
	r := openLogs(t, Options{Prices: prices, WrongRows: &wrong, Monthly: 1e6}, shadowLog(t))
	// The whole bill is $0.42. At 0.7, the 3 long calls are 60% of it. The machine's 0.2 s cost $0.02.
	wantText(t, render(t, r, "table"),
		"head gives the logged answer to 80.0% of 20 questions", "skipped 10 of 20 calls",
		"The log's 20 calls came to $0.4200", "Left out: 1 failed call.",
		"team 20 10 6 60.0%", "urgent 20 10 10 100.0%", "(all) 40 20 16 80.0%",
		"0 80.0% 58.4 to 91.9% 80.0% 0.0% 0.0% $0.00 $0.0200 $262,800.00 1",
		"0.7 95.0% 76.4 to 99.1% 94.1% 15.0% 30.0% $0.2520 $0.2720 $275,400.00 1",
		"0.9 100.0% 83.9 to 100.0% 100.0% 20.0% 40.0% $0.2940", "0.99 100.0% 83.9 to 100.0% 100.0% 50.0% 100.0% $0.4200",
		"as fitted 95.0%", "At its fitted thresholds, it would send on 15.0% of the questions",
		"team a b 4", "r-9 team a b 0.850 r-6 team a b 0.650")
	checkEqual(t, []string{"(all)", "0.7", "0.95", "0.252"}, csvCells(t, r, "question", "threshold", "agreement", "fallback_usd")[70])
	wantText(t, render(t, r, "json"), `"format": "gavel-log-report"`, `"compared_calls": 10`)
	checkEqual(t, 3, strings.Count(render(t, r, "html"), "<svg"))
	checkEqual(t, 5, strings.Count(wrong.String(), "\n"))
	wantText(t, wrong.String(), "r-9,team,a,b,0.8500,,head,decisions.jsonl")
	for _, text := range append([]string{wrong.String()}, renderAll(t, r)...) {
		checkEqual(t, true, IsReport(saveText(t, "earlier", text)))
	}
}

func renderAll(t *testing.T, r *Report) (texts []string) {
	for _, format := range formats {
		texts = append(texts, render(t, r, format))
	}
	return texts
}

func TestAQuestionThatTheShadowLeftOutIsSentOnAtEveryThreshold(t *testing.T) {
	r := openLogs(t, Options{}, saveText(t, "d.jsonl", shadowLine(1, 1e6, `{"answers":{"team":{"choice":"a"}}}`)))
	wantText(t, render(t, r, "table"), "urgent 1 0 - - -", "0 100.0% 34.2 to 100.0% 100.0% 50.0% 100.0% $0.0420")
	renderAll(t, r)
}

// Of the three calls that were not skipped, two are refused.
func TestACallThatTheShadowRefusedIsSentOnAtEveryThreshold(t *testing.T) {
	refused := shadowLine(1, 1e6, `null,"shadow_error":"max_tokens_exceeded"`)
	log := refused + refused + shadowLine(2, 1e6, `null,"shadow_error":"skipped"`) + shadowLine(3, 1e6, localReply(0.95))
	wantText(t, render(t, openLogs(t, Options{}, saveText(t, "d.jsonl", log)), "table"),
		"100.0% of 2 questions", "skipped 1 of 4 calls", "refused or failed 2 calls", "100.0% 66.7% 66.7% $0.1120")
	renderAll(t, openLogs(t, Options{}, saveText(t, "d.jsonl", refused)))
}

func TestALogWithNoShadowSaysWhatToDo(t *testing.T) {
	jevs := strings.Replace(shadowLine(1, 1e6, "null"), `,"shadow":null`, "", 1)
	r := openLogs(t, Options{}, saveText(t, "jev.jsonl", jevs))
	wantText(t, render(t, r, "table"), "Replay the log with gavel bench", "1 call came to $0.0420")
	renderAll(t, r)

	// The usage of a server with a fallback is its local model's.
	live := strings.Replace(jevs, `"choice":"a"`, `"choice":"a","x_answered_by":"kev"`, 1)
	text := render(t, openLogs(t, Options{}, saveText(t, "live.jsonl", live)), "table")
	wantText(t, text, "It answered 50.0% of the questions", "team 1 100.0% urgent 1 0.0%")
	checkEqual(t, false, strings.Contains(text, "$"))

	both := render(t, openLogs(t, Options{}, shadowLog(t), saveText(t, "live.jsonl", live)), "table")
	wantText(t, both, "20 calls came to $0.4200", "Left out: 1 call served with no shadow.")
}

func TestWhatIsNoLogIsRefused(t *testing.T) {
	for want, paths := range map[string][]string{
		"nor a log":           {saveText(t, "a.csv", "text,label\na,b\n")},
		"report it by itself": {version1, shadowLog(t)},
	} {
		_, err := Open(t.Context(), paths, dataset.Options{}, Options{})
		wantText(t, fmt.Sprint(err), want)
	}
	_, err := Open(t.Context(), []string{shadowLog(t)}, dataset.Options{}, Options{Prices: map[string]cost.Price{"typo": {Hourly: 1}}})
	wantText(t, fmt.Sprint(err), "a log takes local,hourly=")
}

// Every line has a question of another name, and a disagreement.
func TestWhatIsKeptOfALogDoesNotGrowWithIt(t *testing.T) {
	kept := func(lines int) int64 {
		path := filepath.Join(t.TempDir(), "long.jsonl")
		file := testutil.Must(os.Create(path))
		out := bufio.NewWriter(file)
		for i := range lines {
			_, _ = io.WriteString(out, strings.ReplaceAll(shadowLine(i, 10, localReply(0.2)), "team", fmt.Sprint("q", i)))
		}
		testutil.Check(out.Flush())
		testutil.Check(file.Close())
		heap := func() int64 {
			var stats runtime.MemStats
			// A sync.Pool keeps what earlier tests left in it until a second collection.
			runtime.GC()
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		before := heap()
		r := openLogs(t, Options{}, path)
		defer runtime.KeepAlive(r)
		return heap() - before
	}
	if short, long := kept(100), kept(4000); long > short+100_000 {
		t.Errorf("a report keeps %d bytes of 100 lines, and %d of 4,000", short, long)
	}
}
