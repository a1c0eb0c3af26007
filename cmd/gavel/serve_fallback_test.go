package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

const teamQuestion = `{"type": "choice", "instructions": "Who?", "criteria": ["a", "b"]}`

type cascaded struct {
	Choice        string
	Probabilities map[string]float64
	By            string  `json:"x_answered_by"`
	Error         string  `json:"x_fallback_error"`
	Threshold     float64 `json:"x_abstention_threshold"`
}

// askTeam sends one question with the caller's key.
func askTeam(t *testing.T, url string) cascaded {
	t.Helper()
	request := testutil.Must(http.NewRequest(http.MethodPost, url, strings.NewReader(`{"state": "Late again.", "questions": {"team": `+teamQuestion+`}}`)))
	request.Header.Set("Authorization", "Bearer callers-key")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct{ Answers map[string]cascaded }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		t.Fatal(response.Status, err)
	}
	return reply.Answers["team"]
}

func TestServeFallsBackToAURLWithItsOwnKeyAndNeverTheCallers(t *testing.T) {
	keys := make(chan string, 2)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent := fmt.Sprint(r.Header, r.URL, string(testutil.Must(io.ReadAll(r.Body)))); strings.Contains(sent, "callers-key") {
			t.Errorf("the fallback got %s", sent)
		}
		keys <- r.Header.Get("Authorization")
		fmt.Fprint(w, `{"answers": {"team": {"type": "choice", "choice": "b", "probabilities": {"a": 0.125, "b": 0.875}}}}`)
	}))
	defer remote.Close()
	t.Setenv("REMOTE_KEY", "own-key")
	var url string
	for options, key := range map[string]string{"": "", ",key-env=REMOTE_KEY": "Bearer own-key"} {
		url = startServe(t, tinyLaya, "--api-key", "callers-key", "--fallback", "jev="+remote.URL+options, "--fallback-below", "1")
		if got := askTeam(t, url); got.By != "jev" || got.Probabilities["b"] != 0.875 {
			t.Fatalf("got %+v", got)
		}
		if got := <-keys; got != key {
			t.Errorf("the fallback got the key %q, want %q", got, key)
		}
	}
	remote.Close()
	if got := askTeam(t, url); got.By != "" || got.Error == "" || got.Choice == "" {
		t.Errorf("with the fallback down, got %+v", got)
	}
}

func TestServeFallsBackToALocalModel(t *testing.T) {
	kev := tiny.Dir("kev-qwen35")
	want := askTeam(t, startServe(t, kev, "--precision", "fp32"))
	got := askTeam(t, startServe(t, tinyLaya, "--precision", "fp32", "--fallback", "big="+kev, "--fallback-below", "1"))
	if got.By != "big" || got.Probabilities["a"] != want.Probabilities["a"] {
		t.Errorf("got %+v, and from that model itself %+v", got, want)
	}
}

func TestServeAppliesAFittedQuestionsTemperatureAndThreshold(t *testing.T) {
	dir := t.TempDir()
	rows, question, out := filepath.Join(dir, "rows.csv"), filepath.Join(dir, "question.json"), filepath.Join(dir, "out.json")
	testutil.Check(os.WriteFile(rows, []byte("text,label\n"+strings.Repeat("Late again.,a\nLate again.,a\nLate again.,b\n", 20)), 0o600))
	testutil.Check(os.WriteFile(question, []byte(teamQuestion), 0o600))
	succeed(t, "calibrate", tinyLaya, rows, "--question", question, "--out", out, "--precision", "fp32")
	var file struct {
		Questions []struct{ Temperature, Threshold float64 }
	}
	testutil.Check(json.Unmarshal(testutil.Must(os.ReadFile(out)), &file))

	odds := func(a cascaded) float64 { return math.Log(a.Probabilities["a"] / a.Probabilities["b"]) }
	plain := askTeam(t, startServe(t, tinyLaya, "--precision", "fp32"))
	got := askTeam(t, startServe(t, tinyLaya, "--precision", "fp32", "--calibration", out))
	if fitted := file.Questions[0]; got.Threshold != fitted.Threshold || math.Abs(odds(got)*fitted.Temperature/odds(plain)-1) > 1e-3 {
		t.Errorf("under %+v, %+v became %+v", fitted, plain, got)
	}
}

func TestServeRefusesAFallbackThatCouldNotWork(t *testing.T) {
	for flags, want := range map[string]string{
		"--shadow": "name a target",
		"--shadow --fallback m --fallback-on-overload":                           "drop one",
		"--fallback-below 0.5":                                                   "name a target",
		"--fallback m --fallback-below 80":                                       "from 0 to 1",
		"--fallback-below 0.5 --fallback http://localhost:1/v1/chat/completions": "model=NAME",
	} {
		runGavel(t, "", slices.Concat([]string{"serve", "absent", "--addr", "127.0.0.1:0"}, strings.Fields(flags))...).expectFailure(t, want)
	}
}

func TestServeNeverHidesACutByItsFallback(t *testing.T) {
	cutter := startServe(t, tinyLaya, "--overflow", "truncate")
	s := startServer(t, tiny.Dir("kev-qwen35"), "--fallback", "big="+cutter, "--fallback-below", "1")
	long := teamRequest(strings.Repeat("word ", 300), "Which team?")
	got := s.post(long)
	if got.at("answers", "q", "x_answered_by") != "" || !strings.Contains(got.at("answers", "q", "x_fallback_error"), "cut") {
		t.Errorf("a caller who allows no cut got %s", got.body)
	}
	got = s.post(strings.Replace(long, "{", `{"overflow":"truncate",`, 1))
	if got.at("answers", "q", "x_answered_by") != "big" || got.at("usage", "truncated_questions") != `["q"]` {
		t.Errorf("a caller who allows a cut got %s", got.body)
	}
}

func TestServeHidesTheQueryOfItsFallbacksURL(t *testing.T) {
	remote := startRemote(t, 404, `{"detail":"no route PATH"}`)
	s := startServer(t, tinyLaya, "--fallback", remote+"?key=SECRET", "--fallback-below", "1")
	got := s.post(teamRequest("hi", "Which team?"))
	seen := got.body + s.get("/metrics").body
	s.stop()
	seen += s.log()
	for _, mistake := range []string{
		remote + "?key=SECRET,precision=int8", remote + "/v1/chat/completions?key=SECRET", remote + "?key=SECRET,colour=red",
		"htp://localhost/?key=SECRET", "localhost/v1?key=SECRET", remote + "?tags=a,b&key=SECRET",
	} {
		seen += expectRefusalToServe(t, "--fallback", tinyLaya, "--fallback", mistake, "--fallback-below", "1")
	}
	for line := range strings.Lines(seen) {
		if strings.Contains(line, "SECRET") {
			t.Errorf("the key is in %s", line)
		}
	}
	if !strings.Contains(got.body, "HTTP 404") {
		t.Errorf("got %s", got.body)
	}
}

func TestServeLogsWhyItsFallbackFailed(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	for want, remote := range map[string]string{
		"fallback_status=401":        startRemote(t, 401, `{"detail":"wrong key"}`),
		"fallback_cause=bad_reply":   startRemote(t, 200, `{}`),
		"fallback_cause=unreachable": closed.URL,
	} {
		s := startServer(t, tinyLaya, "--fallback", remote, "--fallback-below", "1")
		s.post(teamRequest("hi", "Which team?"))
		s.stop()
		if !strings.Contains(s.log(), want) {
			t.Errorf("the log lacks %s:\n%s", want, s.log())
		}
	}
}
