package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tree"
)

// mcpSession speaks to gavel mcp in plain lines, because the SDK's client would sort the keys of a result.
type mcpSession struct {
	in     io.WriteCloser
	out    *bufio.Reader
	status chan int
	stderr strings.Builder
}

func startMCP(ctx context.Context, args ...string) *mcpSession {
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	s := &mcpSession{in: in, out: bufio.NewReader(out), status: make(chan int, 1)}
	go func() {
		s.status <- execute(ctx, append([]string{"mcp"}, args...), stdin, stdout, &s.stderr)
		stdout.Close()
	}()
	return s
}

func (s *mcpSession) send(method, params string) model.Value {
	line := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	return tree.At(s.exchange(strings.ReplaceAll(line, "\n", "")), "result")
}

func (s *mcpSession) exchange(line string) model.Value {
	fmt.Fprintln(s.in, line)
	return testutil.Must(model.ParseValue(testutil.Must(s.out.ReadBytes('\n'))))
}

func (s *mcpSession) greet() {
	s.send("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

func (s *mcpSession) call(tool, arguments string) model.Value {
	return s.send("tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`)
}

func TestMCPAnswersAsAskDoes(t *testing.T) {
	s := startMCP(t.Context(), "tiny="+tinyLaya, "--max-body-bytes", "2000")
	s.greet()
	for arguments, want := range map[string]string{
		`null`:                          "must be an object",
		`{"state":"hi"}`:                "questions: this field is required",
		`{"state":"hi","schema":{}}`:    "call decide_schema",
		`{"state":"hi","questions":[]}`: "questions: must be an object",

		strings.Replace(ticketRequest, "jev-latest", "other", 1):              "Unknown model: other",
		strings.Replace(ticketRequest, "twice", strings.Repeat("x", 2000), 1): "--max-body-bytes",
	} {
		got := s.call("decide", arguments)
		if tree.At(got, "isError").Text != "true" || !strings.Contains(tree.At(got, "content", 0, "text").Text, want) {
			t.Errorf("%.60s gave %s, want %q", arguments, tree.JSON(got), want)
		}
	}

	const unsorted = `{"state": {"z": 1.50, "a": "<b>"}, "questions": {
		"z": {"type": "choice", "criteria": {"shipping": null, "2": "two", "billing": null}}, "a": {"type": "noul", "instructions": "Late?"}}}`
	got := s.call("decide", unsorted)
	expectSameAnswers(t, tree.At(got, "structuredContent"), askedOfTiny(t, unsorted))
	if text := tree.At(got, "content", 0, "text").Text; text != tree.Text(tree.At(got, "structuredContent")) {
		t.Errorf("the text is %s", text)
	}

	got = tree.At(s.call("decide_schema", `{"state": "Hi", "schema": `+ticketSchema+`}`), "structuredContent")
	want := askedOfTiny(t, `{"state": "Hi", "questions": `+ticketSchemaAsks+`}`)
	expectSameAnswers(t, got, want)
	if values := tree.Text(tree.At(got, "values")); values != ticketValues(want) {
		t.Errorf("got %s, want %s", values, ticketValues(want))
	}

	s.in.Close()
	if status := <-s.status; status != 0 {
		t.Errorf("the end of input gave status %d and %s", status, &s.stderr)
	}
}

func TestMCPEndsWhileItsInputIsOpen(t *testing.T) {
	s := startMCP(t.Context(), "./absent")
	defer s.in.Close()
	if status := <-s.status; status != 1 || !strings.Contains(s.stderr.String(), "is no folder") {
		t.Errorf("a missing model gave status %d and %s", status, &s.stderr)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	s = startMCP(ctx, tinyLaya)
	defer s.in.Close()
	s.greet()
	interrupt()
	if status := <-s.status; status != exitInterrupted {
		t.Errorf("a signal gave status %d and %s", status, &s.stderr)
	}
}

func TestMCPGoesOnAfterALineThatIsNoMessage(t *testing.T) {
	s := startMCP(t.Context(), tinyLaya)
	s.greet()
	for line, want := range map[string]string{
		`hello`:                    "null -32700",
		`{"jsonrpc":"2.0","id":3,`: "null -32700",
		`{"id":3} {"id":4}`:        "null -32700",
		`[]`:                       "null -32600",
		`7`:                        "null -32600",
		`null`:                     "null -32600",
		`{"id":3}`:                 "3 -32600",
		`{"jsonrpc":"2.0","id":3}`: "3 -32600",

		`{"jsonrpc":"2.0","id":"a","method":7}`:      `"a" -32600`,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:  "null -32600",
		`[{"jsonrpc":"2.0","id":3,"method":"ping"}]`: "null -32600",
		`{"jsonrpc":"2.0","id":3,"method":"absent"}`: "3 -32601",
		strings.Repeat("x", 17<<20):                  "null -32600",

		"\r\n\uFEFF" + `{"jsonrpc":"2.0","id":3,"method":"ping"} ` + "\r": "3 ",
	} {
		reply := s.exchange(line)
		if got := string(tree.JSON(tree.At(reply, "id"))) + " " + tree.At(reply, "error", "code").Text; got != want {
			t.Errorf("%.50q gave %s, want %s", line, tree.JSON(reply), want)
		}
	}
	s.in.Close()
	if status := <-s.status; status != 0 {
		t.Errorf("got status %d and %s", status, &s.stderr)
	}
}

func TestMCPCountsEntriesBeforeItParses(t *testing.T) {
	s := startMCP(t.Context(), "http://127.0.0.1:1")
	defer s.in.Close()
	s.greet()
	zeros := func(count int) string { return "[" + strings.Repeat("0,", count-1) + "0]" }
	for _, arguments := range []string{
		`{"state":` + zeros(2_000_000) + `}`,
		`{"state":"hi","questions":"` + zeros(2_000_000) + `"}`,
		`{"state":"hi","questions":{"a":"` + zeros(100_000) + `","b":"` + zeros(100_000) + `"}}`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := s.call("decide", arguments)
		runtime.ReadMemStats(&after)
		// Two million values alone would take 144 MB.
		allocated := after.TotalAlloc - before.TotalAlloc
		if !strings.Contains(tree.At(got, "content", 0, "text").Text, "entries") || allocated > 140<<20 {
			t.Errorf("%.40s took %d MiB, and gave %.200s", arguments, allocated>>20, tree.JSON(got))
		}
	}
}
