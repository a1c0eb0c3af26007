package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

// wantPrinted runs a command that must succeed, and looks for each part in its
// output, whatever the spacing.
func wantPrinted(t *testing.T, args []string, parts ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := execute(t.Context(), args, nil, &stdout, &stderr); status != 0 {
		t.Fatalf("%q ended with %d: %s", args, status, &stderr)
	}
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(stdout.String()), " "), part) {
			t.Errorf("%q did not print %q:\n%s", args, part, &stdout)
		}
	}
	return stdout.String()
}

func TestBenchOfAURLAndItsReport(t *testing.T) {
	t.Chdir(t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(20 * time.Millisecond)
		w.Header().Set("Server-Timing", "inference;dur=18")
		fmt.Fprint(w, `{"answers":{"database":{"choice":"db_01"}},"usage":{"input_tokens":355}}`)
	}))
	defer server.Close()
	wantPrinted(t, []string{"bench", server.URL, "--limit", "5", "--hourly", "0.8"}, "routing: 5 questions", "355.0", "server time 100% $0.0040", "server time 10% $0.0400")

	files, _ := filepath.Glob("bench-*.jsonl")
	if len(files) != 1 {
		t.Fatalf("result files: %v", files)
	}
	var parsed struct {
		Workloads []struct {
			Results []struct {
				Client struct{ Median float64 } `json:"client_ms"`
			}
		}
	}
	if err := json.Unmarshal([]byte(wantPrinted(t, []string{"report", files[0], "--format", "json"})), &parsed); err != nil {
		t.Fatal(err)
	}
	if median := parsed.Workloads[0].Results[0].Client.Median; median < 20 {
		t.Errorf("a server that takes 20 ms was timed at %v", median)
	}
	wantPrinted(t, []string{"report", files[0], "--price", server.Listener.Addr().String() + ",hourly=1.6", "--utilization", "50%"}, "server time 50% $0.0160")
	wantPrinted(t, []string{"report", files[0], "--out", "r.html"})
	if page, _ := os.ReadFile("r.html"); !strings.Contains(string(page), "<svg") {
		t.Errorf("r.html is no page with charts: %s", page)
	}
	if execute(t.Context(), []string{"report", files[0], "--out", "./" + files[0]}, nil, io.Discard, io.Discard) == 0 {
		t.Error("the report overwrote its results")
	}
}

func TestBenchServesModelsItself(t *testing.T) {
	checkpoint := tiny.Dir("laya-english")
	wantPrinted(t, []string{
		"bench", checkpoint, checkpoint + ",precision=bf16", "--device", "cpu", "--precision", "fp32",
		"--workload", "short", "--limit", "3", "--hourly", "1", "--out", filepath.Join(t.TempDir(), "r.jsonl"),
	}, "laya-english 3 0 0 0 0", "laya-english bf16 3 0 0 0 0", "family laya, precision fp32", "family laya, precision bf16", "bf16 server time 100%")
}

func TestCostOfTheArticle(t *testing.T) {
	for line, want := range map[string][]string{
		"--hourly 0.9508 --mean-seconds 0.4734":                               {"$0.1250", "$1.2503"},
		"--hourly 0.22 --fx 1.1463 --mean-seconds 0.2006 --utilization 1,0.1": {"$0.0141", "$0.1405"},
		"--preset m4,jev --mean-seconds 0.2006 --input-tokens 802":            {"€5.28, about $6.05", "API $0.0337", "from 7,487 decisions an hour"},
		"--hourly 3.6 --throughput 4 --utilization 50% --accuracy 0.8":        {"50% utilization $0.5000 $0.6250"},
	} {
		wantPrinted(t, strings.Fields("cost "+line), want...)
	}
}

func TestBenchMistakesGetOneLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"cost --hourly -1 --mean-seconds 1":                  "a plain number",
		"cost --hourly NaN --mean-seconds 1":                 "a plain number",
		"cost --hourly 1 --mean-seconds 1 --utilization 0":   "as 0.1 or 10%",
		"cost --hourly 1 --mean-seconds 1 --utilization 10":  "as 0.1 or 10%",
		"cost --preset a100,m4 --mean-seconds 1":             "two machines",
		"cost --preset h100 --mean-seconds 1":                "use a100, m4 or jev",
		"bench http://127.0.0.1:1,key=sk-secret":             `no option "key"`,
		"bench http://127.0.0.1:1,precision=int8":            "set it on the server",
		`bench http://127.0.0.1:1,extra={provider:1}`:        "single quotes",
		"bench http://127.0.0.1:1,model":                     "model=VALUE",
		"bench a=http://127.0.0.1:1 a=http://127.0.0.1:1":    "rename one",
		"bench http://127.0.0.1:1 --repeat 0":                "above 0",
		"bench http://127.0.0.1:1 --labels real":             "aliases, names or both",
		"bench http://127.0.0.1:1 --out missing/folder.json": "choose another --out",
		"bench http://127.0.0.1:1 --data .":                  "add --workload bird",
		"bench http://127.0.0.1:1 --workload bird --data .":  "no dev.zip, dev.json or questions.jsonl",
		"calibrate . bird --data .":                          "no dev.zip, dev.json or questions.jsonl",
		"pull bird --cache-dir /dev/null":                    "--data FOLDER",
		"report missing.jsonl":                               "no such file",
	} {
		var stdout, stderr strings.Builder
		status := execute(t.Context(), strings.Fields(line), nil, &stdout, &stderr)
		message := stderr.String()
		if status != 1 || stdout.Len() > 0 || strings.Count(message, "\n") != 1 || !strings.Contains(message, want) || strings.Contains(message, "sk-secret") {
			t.Errorf("%s: want one line with %q, got status %d and %q", line, want, status, message)
		}
	}
}

func TestAReportReplacesOnlyAReport(t *testing.T) {
	results, dir := "../../bench/report/testdata/version1.jsonl", t.TempDir()
	for _, name := range []string{"tickets.csv", "notes.md", "data.json", "index.html", "notes.txt"} {
		out := filepath.Join(dir, name)
		const mine = "## Runs\n\ntext,label\n"
		testutil.Check(os.WriteFile(out, []byte(mine), 0o600))
		runGavel(t, "", "report", results, "--out", out).expectFailure(t, name, "--force")
		if got := string(testutil.Must(os.ReadFile(out))); got != mine {
			t.Errorf("%s now holds %.80q", name, got)
		}
		succeed(t, "report", results, "--out", out, "--force")
		succeed(t, "report", results, "--out", out)
	}
}
