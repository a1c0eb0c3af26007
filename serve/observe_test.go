package serve

import (
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"gavel/internal/testutil"
	"gavel/model"
)

func TestMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, Config{Limits: Limits{QueueTokens: 999}}, &simulated{}, &fake{name: "f", usage: model.Usage{Windowed: []string{"q"}}})
		for _, request := range []string{work("2x250"), work("7+2x1"), work("8+1x1"), body(`"model": "f"`), "{"} {
			post(s, request)
		}
		get(s, "/nowhere")
		go post(s, work("1x42"))
		synctest.Wait()
		page := get(s, "/metrics")
		for line := range strings.Lines(`gavel_requests_total{route="/v1/systemone",status="200"} 4
			gavel_requests_total{route="unknown",status="404"} 1
			gavel_refusals_total{reason="invalid_request"} 1
			gavel_stage_seconds_sum{model="m",stage="inference"} 0.518
			gavel_stage_seconds_count{model="m",stage="queue"} 3
			gavel_input_tokens_total{model="m"} 518
			gavel_questions_total{model="f"} 1
			gavel_overflow_questions_total{action="windowed",model="f"} 1
			gavel_state_cache_hits_total{model="m"} 1
			gavel_state_cache_misses_total{model="m"} 1
			gavel_batch_rows_sum{device="cpu"} 6
			gavel_batch_tokens_sum{device="cpu"} 518
			gavel_queue_requests{device="cpu"} 1
			gavel_queue_tokens{device="cpu"} 42
			gavel_queue_limit_tokens{device="cpu"} 999`) {
			if !strings.Contains(page.Body.String(), "\n"+strings.TrimSpace(line)+"\n") {
				t.Errorf("the metrics lack %s", line)
			}
		}
		post(s, work("1x1")) // waits out the request in progress

		var manual []byte
		for _, page := range testutil.Must(filepath.Glob("../docs/*.md")) {
			manual = append(manual, testutil.Must(os.ReadFile(page))...)
		}
		for _, declared := range regexp.MustCompile(`# TYPE (gavel_\w+)`).FindAllStringSubmatch(page.Body.String(), -1) {
			if !strings.Contains(string(manual), "`"+declared[1]+"`") {
				t.Errorf("the manual lacks %s", declared[1])
			}
		}
	})
}

func TestLogsAndMetricsHoldNoUserText(t *testing.T) {
	const private = "PRIVATE"
	var log strings.Builder
	m := &fake{name: "m", onAnswer: func(r *model.Request) error {
		if r.MaxLen > 0 {
			return fmt.Errorf("question %q failed", r.Questions[0].ID)
		}
		return nil
	}}
	s := newServer(t, Config{Log: slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}, m)
	text := `"questions": {"a\"PRIVATE": {"type": "choice", "instructions": "PRIVATE", "criteria": ["PRIVATE"]}}`
	responses := []*httptest.ResponseRecorder{
		post(s, body(`"state": "PRIVATE"`, text), "Authorization: Bearer PRIVATE", "User-Agent: PRIVATE"),
		post(s, body(text, `"max_len": 9`)),
		post(s, body(`"model": "PRIVATE"`)),
		post(s, body(`"questions": {"PRIVATE": {"type": "PRIVATE"}}`)),
		post(s, private),
		post(s, body(), "Content-Encoding: PRIVATE"),
		post(s, body(), "Origin: https://PRIVATE"),
		get(s, "/PRIVATE?PRIVATE"),
		get(s, "/playground/PRIVATE"),
		send(s, httptest.NewRequest(private, "/v1/models", nil)),
	}
	lines := strings.Split(log.String(), "\n")
	for i, response := range responses {
		if !strings.Contains(lines[i], response.Header().Get(requestIDHeader)) || !strings.Contains(lines[i], fmt.Sprintf(`"status":%d`, response.Code)) {
			t.Errorf("a %d was logged as %s", response.Code, lines[i])
		}
	}
	if all := strings.ToUpper(log.String() + get(s, "/metrics").Body.String()); strings.Contains(all, private) {
		t.Errorf("the client's text is in:\n%s", all)
	}
}
