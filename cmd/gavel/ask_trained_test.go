package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tiny"
	"gavel/model/tree"
	"gavel/serve"
	"gavel/target"
)

// headAsks is one of the tiny head's questions, as its config has it.
const headAsks = `{"refund": {"type": "noul", "instructions": "The customer asks for money back."}}`

// headTargets are the tiny head's folder, and a server of it.
func headTargets(t *testing.T) []string {
	folder := tiny.Dir("head-bert")
	loading := target.NewLoading()
	testutil.Check(loading.Set("precision", "fp32"))
	head := testutil.Must(loading.Open(t.Context(), folder, io.Discard))
	t.Cleanup(func() { _ = head.Close() })
	server := httptest.NewServer(testutil.Must(serve.New(serve.Config{}, head)).Handler())
	t.Cleanup(server.Close)
	return []string{folder + ",precision=fp32", server.URL}
}

func expectHeadsQuestions(t *testing.T, reply model.Value) {
	t.Helper()
	var ids []string
	for _, answer := range tree.At(reply, "answers").Fields {
		ids = append(ids, answer.Key)
	}
	if !slices.Equal(ids, []string{"team", "refund", "length"}) {
		t.Errorf("got %s", tree.JSON(reply))
	}
}

func TestAskNeedsOnlyATextForATrainedHead(t *testing.T) {
	for _, head := range headTargets(t) {
		ask := func(stdin string, args ...string) model.Value {
			got := runGavel(t, stdin, append([]string{"ask", "--json", head}, args...)...)
			if got.status != 0 {
				t.Fatalf("%s gave %+v", head, got)
			}
			return testutil.Must(model.ParseValue([]byte(got.stdout)))
		}
		const text = "I was charged twice"
		want := tree.At(ask(`{"state": "`+text+`", "questions": `+headAsks+`}`), "answers", "refund")
		for _, reply := range []model.Value{ask("", text), ask(text + "\n"), ask(`{"state": "` + text + `"}`)} {
			expectHeadsQuestions(t, reply)
			if got := tree.At(reply, "answers", "refund"); tree.Text(got) != tree.Text(want) {
				t.Errorf("got %s, want %s", tree.JSON(got), tree.JSON(want))
			}
		}
		// Neither a broken request nor a misspelt file is a text.
		runGavel(t, `{"state": "hi",`, "ask", head).expectFailure(t, "standard input")
		runGavel(t, "", "ask", head, "reqest.json").expectFailure(t, "reqest.json")
		runGavel(t, "", "ask", head, text, "--choice", "a,b").expectFailure(t, "trained to answer only")
	}
}

func TestMCPOffersATrainedHeadsQuestions(t *testing.T) {
	for _, head := range headTargets(t) {
		s := startMCP(t.Context(), head)
		s.greet()
		decide := tree.At(s.send("tools/list", "{}"), "tools", 0)
		description, required := tree.At(decide, "description").Text, tree.At(decide, "inputSchema", "required")
		if !strings.Contains(description, "asks for money back") || tree.Text(required) != `["state"]` {
			t.Errorf("got %s", tree.JSON(decide))
		}
		expectHeadsQuestions(t, tree.At(s.call("decide", `{"state": "I was charged twice"}`), "structuredContent"))
		s.in.Close()
		<-s.status
	}
}

func TestTheServersOwnMCPOffersThemToo(t *testing.T) {
	route := headTargets(t)[1] + "/mcp"
	post := func(method, params string) model.Value {
		message := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
		request := testutil.Must(http.NewRequestWithContext(t.Context(), "POST", route, strings.NewReader(message)))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
		return tree.At(testutil.Must(model.ParseValue([]byte(exchange(request).body))), "result")
	}
	for range 2 {
		description := tree.At(post("tools/list", "{}"), "tools", 0, "description").Text
		if strings.Count(description, "asks for money back") != 1 {
			t.Errorf("got %s", description)
		}
	}
	reply := post("tools/call", `{"name":"decide","arguments":{"state":"I was charged twice"}}`)
	expectHeadsQuestions(t, tree.At(reply, "structuredContent"))
}
