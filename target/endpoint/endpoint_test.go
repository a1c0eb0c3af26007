package endpoint

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/dataset"
	"gavel/internal/testutil"
	"gavel/model"
)

const (
	secret    = "sk-secret"
	chatRoute = "/v1/chat/completions"
	answerB   = `"answers":{"q":{"choice":"b","probabilities":{"b":0.75,"a":0.25}}}`
)

var choice = dataset.Question{ID: "q", Type: model.Choice, Instructions: "Pick.", Labels: []string{"a", "b"}, Descriptions: []string{"first", ""}}

func newEndpoint(t *testing.T, route string, handler http.HandlerFunc) *Endpoint {
	t.Helper()
	u := testutil.Must(Resolve("http://127.0.0.1" + route))
	transport := httptest.NewTestServer(t, handler).Client().Transport
	return &Endpoint{URL: u, Model: "m", Key: secret, Timeout: time.Minute, Transport: transport}
}

func exchange(t *testing.T, route string, question dataset.Question, status int, header, body string) Reply {
	t.Helper()
	return newEndpoint(t, route, func(w http.ResponseWriter, _ *http.Request) {
		if name, value, ok := strings.Cut(header, ": "); ok {
			w.Header().Set(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}).Send(t.Context(), []byte("{}"), []dataset.Question{question}).Reply
}

func TestEachServersConvention(t *testing.T) {
	for name, c := range map[string]struct {
		header, fields string
		want           Reply
	}{
		"gavel": {"", `"x_timing":{"queue_ms":50,"tokenize_ms":2,"inference_ms":30,"total_ms":90},` +
			`"usage":{"input_tokens":7,"truncated":false,"state_cached":true}`,
			Reply{ServerMS: new(32.0), InferenceMS: new(30.0), Clock: "x_timing", InputTokens: new(7.0), Cut: new(false), Cached: true}},
		"gavel's header": {`Server-Timing: queue;dur=50, tokenize;desc="t";dur=2, inference;dur=30, total;dur=90`, `"usage":{}`,
			Reply{ServerMS: new(32.0), Clock: "Server-Timing"}},
		"laya-serve": {"Server-Timing: inference;dur=708.25", `"usage":{"truncated":true}`,
			Reply{ServerMS: new(708.25), Clock: "Server-Timing", Cut: new(true), Notes: []Note{{Cut: true}}}},
		"laya-serve's other header": {"X-Inference-Time-Ms: 12.50", `"usage":null`,
			Reply{ServerMS: new(12.5), Clock: "X-Inference-Time-Ms"}},
		"kev.serve": {"Server-Timing: app;dur=99", `"latency_ms":41.5,"truncated":true`,
			Reply{ServerMS: new(41.5), Clock: "latency_ms", Cut: new(true), Notes: []Note{{Cut: true}}}},
		"Jev behind a proxy": {"Server-Timing: edge;dur=3", `"model":"jev-1.14.0","usage":{"input_tokens":802,"output_tokens":9,"cost":0.5}`,
			Reply{Model: "jev-1.14.0", InputTokens: new(802.0), OutputTokens: new(9.0), Charge: new(0.5)}},
		"the user's own key":       {"", `"usage":{"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`, Reply{Charge: new(2.25)}},
		"the same, with no figure": {"", `"usage":{"cost":0,"is_byok":true}`, Reply{}},
		"the gateway's key":        {"", `"usage":{"cost":2,"is_byok":false,"cost_details":{"upstream_inference_cost":2}}`, Reply{Charge: new(2.0)}},
		"nonsense":                 {"Server-Timing: inference;dur=NaN", `"latency_ms":-1,"usage":{"input_tokens":"many","truncated":[]}`, Reply{}},
	} {
		c.want.Outcome, c.want.Status, c.want.Answers, c.want.Probabilities = Valid, 200, []string{"b"}, []float64{0.25, 0.75}
		if diff := cmp.Diff(c.want, exchange(t, "", choice, 200, c.header, "{"+answerB+","+c.fields+"}")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestNotesSayWhoAnsweredAndWhatWasCut(t *testing.T) {
	const body = `{"answers":{
		"plain":{"noul":0.9},
		"sent":{"noul":0.9,"x_answered_by":"kev"},
		"kept":{"noul":0.6,"x_fallback_error":"HTTP 401","x_abstention":"abstained","x_abstention_threshold":0.8}
	},"usage":{"truncated":true,"truncated_questions":["sent"]}}`
	var questions []dataset.Question
	for _, id := range []string{"plain", "sent", "kept"} {
		questions = append(questions, dataset.Question{ID: id, Type: model.Noul, Labels: []string{"false", "true"}})
	}
	e := newEndpoint(t, "", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	want := []Note{{}, {AnsweredBy: "kev", Cut: true}, {FallbackError: "HTTP 401", Unsure: true, Threshold: 0.8}}
	if diff := cmp.Diff(want, e.Send(t.Context(), []byte("{}"), questions).Notes); diff != "" {
		t.Error(diff)
	}
}

func TestHeadersTellOfAFallbackWhereTheBodyMayNot(t *testing.T) {
	strict := exchange(t, "", choice, 200, "X-Gavel-Fallback: timeout=1", "{"+answerB+"}")
	shadow := exchange(t, "", choice, 200, "X-Gavel-Shadow: jev", "{"+answerB+"}")
	if strict.SentOn != 1 || shadow.SentOn != 1 || shadow.Note(0).AnsweredBy != "jev" {
		t.Errorf("got %+v and %+v", strict, shadow)
	}
}

func TestOutcomes(t *testing.T) {
	says := func(content string) string { return `{"choices":[{"message":{"content":` + content + `}}]}` }
	for _, c := range []struct {
		route  string
		status int
		body   string
		want   Outcome
		// text is the answer, or a part of the error.
		text string
	}{
		{"", 200, `{"answers":{"q":{"choice":"a"}}}`, Valid, "a"},
		{"", 200, `{"answers":{"q":{"choice":"a","probabilities":{"a":0.51,"b":0.5}}}}`, Valid, "a"},
		{"", 200, `{"answers":{"q":{"choice":"a","probabilities":{"a":0.9,"b":0.9}}}}`, BadFormat, "do not sum"},
		{"", 200, `{"answers":{"q":{"choice":"a","probabilities":{"a":1}}}}`, BadFormat, `no probability for "b"`},
		{"", 200, `{"answers":{"q":{"choice":"` + secret + `"}}}`, BadFormat, "not one of the options"},
		{"", 200, `{"answers":[]}`, BadFormat, "is missing"},
		{"", 200, "<html>" + secret, BadFormat, "not JSON"},
		{"", 429, `{"detail":"slow down"}`, RateLimited, "HTTP 429: slow down"},
		{"", 401, `{"detail":{"message":"bad key ` + secret + `"}}`, ServiceError, "bad key [key]"},
		{"", 422, `{"detail":[{"msg":"missing"}]}`, ServiceError, "missing"},
		{"", 307, "", ServiceError, "HTTP 307"},
		{chatRoute, 200, says(`" **B**.\n"`), Valid, "b"},
		{chatRoute, 200, says(`[{"type":"thinking","text":"b?"},{"type":"text","text":"a"}]`), Valid, "a"},
		{chatRoute, 200, says(`"<think>a, or\nnot?</think>\n\nb"`), Valid, "b"},
		{chatRoute, 200, says(`"It could be b.</think> **a**"`), Valid, "a"},
		{chatRoute, 200, says(`"<think>a"`), BadFormat, "not one of the options"},
		{chatRoute, 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"length"}]}`, BadFormat, "max_tokens"},
		{chatRoute, 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"content_filter"}]}`, BadFormat, "content filter"},
		{chatRoute, 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"error"}]}`, ServiceError, "HTTP 200"},
		{chatRoute, 200, `{"error":{"code":402,"message":"no credit"}}`, ServiceError, "HTTP 402: no credit"},
		{chatRoute, 200, says(`"It is not a"`), BadFormat, "not one of the options"},
		{chatRoute, 200, says(`"` + secret + `"`), BadFormat, "[key]"},
		{chatRoute, 200, says("null"), BadFormat, "not one of the options"},
		{chatRoute, 200, `{"error":{"code":429,"message":"busy"}}`, RateLimited, "busy"},
		{chatRoute, 200, `{"choices":[{"error":{"code":502,"message":"provider down"}}]}`, ServiceError, "provider down"},
	} {
		got := exchange(t, c.route, choice, c.status, "Location: /elsewhere", c.body)
		if got.Outcome != c.want || !strings.Contains(got.Error+strings.Join(got.Answers, ""), c.text) || strings.Contains(got.Error, secret) {
			t.Errorf("%s: want %s with %q, got %+v", c.body, c.want, c.text, got)
		}
	}
}

func TestNoulAndScoreAnswers(t *testing.T) {
	noul := dataset.Question{ID: "q", Type: model.Noul, Labels: []string{"false", "true"}}
	score := dataset.Question{ID: "q", Type: model.Score, Labels: []string{"0", "1", "2"}}
	got := []Reply{
		exchange(t, "", noul, 200, "", `{"answers":{"q":{"noul":0.75}}}`),
		exchange(t, "", score, 200, "", `{"answers":{"q":{"score":1.1,"probabilities":{"0":0.4,"1":0.1,"2":0.5}}}}`),
	}
	want := []Reply{
		{Answers: []string{"true"}, Probabilities: []float64{0.25, 0.75}},
		{Answers: []string{"2"}, Probabilities: []float64{0.4, 0.1, 0.5}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Reply{}, "Outcome", "Status")); diff != "" {
		t.Error(diff)
	}
}

func TestAChatModelAnswersSeveralQuestionsInOneObject(t *testing.T) {
	questions := []dataset.Question{choice, {ID: "spam", Type: model.Noul, Labels: []string{"false", "true"}, Descriptions: []string{"", ""}}}
	for content, want := range map[string]string{
		`{"spam": true, "q": "B"}`:                                    "b true",
		"<think>a</think>```json\n{\"q\":\"a\",\"spam\":\"no\"}\n```": "a false",
		`{"q": "a"}`:                      `the answer to "spam" is not one`,
		`{"q": "a", "q": "b", "spam": 1}`: "not a JSON object",
		"a, true":                         "not a JSON object",
	} {
		e := newEndpoint(t, chatRoute, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, content)
		})
		body := e.Body(model.Value{}, questions, []byte(`"hi"`))
		if x := e.Send(t.Context(), body, questions); !strings.Contains(x.Message+strings.Join(x.Answers, " "), want) {
			t.Errorf("%s: want %q, got %+v", content, want, x.Reply)
		}
		if form := `{\"q\":\"...\",\"spam\":\"...\"}`; !bytes.Contains(body, []byte(form)) {
			t.Errorf("the prompt lacks %s: %s", form, body)
		}
	}
}

