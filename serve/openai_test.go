package serve

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/model"
	"gavel/model/tree"
)

func newPostTo(path, body string, headers ...string) *http.Request {
	request := newPost(body, headers...)
	request.URL.Path = path
	return request
}

// openAIBody returns a small request, with more fields that replace its own.
func openAIBody(fields ...string) string {
	base := []string{`"model": "gpt-6-luna"`, `"input": "hi"`, `"questions": [{"type": "predicate", "instructions": "Late?"}]`}
	return "{" + strings.Join(append(base, fields...), ", ") + "}"
}

const openAIThreeTypes = `"questions": [
	{"type": "choice", "name": "same", "instructions": "Who?", "choices": [{"value": "true", "description": "Text"}, {"value": true}]},
	{"type": "score", "name": "same", "instructions": [{"type": "input_json", "data": {"z": 1, "a": 2}}], "levels": [{"label": "calm"}, {"label": "angry", "description": "Shouts"}]},
	{"type": "predicate", "instructions": [{"type": "input_text", "text": "Late?"}, {"type": "input_text", "text": "Very?"}]}]`

// heard returns the request that reaches the model.
func heard(t *testing.T, path, body string) (request *model.Request) {
	t.Helper()
	s := newServer(t, Config{}, &fake{name: "m", onAnswer: func(r *model.Request) error { request = r; return nil }})
	if response := loadContract(t).send(t, s, newPostTo(path, body)); response.Code != 200 {
		t.Fatal(response.Body)
	}
	return request
}

