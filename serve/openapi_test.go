package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"gavel/model"
	"gavel/model/family/alias"
)

// contract is the OpenAPI document, as a check on requests and replies.
type contract struct {
	compiler *jsonschema.Compiler
	// seen has the statuses that send has checked.
	seen map[string]bool

	Paths map[string]map[string]struct {
		RequestBody struct {
			Content map[string]struct {
				Example json.RawMessage
				Schema  struct {
					Ref string `json:"$ref"`
				}
			}
		}
		Responses map[string]documentedResponse
	}
	Components struct {
		Responses map[string]documentedResponse
		Schemas   map[string]struct{ Properties map[string]any }
	}
}

type documentedResponse struct {
	Ref     string `json:"$ref"`
	Headers map[string]any
	Content map[string]struct {
		Schema struct {
			Ref string `json:"$ref"`
		}
	}
}

func loadContract(t testing.TB) *contract {
	c := &contract{compiler: jsonschema.NewCompiler(), seen: map[string]bool{}}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(openAPI))
	if err = errors.Join(err, c.compiler.AddResource("urn:gavel", document), json.Unmarshal(openAPI, c)); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *contract) validate(t *testing.T, ref, text string) error {
	t.Helper()
	schema, err := c.compiler.Compile("urn:gavel" + ref)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// send fails the test unless the document allows the reply's status, headers and body.
func (c *contract) send(t *testing.T, s *Server, request *http.Request) *httptest.ResponseRecorder {
	t.Helper()
	response := send(s, request)
	status := strconv.Itoa(response.Code)
	c.seen[status] = true
	want := c.Paths[request.URL.Path][strings.ToLower(request.Method)].Responses[status]
	if name, shared := strings.CutPrefix(want.Ref, "#/components/responses/"); shared {
		want = c.Components.Responses[name]
	}
	mediaType, _, _ := strings.Cut(response.Header().Get("Content-Type"), ";")
	content, documented := want.Content[mediaType]
	if !documented {
		t.Fatalf("%s is not documented to give a %s as %s", request.URL.Path, status, mediaType)
	}
	for name := range want.Headers {
		if err := c.validate(t, "#/components/headers/"+name+"/schema", strconv.Quote(response.Header().Get(name))); err != nil || response.Header().Get(name) == "" {
			t.Errorf("the header %s of a %s: %v", name, status, err)
		}
	}
	if content.Schema.Ref != "" {
		if err := c.validate(t, content.Schema.Ref, response.Body.String()); err != nil {
			t.Errorf("%s%v", response.Body, err)
		}
	}
	return response
}

func TestOpenAPIHasEveryRouteAndEveryFieldOfAReply(t *testing.T) {
	c, ids := loadContract(t), []string{"q"}
	usage := model.Usage{Rows: 1, StateTokens: 2, StateTokensDropped: 1, Truncated: ids, Widened: ids, Windowed: ids, Narrowed: ids, StateCached: true}
	alias.Register("routed", alias.Names{Router: &alias.Router{
		Name: "any", Members: []string{"one"}, Pick: func(*model.Request) (int, string) { return 0, "english" },
	}})
	s := newServer(t, Config{LatencyField: true}, &fake{name: "one", family: "routed", usage: usage})
	var served, documented []string
	for _, route := range s.routes.Routes() {
		if route.Method != http.MethodHead && route.Path != "/playground/*" {
			served = append(served, route.Method+" "+route.Path)
		}
	}
	var replies strings.Builder
	for path, operations := range c.Paths {
		for method, operation := range operations {
			method = strings.ToUpper(method)
			documented = append(documented, method+" "+path)
			content := operation.RequestBody.Content["application/json"]
			if content.Example != nil {
				if err := c.validate(t, content.Schema.Ref, string(content.Example)); err != nil {
					t.Error(err)
				}
			}
			request := newPostTo(path, string(content.Example), mcpHeaders...)
			request.Method = method
			response := c.send(t, s, request)
			expect(t, response, 200, "")
			if path != "/openapi.json" {
				replies.Write(response.Body.Bytes())
			}
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(documented))); diff != "" {
		t.Error(diff)
	}
	expect(t, get(s, "/openapi.json"), 200, string(openAPI))

	replies.Write(c.send(t, s, newPost(body(threeTypes, `"model": "any"`, `"orders": 2`, `"min_confidence": 1`))).Body.Bytes())
	calibrated := withThresholds(&fake{name: "m"}, false, map[string]float64{"sure": 0.5})
	for _, decide := range []decideFunc{picksFirst, failsWith(errors.New("down"))} {
		cascade := newServer(t, fallsBackTo(decide, 1), calibrated)
		replies.Write(c.send(t, cascade, newPost(body(threeTypes))).Body.Bytes())
	}
	for name, schema := range c.Components.Schemas {
		isSent := !strings.HasSuffix(name, "Request") && !strings.HasSuffix(name, "Question") && !strings.HasSuffix(name, "Error")
		for field := range schema.Properties {
			if isSent && !strings.Contains(replies.String(), `"`+field+`":`) {
				t.Errorf("no reply has %s.%s", name, field)
			}
		}
	}
}

func TestOpenAPIHasEveryRefusal(t *testing.T) {
	c := loadContract(t)
	s := newServer(t, Config{Limits: Limits{BodyBytes: 200}}, &fake{name: "m"})
	for _, request := range []*http.Request{
		newPost(body()), newPost("{"), newPost(body(`"model": "?"`)), newPost("\xff"), newPost(padded(201)), newPost("", "Content-Encoding: br"),
		httptest.NewRequest(http.MethodPost, "/v1/systemone", io.NopCloser(iotest.ErrReader(os.ErrDeadlineExceeded))),
	} {
		c.send(t, s, request)
	}
	for _, err := range []error{context.DeadlineExceeded, overloaded("the queue is full"), &model.TooLongError{}} {
		c.send(t, newServer(t, Config{}, &fake{name: "m", onAnswer: func(*model.Request) error { return err }}), newPost(body()))
	}
	head := withThresholds(&fake{name: "m"}, true, map[string]float64{"sure": 0.5})
	c.send(t, newServer(t, fallsBackTo(failsWith(errors.New("down")), 0), head), newPost(body()))
	synctest.Test(t, func(t *testing.T) {
		c.send(t, newServer(t, fallsBackTo(neverAnswers, 0), head), newPost(body()))
	})
	for _, header := range []string{"", "Authorization: Bearer guess", "Authorization: Bearer secret"} {
		c.send(t, newServer(t, Config{APIKey: "secret"}), newPost(body(), header))
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(c.Paths["/v1/systemone"]["post"].Responses)), slices.Sorted(maps.Keys(c.seen))); diff != "" {
		t.Error(diff)
	}
}

