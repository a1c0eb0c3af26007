package target

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tiny"
	"gavel/model/tree"
)

const asked = `{"team":{"type":"choice","instructions":"Who?","criteria":{"z":"last","a":null,"m":null}},` +
	`"spam":{"type":"noul","instructions":"Spam?"},"mood":{"type":"score","instructions":"","criteria":["low","high"]}}`

func open(t *testing.T, spec string) (*Client, *model.Request) {
	t.Helper()
	targets, err := Defaults{Loading: NewLoading()}.Parse([]string{spec}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	client, err := targets[0].Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	request, err := model.ParseRequest([]byte(`{"model":"the caller's","min_confidence":0.5,"state":"hi","questions":` + asked + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return client, request
}

func probabilities(result *model.Result) (all [][]float64) {
	for _, a := range result.Answers {
		all = append(all, a.Probabilities)
	}
	return all
}

func TestAURLGetsTheStateAndTheQuestionsAlone(t *testing.T) {
	t.Setenv("ITS_KEY", "its-own")
	for route, c := range map[string]struct {
		reply, sent string
		want        [][]float64
	}{
		"": {`{"answers":{"team":{"choice":"a","probabilities":{"z":0.33,"a":0.33,"m":0.33}},"spam":{"noul":0.25},"mood":{"probabilities":{"0":0.1,"1":0.9}}}}`,
			`{"questions":` + asked + `,"state":"hi","model":"big"}`, [][]float64{{1. / 3, 1. / 3, 1. / 3}, {0.75, 0.25}, {0.1, 0.9}}},
		"/chat/completions": {`{"choices":[{"message":{"content":"{\"team\":\"a\",\"spam\":false,\"mood\":1}"}}]}`,
			`{"role":"user","content":"hi"}],"model":"big"}`, [][]float64{{0, 1, 0}, {1, 0}, {0, 1}}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); !strings.HasSuffix(string(body), c.sent) || r.Header.Get("Authorization") != "Bearer its-own" {
				t.Errorf("got %s with %v", body, r.Header)
			}
			_, _ = io.WriteString(w, c.reply)
		}))
		defer server.Close()
		client, request := open(t, server.URL+route+",model=big,key-env=ITS_KEY")
		result, err := client.Decide(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, probabilities(result), cmpopts.EquateApprox(0, 1e-12)); diff != "" || result.Answers[0].Choice() != "a" {
			t.Errorf("%s chose %s:\n%s", route, result.Answers[0].Choice(), diff)
		}
	}
}

func TestALocalModelAnswersAlikeBothWays(t *testing.T) {
	client, request := open(t, tiny.Dir("laya-english")+",device=cpu,precision=fp32,cache-dir=off")
	result, err := client.Decide(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	questions := dataset.QuestionsOf(request)
	x := client.Send(t.Context(), client.Body(tree.Of("questions", inJevShape(request.Questions)), questions, []byte(`"hi"`)), questions)
	if diff := cmp.Diff(probabilities(result), x.Distributions(), cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("%s\n%s", x.Message, diff)
	}
}
