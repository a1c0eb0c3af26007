package serve

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gavel/model"
)

const remoteReply = "{ \"model\": \"jev-1.13\",\n \"answers\": {}, \"usage\": {\"input_tokens\": 1.0e1} }"

// shadowOf relays to a server that has one reply for everything, and appends what it is sent to sent.
func shadowOf(status int, reply string, sent *[]RelayRequest) Config {
	send := func(ctx context.Context, request RelayRequest) (RelayReply, error) {
		*sent = append(*sent, request)
		header := http.Header{"Retry-After": {"7"}, "Set-Cookie": {"session"}, requestIDHeader: {"req_remote"}}
		got := RelayReply{Status: status, Header: header, Body: []byte(reply)}
		if status == http.StatusOK && request.Parsed != nil {
			got.Result, _ = picksFirst(ctx, request.Parsed)
		}
		return got, nil
	}
	return Config{Fallback: &Fallback{Name: "big", Shadow: true, Decide: picksFirst, Relay: &Relay{Send: send}}}
}

func TestUnderShadowACallerGetsTheFallbacksBytesAndTheLogGetsBothReplies(t *testing.T) {
	var sent []RelayRequest
	head := withThresholds(&fake{name: "m"}, true, map[string]float64{"unsure": 0.6})
	s := newLoggingServer(t, shadowOf(200, remoteReply, &sent), head)
	asked := body(sureAndUnsure, `"model": "only-there"`)
	response := post(s, asked)
	header := response.Header()
	if response.Body.String() != remoteReply || string(sent[0].Body) != asked || sent[0].NeedsModel {
		t.Errorf("%+v was sent on, and the caller got %s", sent, response.Body)
	}
	if header.Get(requestIDHeader) != "req_remote" || header.Get(shadowHeader) != "big" || header.Get("Set-Cookie") != "" {
		t.Errorf("the headers are %v", header)
	}

	line := loggedLines(t, s)[0]
	if line.at("response") != loggedLine(remoteReply).at() || line.at("answered_by") != "big" {
		t.Errorf("got %s", line)
	}
	if line.at("shadow", "answers", "unsure", "choice") != "c" || line.at("shadow", "answers", "sure") != "" {
		t.Errorf("the head knows one question, and its shadow is %s", line.at("shadow"))
	}
	metrics := get(s, "/metrics")
	expect(t, metrics, 200, `gavel_shadow_answers_total{agreed="false",model="m"} 1`)
	expect(t, metrics, 200, `gavel_answers_total{model="m",option="c",question="fitted unsure"} 1`)
}

func TestUnderShadowTheFallbackAloneJudgesARequest(t *testing.T) {
	var sent []RelayRequest
	var log strings.Builder
	config := shadowOf(429, "<html>slow\ndown", &sent)
	config.Log = slog.New(slog.NewTextHandler(&log, nil))
	s := newLoggingServer(t, config, &fake{name: "m"})
	for _, asked := range []string{body(), body(`"images": ["x"]`), "{"} {
		response := post(s, asked)
		if response.Code != 429 || response.Body.String() != "<html>slow\ndown" || response.Header().Get("Retry-After") != "7" {
			t.Errorf("%s got %d %s", asked, response.Code, response.Body)
		}
	}
	lines := loggedLines(t, s)
	if len(lines) != 3 || lines[0].at("response") != "<html>slow\ndown" || !strings.Contains(string(lines[0]), `"shadow":null`) {
		t.Errorf("got %v", lines)
	}
	if strings.Count(log.String(), "fallback_status=429") != 3 {
		t.Errorf("the log is %s", &log)
	}

	// It needs no local model either.
	expect(t, post(newServer(t, shadowOf(200, remoteReply, &sent)), body()), 200, remoteReply)
}