func TestOpenAIsQuestionsBecomeJevs(t *testing.T) {
	const settings = `"model": "m", "overflow": "truncate", "orders": 2, "temperature": 2, "min_confidence": 0.5`
	request := openAIBody(openAIThreeTypes, settings, `"safety_identifier": "u", "prompt_cache_key": "k", "prompt_cache_options": {"mode": "implicit"}`)
	if err := loadContract(t).validate(t, "#/components/schemas/DecisionsRequest", request); err != nil {
		t.Error(err)
	}
	jevs := body(settings, `"questions": {
		"same": {"type": "choice", "instructions": "Who?", "criteria": {"\"true\"": "Text", "true": null}},
		"same#1": {"type": "score", "instructions": {"z": 1, "a": 2}, "criteria": ["calm", "angry: Shouts"]},
		"#2": {"type": "noul", "instructions": "Late?\nVery?"}}`)
	want := heard(t, "/v1/systemone", jevs)
	for _, body := range []string{request, jevs} {
		if diff := cmp.Diff(want, heard(t, decisionsPath, body)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOpenAIsInputBecomesAState(t *testing.T) {
	const text, data = `{"type": "input_text", "text": "a"}`, `{"type": "input_json", "data": {"z": 1.50, "a": 2}}`
	for input, want := range map[string]string{
		`[{"role": "user", "content": "a"}]`:                                            `"a"`,
		`[{"type": "message", "role": "user", "content": [` + text + `,` + text + `]}]`: `"a\na"`,
		`[{"role": "user", "content": [` + data + `]}]`:                                 `{"z":1.50,"a":2}`,
		`[{"role": "user", "content": [` + text + `,` + data + `]}]`:                    `["a",{"z":1.50,"a":2}]`,
		`[{"role": "system", "content": "a"}]`:                                          `[{"role":"system","content":"a"}]`,

		`[{"role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": "a"}, {"type": "refusal", "refusal": "no"}]},
		  {"type": "function_call", "id": "i", "status": "completed", "call_id": "c", "name": "f", "arguments": "{}"},
		  {"type": "function_call_output", "call_id": "c", "output": [` + text + `]}]`: `[{"role":"assistant","content":"a\nno"},` +
			`{"type":"function_call","call_id":"c","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"c","output":"a"}]`,
	} {
		if got := string(tree.JSON(heard(t, decisionsPath, openAIBody(`"input": `+input)).State)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOpenAIsReply(t *testing.T) {
	usage := model.Usage{InputTokens: 9, StateTokens: 5, StateTokensDropped: 1, StateCached: true}
	s := newServer(t, Config{}, &fake{name: "m", usage: usage})
	response := loadContract(t).send(t, s, newPostTo(decisionsPath, openAIBody(openAIThreeTypes, `"min_confidence": {"noul:2": 0.9}`)))
	reply := decode[model.Value](t, response)
	// The fake's options are 1 to 3, to within rounding.
	got := strings.NewReplacer("0.25000000000000006", "0.25", "0.7499999999999999", "0.75", "0.7500000000000001", "0.75", "0.24999999999999997", "0.25").
		Replace(tree.Text(tree.At(reply, "answers")))
	for _, want := range []string{
		`[{"type":"choice","name":"same","choice":true,"confidence":0.`,
		`"probabilities":[{"value":"true","probability":0.25},{"value":true,"probability":0.75}]`,
		`{"type":"score","name":"same","score":0.75,"confidence":0.`,
		`"probabilities":[{"value":0,"label":"calm","probability":0.25},{"value":1,"label":"angry","probability":0.75}]`,
		`{"type":"predicate","name":null,"probability":0.75,"answer_confidence":0.75,"x_low_confidence":true,`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
	expect(t, response, 200, `"truncated":true`)
	expect(t, response, 200, `"total_tokens":9,"input_tokens_details":{"cached_tokens":4,`)
}

func TestOpenAIsErrors(t *testing.T) {
	c := loadContract(t)
	refused := func(s *Server, body string) (int, openAIError) {
		t.Helper()
		response := c.send(t, s, newPostTo(decisionsPath, body))
		reply := decode[map[string]openAIError](t, response)
		if len(reply) != 1 {
			t.Errorf("got %s", response.Body)
		}
		return response.Code, reply["error"]
	}
	s := newServer(t, Config{}, &fake{name: "m"})
	second := func(rest string) string {
		return `"questions": [{"type": "predicate", "instructions": "?"}, {"instructions": "?", ` + rest + `}]`
	}
	const image = `[{"type": "input_image", "image_url": "data:image/png;base64,AA=="}]`
	for _, want := range []struct{ field, param, message string }{
		{`"input": [{"role": "user", "content": ` + image + `}]`, "input[0].content[0]", "text only"},
		{`"input": [{"type": "function_call_output", "call_id": "c", "output": ` + image + `}]`, "input[0].output[0]", "text only"},
		{second(`"type": "predicate", "instructions": ` + image), "questions[1].instructions[0]", "text only"},
		{`"images": ["a"]`, "images", "text only"},
		{`"input": null`, "input", "is required"},
		{`"input": []`, "input", "no message"},
		{`"input": {"a": 1}`, "input", "a string or an array"},
		{`"input": ["a"]`, "input[0]", "must be an object"},
		{`"input": [{"role": "user", "content": [{"type": "input_text", "text": 1}]}]`, "input[0].content[0].text", "a string"},
		{`"state": "hi"`, "state", "send input"},
		{`"temperature": 0`, "temperature", "never sampled"},
		{`"questions": []`, "questions", "no question"},
		{second(`"type": "noul"`), "questions[1].type", "predicate, choice, score"},
		{second(`"type": "predicate", "instructions": ""`), "questions[1].instructions", "nothing to judge"},
		{second(`"type": "predicate", "name": 1`), "questions[1].name", "a string"},
		{second(`"type": "predicate", "criteria": {}`), "questions[1].criteria", "would not be read"},
		{second(`"type": "choice"`), "questions[1].choices", "is required"},
		{second(`"type": "choice", "choices": ["a"]`), "questions[1].choices[0]", "an object with value"},
		{second(`"type": "choice", "choices": [{"value": 1}]`), "questions[1].choices[0].value", "a string or a boolean"},
		{second(`"type": "choice", "choices": [{"value": "a"}, {"value": "a"}]`), "questions[1].choices", "two options"},
		{second(`"type": "score", "levels": [{"label": "a"}, {"label": ""}]`), "questions[1].levels[1]", "empty"},
	} {
		status, e := refused(s, openAIBody(want.field))
		if status != 400 || e.Type != "invalid_request_error" || e.Param == nil || *e.Param != want.param || !strings.Contains(e.Message, want.message) {
			t.Errorf("%s gave %d %+v", want.field, status, e)
		}
	}

	if status, e := refused(s, openAIBody(`"model": "other"`)); status != 404 || e.Code != "model_not_found" {
		t.Errorf("got %d %+v", status, e)
	}
	if status, e := refused(s, `{"input": "hi", "questions": [`); status != 400 || !strings.Contains(e.Message, "ends too early") {
		t.Errorf("got %d %+v", status, e)
	}
	for _, want := range []struct {
		err    error
		status int
		code   string
	}{
		{&model.TooLongError{}, 400, "context_length_exceeded"}, {overloaded("full"), 503, "system_overloaded"}, {errors.New("broken"), 500, "internal_error"},
	} {
		failing := newServer(t, Config{}, &fake{name: "m", onAnswer: func(*model.Request) error { return want.err }})
		if status, e := refused(failing, openAIBody()); status != want.status || e.Code != want.code {
			t.Errorf("%v gave %d %+v", want.err, status, e)
		}
	}
}

func TestJevsShapeKeepsItsErrorsAndAnUnreadBodyGetsBoth(t *testing.T) {
	c, s := loadContract(t), newServer(t, Config{APIKey: "secret"}, &fake{name: "m"})
	for _, body := range []string{body(`"model": "other"`), body(`"questions": {}`), `{"state": "hi"}`} {
		got, want := c.send(t, s, newPostTo(decisionsPath, body, "Authorization: Bearer secret")), post(s, body, "Authorization: Bearer secret")
		if got.Code != want.Code || got.Body.String() != want.Body.String() {
			t.Errorf("got %d %s, want %d %s", got.Code, got.Body, want.Code, want.Body)
		}
	}
	response := c.send(t, s, newPostTo(decisionsPath, openAIBody(), "Authorization: Bearer guess"))
	expect(t, response, 401, `"error_type":"authentication_error"`)
	expect(t, response, 401, `"code":"invalid_api_key"`)
}

func TestModelsAreListedForBothClients(t *testing.T) {
	list := func(config Config, agent string) *httptest.ResponseRecorder {
		request := httptest.NewRequest(http.MethodGet, modelsPath, nil)
		request.Header.Set("User-Agent", agent)
		return send(newServer(t, config, &fake{name: "m"}), request)
	}
	expect(t, list(Config{}, "curl"), 200, `"data":[{"id":"m","object":"model","created":`)
	expect(t, list(Config{}, "curl"), 200, `"models":[{"name":"m",`)
	expect(t, list(Config{StrictJev: true}, "AsyncOpenAI/Python 3"), 200, `"data":[{"id":"m",`)
	expect(t, list(Config{APIKey: "secret"}, "OpenAI/JS 6"), 401, `{"error":{"message":"this server needs an API key`)
	if strict := decode[map[string]any](t, list(Config{StrictJev: true}, "curl")); len(strict) != 1 {
		t.Errorf("got %v", strict)
	}
}
