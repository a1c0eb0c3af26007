package target

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/dataset"
	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tiny"
	"gavel/target/endpoint"
)

const asked = `{"team":{"type":"choice","instructions":"Who?","criteria":{"z":"last","a":null,"m":null}},` +
	`"spam":{"type":"noul","instructions":"Spam?"},"mood":{"type":"score","instructions":"","criteria":["low","high"]}}`

func open(t *testing.T, spec string) (*Client, *model.Request) {
	t.Helper()
	targets := testutil.Must(Defaults{Loading: NewLoading()}.Parse([]string{spec}, io.Discard))
	client := testutil.Must(targets[0].Open(t.Context()))
	t.Cleanup(func() { _ = client.Close() })
	body := `{"model":"the caller's","min_confidence":0.5,"state":"hi","questions":` + asked + `}`
	return client, testutil.Must(model.ParseRequest([]byte(body)))
}

func mock(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

const answered = `"answers":{"team":{"choice":"a"},"spam":{"noul":0.25},"mood":{"probabilities":{"0":0.1,"1":0.9}}}`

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
		"": {`{"answers":{"team":{"choice":"a","probabilities":{"z":0.33,"a":0.33,"m":0.33}},` +
			`"spam":{"noul":0.25},"mood":{"probabilities":{"0":0.1,"1":0.9}}}}`,
			`{"state":"hi","questions":` + asked + `,"model":"big"}`, [][]float64{{1. / 3, 1. / 3, 1. / 3}, {0.75, 0.25}, {0.1, 0.9}}},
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
	x := client.Send(t.Context(), client.Encode(request.Value(), questions), questions)
	if diff := cmp.Diff(probabilities(result), x.Distributions(), cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("%s\n%s", x.Message, diff)
	}
}

func TestAURLsCutReachesTheResult(t *testing.T) {
	for said, want := range map[string]model.Usage{
		`"usage":{"truncated":true,"truncated_questions":["spam"],"state_tokens":601,"state_tokens_dropped":298}`: {
			Truncated: []string{"spam"}, StateTokens: 601, StateTokensDropped: 298,
		},
		`"truncated":true`: {Truncated: []string{"team", "spam", "mood"}},
		`"usage":{"windowed_questions":["mood","not asked"]}`: {Windowed: []string{"mood"}},
	} {
		client, request := open(t, mock(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "{%s,%s}", answered, said)
		}))
		if diff := cmp.Diff(want, testutil.Must(client.Decide(t.Context(), request)).Usage); diff != "" {
			t.Errorf("%s:\n%s", said, diff)
		}
	}
}

func TestRelayKeepsTheBytesOfBothSides(t *testing.T) {
	const sent, reply = `{ "state" : "hi" }`, "{ " + answered + " }\n"
	client, request := open(t, mock(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != sent {
			w.Header().Set("Location", r.URL.String())
			http.Error(w, "no "+r.URL.String(), http.StatusTooManyRequests)
			return
		}
		_, _ = io.WriteString(w, reply)
	})+"?key=SECRET")

	x, result := client.Relay(t.Context(), []byte(sent), request)
	if string(x.Raw) != reply || result == nil || result.Answers[0].Choice() != "a" {
		t.Errorf("got %q and %+v", x.Raw, result)
	}
	x, result = client.Relay(t.Context(), []byte("{"), nil)
	const path = "/v1/systemone?key=[hidden]"
	if string(x.Raw) != "no "+path+"\n" || x.Header.Get("Location") != path || x.Status != 429 || result != nil {
		t.Errorf("got %d, %q, %v and %+v", x.Status, x.Raw, x.Header, result)
	}
	_, err := client.Decide(t.Context(), request)
	if failure, ok := errors.AsType[*endpoint.Error](err); !ok || failure.Status != 429 {
		t.Errorf("got %#v", err)
	}
}
