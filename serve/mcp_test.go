package serve

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gavel/model"
	"gavel/model/tree"
)

var mcpHeaders = []string{"Content-Type: application/json", "Accept: application/json, text/event-stream"}

func toolCall(tool, arguments string) string {
	return `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "` + tool + `", "arguments": ` + arguments + `}}`
}

func postMCP(s *Server, message string, headers ...string) *httptest.ResponseRecorder {
	return send(s, newPostTo(mcpPath, message, append(headers, mcpHeaders...)...))
}

func TestMCPGivesTheReplyOfSystemOne(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m"})
	got := tree.At(decode[model.Value](t, postMCP(s, toolCall("decide", body(threeTypes)))), "result", "structuredContent")
	want := decode[model.Value](t, post(s, body(threeTypes)))
	if got, want := tree.Text(tree.Without(got, "x_timing")), tree.Text(tree.Without(want, "x_timing")); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	arguments := `{"state": "hi", "min_confidence": 0.7, "schema": {"properties": {
		"z": {"type": "integer", "minimum": 4, "maximum": 5}, "unsure": {"enum": [1, 2, 3]}, "a": {"type": "boolean"}}}}`
	expect(t, postMCP(s, toolCall("decide_schema", arguments)), 200, `"structuredContent":{"values":{"z":5,"unsure":null,"a":true},"model":"m"`)
	expect(t, get(s, "/metrics"), 200, `gavel_requests_total{route="/mcp",status="200"} 2`)
}

func TestMCPReadsJSONInAStringUnderTheSameLimits(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m"})
	arguments := `{"state": "hi", "min_confidence": "0.7", "schema": "{\"properties\": {\"a\": {\"enum\": [1, 2, 3]}}}"}`
	expect(t, postMCP(s, toolCall("decide_schema", arguments)), 200, `"values":{"a":null}`)
	arguments = `{"state": "hi", "questions": "[` + strings.Repeat("0,", 200_000) + `0]"}`
	expect(t, postMCP(s, toolCall("decide", arguments)), 200, "hold 200001 entries")
}

func TestAFailedToolIsLoggedAndTellsNoMoreThanHTTP(t *testing.T) {
	var log strings.Builder
	broken := &fake{name: "m", onAnswer: func(*model.Request) error { panic("inner detail") }}
	s := newServer(t, Config{Log: slog.New(slog.NewTextHandler(&log, nil))}, broken)
	response := postMCP(s, toolCall("decide", body()))
	expect(t, response, 200, `"isError":true`)
	if strings.Contains(response.Body.String(), "inner detail") || !strings.Contains(log.String(), "level=ERROR") {
		t.Errorf("got %s and the log %s", response.Body, &log)
	}
	const freeText = `{"state": "hi", "schema": {"properties": {"a": {"type": "string"}}}}`
	expect(t, postMCP(s, toolCall("decide_schema", freeText)), 200, `schema: property \"a\"`)
	expect(t, get(s, "/metrics"), 200, `{reason="invalid_request"} 1`)
}

func TestMCPKeepsNothingOpen(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m"})
	expect(t, get(s, mcpPath), 405, "")
	expect(t, postMCP(s, " ["+toolCall("decide", body())+"]"), 400, "batch")
	listen := `{"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": {"notifications": {"toolsListChanged": true},
		"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}}}`
	expect(t, postMCP(s, listen, "Mcp-Protocol-Version: 2026-07-28", "Mcp-Method: subscriptions/listen"), 200, `"result"`)
	greeting := postMCP(s, `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}`)
	if expect(t, greeting, 200, `"name":"gavel"`); greeting.Header().Get("Mcp-Session-Id") != "" || s.memory.Used() != 0 {
		t.Errorf("got %v, and %d bytes are held", greeting.Header(), s.memory.Used())
	}
}

// waiting is a model that answers only when its request ends.
type waiting struct {
	fake
	started func()
	ended   bool
}

func (w *waiting) Answer(ctx context.Context, _ *model.Request, _ model.Runner) (*model.Result, error) {
	w.started()
	<-ctx.Done()
	w.ended = true
	return nil, ctx.Err()
}

func TestAToolEndsWithItsRequest(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	m := &waiting{fake: fake{name: "m"}, started: func() { stop(errStopping) }}
	response := send(newServer(t, Config{}, m), newPostTo(mcpPath, toolCall("decide", body()), mcpHeaders...).WithContext(ctx))
	if !m.ended || !strings.Contains(response.Body.String(), "the server is stopping") ||
		response.Code != http.StatusOK && response.Code != http.StatusServiceUnavailable {
		t.Errorf("got %d %s", response.Code, response.Body)
	}
}
