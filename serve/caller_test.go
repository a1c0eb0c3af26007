package serve

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"gavel/model"
)

const someTrace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func TestACallersIDsAndNameReachTheLogsAndTheFallback(t *testing.T) {
	var log strings.Builder
	var forwarded http.Header
	config := fallsBackTo(func(ctx context.Context, r *model.Request) (*model.Result, error) {
		forwarded = TraceHeader(ctx)
		return picksFirst(ctx, r)
	}, 1)
	config.Keys = []Key{{Name: "billing", Secret: "SECRET"}}
	config.Log = slog.New(slog.NewTextHandler(&log, nil))
	s := newLoggingServer(t, config, &fake{name: "m"})

	response := post(s, body(), "Authorization: Bearer SECRET", "X-Request-Id: order-7", "traceparent: "+someTrace)
	ownID := response.Header().Get(requestIDHeader)
	if response.Header().Get("X-Request-Id") != "order-7" || !strings.HasPrefix(ownID, "req_") {
		t.Errorf("the reply's headers are %v", response.Header())
	}
	if len(forwarded) != 2 || forwarded.Get("X-Request-Id") != "order-7" || forwarded.Get("traceparent") != someTrace {
		t.Errorf("the fallback got %v", forwarded)
	}
	want := "request_id=order-7 typesafe_request_id=" + ownID + " traceparent=" + someTrace + " caller=billing "
	if !strings.Contains(log.String(), want) {
		t.Errorf("the log is %s", &log)
	}
	metrics := get(s, "/metrics")
	expect(t, metrics, 200, `gavel_caller_requests_total{caller="billing",status="200"} 1`)
	expect(t, metrics, 200, `gavel_caller_questions_total{answered_by="fallback",caller="billing"} 1`)

	line := loggedLines(t, s)[0]
	if line.at("request_id") != "order-7" || line.at("traceparent") != someTrace || line.at("caller") != "billing" {
		t.Errorf("the decision log has %s", line)
	}
	if strings.Contains(string(line)+log.String()+metrics.Body.String(), "SECRET") {
		t.Error("the key is in a log or in the metrics")
	}
}

func TestIDsThatCouldSpoilALogAreNotUsed(t *testing.T) {
	var log strings.Builder
	s := newServer(t, Config{Log: slog.New(slog.NewTextHandler(&log, nil))}, &fake{name: "m"})
	for _, id := range []string{strings.Repeat("x", 257), "\xff"} {
		header := post(s, body(), "X-Request-Id: "+id, "traceparent: PRIVATE").Header()
		if header.Get("X-Request-Id") != header.Get(requestIDHeader) || strings.Contains(log.String(), "PRIVATE") {
			t.Errorf("got %v, and the log %s", header, &log)
		}
	}
}

func TestKeysCanBeReplacedButNotRemoved(t *testing.T) {
	s := newServer(t, Config{Keys: []Key{{"a", "old"}}}, &fake{name: "m"})
	for _, bad := range [][]Key{nil, {{"a", ""}}, {{"a", "new"}, {"b", "new"}}} {
		if s.SetKeys(bad) == nil {
			t.Errorf("the keys %v were taken", bad)
		}
	}
	expect(t, post(s, body(), "Authorization: Bearer old"), 200, "")
	if err := s.SetKeys([]Key{{"a", "new"}, {"a", "newer"}}); err != nil {
		t.Fatal(err)
	}
	for key, status := range map[string]int{"old": 401, "new": 200, "newer": 200, "": 403} {
		expect(t, post(s, body(), "Authorization: Bearer "+key), status, "")
	}
}