func TestOpenAPIAcceptsWhatTheServerAccepts(t *testing.T) {
	c, s := loadContract(t), newServer(t, Config{}, &fake{name: "m"})
	question := func(kind, rest string) string {
		return `"questions": {"q": {"type": "` + kind + `", "instructions": "?", ` + rest + `}}`
	}
	numbers := func(count int) string {
		items := make([]string, count)
		for i := range items {
			items[i] = strconv.Itoa(i)
		}
		return `"criteria": [` + strings.Join(items, ",") + "]"
	}
	for accepted, fields := range map[bool][]string{
		true: {
			threeTypes, `"unknown": 1`, `"state": [1]`, `"overflow": "truncate"`, `"orders": 16`, `"max_len": 8192`, `"head_max_len": 1`,
			`"min_confidence": {"default": 1}`, question("choice", numbers(255)), question("score", numbers(10)), question("noul", `"criteria": null`),
			question("noul", `"labels": {"true": "a", "false": "b"}, "option_order": [1, 0]`),
		},
		false: {
			`"questions": {}`, `"model": 1`, `"overflow": "cut"`, `"orders": 17`, `"orders": 0`, `"max_len": 8193`, `"head_max_len": 0`, `"min_confidence": 1.5`,
			question("choice", numbers(256)), question("choice", numbers(0)), question("score", numbers(11)), question("score", `"criteria": [null]`),
			question("box", `"criteria": null`), question("noul", `"labels": {"true": "a"}`), question("noul", `"option_order": "x"`),
		},
	} {
		for _, field := range fields {
			err, response := c.validate(t, "#/components/schemas/Request", body(field)), c.send(t, s, newPost(body(field)))
			if (err == nil) != accepted || (response.Code == 200) != accepted {
				t.Errorf("%.80s: the server says %d, and the document %v", field, response.Code, err)
			}
		}
	}
}
