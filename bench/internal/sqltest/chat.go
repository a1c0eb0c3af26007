package sqltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// Request is what a scripted chat model was sent.
type Request struct {
	Messages   []Message
	Tools      []struct{ Function struct{ Name string } }
	ToolChoice string `json:"tool_choice"`
	// The limit on a reply's tokens has two names.
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
}

// Message is one of a conversation.
type Message struct {
	Role, Content string
	ToolCallID    string           `json:"tool_call_id"`
	ToolCalls     []map[string]any `json:"tool_calls"`
	Signature     string
}

// Turn counts from 0.
func (r Request) Turn() (turn int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			turn++
		}
	}
	return turn
}

// Last is the content of the latest message.
func (r Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

// Reply is a scripted turn: text, calls, or else a failure.
type Reply struct {
	Text string
	// Calls are each a tool's name, and its arguments as JSON.
	Calls [][2]string
	// Status, when set, fails the request with Text as its message.
	Status int
	Finish string
	// Usage replaces that of every turn: 1,000 tokens in, of which 400 cached, and 50 out, for $0.002.
	Usage map[string]any
}

// Answer is a final message.
func Answer(database, sql string) Reply {
	text, _ := json.Marshal(map[string]string{"selected_database": database, "sql": sql})
	return Reply{Text: string(text)}
}

// List lists the tables of each database in one turn.
func List(databases ...string) (r Reply) {
	for _, database := range databases {
		r.Calls = append(r.Calls, [2]string{"list_tables", fmt.Sprintf(`{"database": %q}`, database)})
	}
	return r
}

// Run runs each query in one turn.
func Run(database string, queries ...string) (r Reply) {
	for _, sql := range queries {
		arguments, _ := json.Marshal(map[string]string{"database": database, "sql": sql})
		r.Calls = append(r.Calls, [2]string{"run_sql", string(arguments)})
	}
	return r
}

// Chat is a scripted model. Its script is called for one request at a time.
type Chat struct {
	URL      string
	mu       sync.Mutex
	requests []Request
}

// NewChat serves a script on loopback.
func NewChat(t *testing.T, script func(Request) Reply) *Chat {
	c := &Chat{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.requests = append(c.requests, request)
		script(request).write(w)
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL + "/v1/chat/completions"
	return c
}

// Requests are all that it has had.
func (c *Chat) Requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests
}

func (r Reply) write(w http.ResponseWriter) {
	if r.Status != 0 {
		http.Error(w, cmp.Or(r.Text, "scripted"), r.Status)
		return
	}
	type object = map[string]any
	var calls []object
	for i, call := range r.Calls {
		function := object{"name": call[0], "arguments": call[1]}
		calls = append(calls, object{"id": fmt.Sprint("id", i), "type": "function", "function": function})
	}
	if r.Usage == nil {
		r.Usage = object{
			"prompt_tokens": 1000, "completion_tokens": 50, "cost": 0.002,
			"prompt_tokens_details": object{"cached_tokens": 400},
		}
	}
	message := object{"role": "assistant", "content": r.Text, "tool_calls": calls, "signature": "signed"}
	choices := []object{{"message": message, "finish_reason": r.Finish}}
	_ = json.NewEncoder(w).Encode(object{"model": "scripted", "usage": r.Usage, "choices": choices})
}