func TestUnderShadowAnotherDialectGetsTheFallbacksAnswersAndErrors(t *testing.T) {
	var sent []RelayRequest
	s := newLoggingServer(t, shadowOf(200, remoteReply, &sent), &fake{name: "m"})
	expect(t, postBatch(s, batchOf("1, 2")), 200, `{"model":"big","answers":{"q":{"type":"noul","noul":0.1,`)
	const openAI = `{"input": "hi", "questions": [{"type": "predicate", "name": "q", "instructions": "Late?"}]}`
	expect(t, send(s, newPostTo(decisionsPath, openAI)), 200, `"probability":0.1,`)
	lines := loggedLines(t, s)
	for _, line := range lines {
		local := rounded(line.at("shadow", "answers", "q", "noul"))
		if line.at("response", "answers", "q", "noul") != "0.1" || local != "0.75" {
			t.Errorf("got %s", line)
		}
	}
	if len(lines) != 3 || len(sent) != 0 {
		t.Errorf("%d lines were logged, and %d requests relayed", len(lines), len(sent))
	}

	limited := &FallbackError{Status: 429, RetryAfter: 3 * time.Second, Err: errors.New("HTTP 429: slow down")}
	for err, status := range map[error]int{limited: 429, errors.New("no route to it"): 502, &model.TooLongError{}: 400} {
		config := Config{Fallback: &Fallback{Name: "big", Shadow: true, Decide: failsWith(err)}}
		response := post(newServer(t, config, &fake{name: "m"}), body())
		expect(t, response, status, err.Error())
		if status == 429 && response.Header().Get("Retry-After") != "3" {
			t.Errorf("the headers are %v", response.Header())
		}
	}
}

func TestASlowShadowDelaysNoCallerAndIsSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 1000
		var sent []RelayRequest
		slow := &fake{name: "m", onRun: func() { time.Sleep(2 * time.Second) }}
		s := newLoggingServer(t, shadowOf(200, remoteReply, &sent), slow)
		start := time.Now()
		for range calls {
			expect(t, post(s, body()), 200, remoteReply)
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("callers waited %v", waited)
		}
		skipped := 0
		lines := loggedLines(t, s)
		for _, line := range lines {
			if line.at("shadow_error") == "skipped" {
				skipped++
			}
		}
		// Three runs start within the five seconds for which a shadow waits.
		if len(lines) != calls || skipped != calls-3 {
			t.Errorf("%d of %d shadows were skipped", skipped, len(lines))
		}
		expect(t, get(s, "/metrics"), 200, `gavel_shadow_states_total{outcome="skipped"} 997`)
	})
}

func TestAShadowThatFailsIsNoCallersConcern(t *testing.T) {
	var sent []RelayRequest
	for reason, fail := range map[string]func(*model.Request) error{
		"max_tokens_exceeded": func(*model.Request) error { return &model.TooLongError{} },
		"internal_error":      func(*model.Request) error { panic("bug") },
	} {
		s := newLoggingServer(t, shadowOf(200, remoteReply, &sent), &fake{name: "m", onAnswer: fail})
		expect(t, post(s, body()), 200, remoteReply)
		if line := loggedLines(t, s)[0]; line.at("shadow_error") != reason {
			t.Errorf("got %s, want %s", line, reason)
		}
	}
}

func TestUnderShadowOpenAIsDialectIsRelayedAndLoggedInJevs(t *testing.T) {
	var sent []RelayRequest
	config := shadowOf(200, remoteReply, &sent)
	config.Fallback.Relay.OpenAI = true
	s := newLoggingServer(t, config, &fake{name: "m"})
	const openAI = `{"input": "hi", "questions": [{"type": "predicate", "name": "q", "instructions": "Late?"}]}`
	expect(t, send(s, newPostTo(decisionsPath, openAI)), 200, remoteReply)
	expect(t, post(s, body()), 200, `"x_answered_by":"big"`)
	lines := loggedLines(t, s)
	for _, line := range lines {
		if line.at("request", "state") != "hi" || line.at("response", "answers", "q", "noul") != "0.1" {
			t.Errorf("got %s", line)
		}
	}
	if len(lines) != 2 || len(sent) != 1 {
		t.Errorf("%d lines were logged, and %d requests relayed", len(lines), len(sent))
	}
}
