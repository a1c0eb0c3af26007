package target

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/model"
)

// No request is sent.
func TestTheDialectFollowsTheOptionTheHostOrTheModel(t *testing.T) {
	for spec, want := range map[string]string{
		"https://api.openai.com/v1":                             "openai /v1/decisions gpt-6-luna",
		"https://h/inference,dialect=openai,model=m":            "openai /inference/v1/decisions m",
		"https://h/v1/decisions,model=gpt-6-luna":               "openai /v1/decisions gpt-6-luna",
		"https://h/v1/decisions,model=gpt-6-luna,dialect=jev":   "jev /v1/decisions gpt-6-luna",
		"https://h/v1/decisions":                                "jev /v1/decisions jev-latest",
		"https://h/api/alpha/decisions,model=openai/gpt-6-luna": "jev /api/alpha/decisions openai/gpt-6-luna",
		"https://api.openai.com/v1/chat/completions,model=m":    "jev /v1/chat/completions m",
		"https://h,dialect=sglang":                              `there is no dialect "sglang"`,
		"laya,dialect=openai":                                   "dialect applies to the URL",
		`https://h,dialect=openai,extra={"input":"x"}`:          `extra sets "input"`,
	} {
		targets, err := Defaults{Loading: NewLoading()}.Parse([]string{spec}, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if e, err := targets[0].Endpoint(); err != nil {
			got = err.Error()
		} else {
			got = map[bool]string{true: "openai", false: "jev"}[e.OpenAI] + " " + e.URL.Path + " " + e.Model
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %q, want %q", spec, got, want)
		}
	}
}

func TestOpenAIsShape(t *testing.T) {
	const good = `{"model":"m","usage":{"input_tokens":9},"answers":[
		{"type":"choice","name":"team","choice":"a",
		"probabilities":[{"value":"a","probability":0.5},{"value":"z","probability":0.3},{"value":"m","probability":0.2}]},
		{"type":"predicate","name":null,"probability":0.25},
		{"type":"score","score":0.9,"probabilities":[{"value":0,"label":"low","probability":0.1},{"value":1,"label":"high","probability":0.9}]}]}`
	const wantSent = `{"input":[{"role":"user","content":[{"type":"input_json","data":{"z":"secret","a":1}}]}],"questions":[` +
		`{"type":"choice","name":"team","instructions":"Who?","choices":[{"value":"z","description":"last"},{"value":"a"},{"value":"m"}]},` +
		`{"type":"predicate","name":"spam","instructions":"Spam?\ntrue: an advert"},` +
		`{"type":"score","name":"mood","instructions":"","levels":[{"label":"low"},{"label":"high"}]}],"model":"gpt-6-luna"}`
	replies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != wantSent || r.URL.Path != "/v1/decisions" {
			t.Errorf("%s got %s", r.URL.Path, body)
		}
		_, _ = io.WriteString(w, <-replies)
	}))
	defer server.Close()
	client, request := open(t, server.URL+",dialect=openai")
	request.State, _ = model.ParseValue([]byte(`{"z":"secret","a":1}`))
	request.Questions[1].Options[1].Description = model.Text("an advert")

	replies <- good
	result, err := client.Decide(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	want := [][]float64{{0.3, 0.5, 0.2}, {0.75, 0.25}, {0.1, 0.9}}
	if diff := cmp.Diff(want, probabilities(result), cmpopts.EquateApprox(0, 1e-12)); diff != "" || result.Usage.InputTokens != 9 {
		t.Errorf("%+v\n%s", result.Usage, diff)
	}

	for reply, want := range map[string]string{
		strings.Replace(good, "predicate", "refusal", 1): `declined to answer "spam"`,
		strings.Replace(good, `"team"`, `"mood"`, 1):     "has another name",
		strings.Replace(good, "0.3", "0.9", 1):           "do not sum to 1",
		`{"answers":[]}`:                                 "0 answers to 3 questions",
		`{"answers":{}}`:                                 "dialect=jev",
		`{"error":{"message":"no credit"}}`:              "no credit",
		`{"error":{"message":"bad: secret"}}`:            "its text is left out",
	} {
		replies <- reply
		if _, err := client.Decide(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