func TestBodies(t *testing.T) {
	request, _ := model.ParseValue([]byte(`{"model":"x","head_max_len":404,"questions":{"q":{"criteria":{"z":1,"a":2}}}}`))
	extra, _ := model.ParseValue([]byte(`{"head_max_len":null,"provider":{"order":["p"]},"reasoning":{"effort":"low"}}`))
	passed := `"provider":{"order":["p"]},"reasoning":{"effort":"low"}}`
	for route, want := range map[string]string{
		"": `{"model":"m","questions":{"q":{"criteria":{"z":1,"a":2}}},"state":"hi",` + passed,
		chatRoute: `{"messages":[{"role":"system","content":"Pick.\n\nOptions:\n- a: first\n- b\n\nThe user's message is the input. ` +
			`Reply with the name of exactly one option, and nothing else."},{"role":"user","content":"hi"}],"model":"m",` + passed,
	} {
		e := newEndpoint(t, route, nil)
		e.Extra = extra
		if got := string(e.Body(request, []dataset.Question{choice}, json.RawMessage(`"hi"`))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for address, want := range map[string]string{
		"http://h:1":                        "http://h:1/v1/systemone",
		"http://h/v1/":                      "http://h/v1/systemone",
		"https://h/typesafe?key=x":          "https://h/typesafe/v1/systemone",
		"https://h/api/alpha/decisions":     "https://h/api/alpha/decisions",
		"https://h/api/v1/chat/completions": "https://h/api/v1/chat/completions",
		"https://user:password@h":           "",
		"ftp://h":                           "",
		"http://":                           "",
	} {
		got := ""
		if u, err := Resolve(address); err == nil {
			got = Public(u)
		}
		if got != want {
			t.Errorf("%s became %q, want %q", address, got, want)
		}
	}
}

func TestDescribe(t *testing.T) {
	for _, c := range []struct {
		path, body string
		want       map[string]string
	}{
		{"/v1/models", `{"models":[{"name":"other","x_device":"cuda"},` +
			`{"name":"m","x_family":"laya","x_source":"s","x_revision":"r","x_device":"cpu","x_precision":"bf16"}]}`,
			map[string]string{"family": "laya", "source": "s", "revision": "r", "device": "cpu", "precision": "bf16"}},
		{"/v1/models", `{"models":[{"name":"kev-latest","run":"k","dtype":"fp32"}]}`, map[string]string{"source": "k", "precision": "fp32"}},
		{"/health", `{"device":"cpu","revisions":{"english":"abc"}}`, map[string]string{"device": "cpu", "revision": `{"english":"abc"}`}},
		{"/nothing", "", nil},
	} {
		got := newEndpoint(t, "", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != c.path {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, c.body)
		}).Describe(t.Context())
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", c.body, diff)
		}
	}
}

