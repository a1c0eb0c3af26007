package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gavel/bench/report"
	"gavel/internal/stats"
	"gavel/target"
)

// call is a request that the fake servers received.
type call struct {
	host, state string
	body        []byte
	header      http.Header
}

// fake stands for any number of servers, told apart by host name, on a network
// that a synctest bubble can give a fake clock.
type fake struct {
	mu    sync.Mutex
	calls []call
	// revision and the fields of card are what /v1/models reports.
	revision, card string
	// handle gets the number of the host's earlier requests, so 0 is the warm-up.
	handle func(w http.ResponseWriter, c call, n int)
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		fmt.Fprintf(w, `{"models":[{%s,"x_revision":%q}]}`, cmp.Or(f.card, `"name":"m"`), f.revision)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var request struct{ State string }
	_ = json.Unmarshal(body, &request)
	c := call{r.Host, request.State, body, r.Header}
	n := 0
	f.mu.Lock()
	for _, earlier := range f.calls {
		if earlier.host == c.host {
			n++
		}
	}
	f.calls = append(f.calls, c)
	f.mu.Unlock()
	f.handle(w, c, n)
}

// answer waits, and then picks the label, of which "a" is the right one.
func answer(w http.ResponseWriter, label string, wait time.Duration, serverMS float64) {
	time.Sleep(wait)
	fmt.Fprintf(w, `{"answers":{"answer":{"choice":%q}},"usage":{"input_tokens":10},
		"x_timing":{"queue_ms":999,"tokenize_ms":1,"inference_ms":%g}}`, label, serverMS-1)
}

// config asks the hosts so many questions.
func (f *fake) config(t *testing.T, questions int, hosts ...string) Config {
	t.Helper()
	dir := t.TempDir()
	c := Config{
		Workloads: []string{filepath.Join(dir, "rows.csv")}, Question: filepath.Join(dir, "question.json"), Out: filepath.Join(dir, "out.jsonl"),
		transport: httptest.NewTestServer(t, f).Client().Transport,
	}
	rows := "text,label\n"
	for i := range questions {
		rows += fmt.Sprintf("text %d,a\n", i)
	}
	write(t, c.Workloads[0], rows)
	write(t, c.Question, `{"type":"choice","criteria":{"b":null,"a":null}}`)
	for _, host := range hosts {
		c.Targets = append(c.Targets, target.Target{Source: "http://" + host})
	}
	return c
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// figures are a part of the JSON report.
type figures struct {
	Attempts      int
	ServiceErrors int `json:"service_errors"`
	RateLimited   int `json:"rate_limited"`
	BadFormat     int `json:"bad_format"`
	Accuracy      struct{ Right int }
	Client        stats.Spread `json:"client_ms"`
	Server        stats.Spread `json:"server_ms"`
	Overhead      stats.Spread `json:"overhead_ms"`
	Throughput    float64
}

func run(t *testing.T, c Config) []figures {
	t.Helper()
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	summary, err := report.Load([]string{c.Out}, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := summary.Write(&out, "json"); err != nil {
		t.Fatal(err)
	}
	var parsed struct{ Workloads []struct{ Results []figures } }
	if err := json.Unmarshal(out.Bytes(), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed.Workloads[0].Results
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("want an error with %q, got %v", part, err)
	}
}