func TestACompressedReplyCannotFillTheMemory(t *testing.T) {
	for _, entries := range []int{1 << 20, 8 << 20} {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		fmt.Fprintf(packer, `{%s,"x":[%s0]}`, answerB, strings.Repeat("0,", entries))
		packer.Close()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := exchange(t, "", choice, 200, "Content-Encoding: gzip", packed.String())
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; got.Outcome != BadFormat || !strings.Contains(got.Error, "over 4 MiB") || used > 40<<20 {
			t.Errorf("%d entries took %d bytes, and gave %+v", entries, used, got)
		}
	}
}

func TestAnEchoOfTheStateIsForTheTerminalAlone(t *testing.T) {
	for _, c := range []struct {
		route  string
		status int
		reply  string
	}{
		{"", 422, `{"detail":[{"msg":"bad","input":{"state":"Иванова, card 4921"}}]}`},
		{"", 400, `{"detail":"cannot read 'ИВАНОВ...'"}`},
		{"", 400, `cannot read b'\xd0\x98\xd0\xb2'`},
		{"", 200, `<p>card 4921</p>`},
		{"", 200, `{"answers":{"q":{"choice":"card 4921"}}}`},
		{chatRoute, 200, `{"choices":[{"message":{"content":"Иванова wants a"}}]}`},
	} {
		e := newEndpoint(t, c.route, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.reply)
		})
		questions := []dataset.Question{choice}
		x := e.Send(t.Context(), e.Body(model.Value{}, questions, []byte(`"Иванова, card 4921"`)), questions)
		leak := regexp.MustCompile(`(?i)иван|4921|xd0`)
		if leak.MatchString(x.Error) || !leak.MatchString(x.Message) || !strings.Contains(x.Error, "left out") {
			t.Errorf("%s is recorded as %q and shown as %q", c.reply, x.Error, x.Message)
		}
	}
}
