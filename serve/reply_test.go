package serve

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gavel/model"
)

const threeTypes = `"questions": {
	"z<b>": {"type": "choice", "criteria": {"y\"": null, "a": "First"}},
	"mood": {"type": "score", "criteria": ["calm", {"b": 1.50, "a": []}]},
	"late": {"type": "noul", "instructions": "Late?"}}`

var longFraction = regexp.MustCompile(`0\.\d{10,}`)

// rounded hides the last bits of the fractions in a reply.
func rounded(reply string) string {
	return longFraction.ReplaceAllStringFunc(reply, func(number string) string {
		x, _ := strconv.ParseFloat(number, 64)
		return fmt.Sprintf("%.9g", x)
	})
}

// The clock in a synctest bubble moves only in a sleep, so the times are exact.
func TestReplyIsJevsWithTiming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, Config{}, &fake{
			name: "laya", usage: model.Usage{InputTokens: 30, StateTokens: 2},
			onAnswer: func(*model.Request) error { time.Sleep(1500 * time.Microsecond); return nil },
			onRun:    func() { time.Sleep(10 * time.Millisecond) },
		})
		response := post(s, body(`"model": "jev-latest"`, threeTypes))

		const want = `{"model":"laya","answers":{` +
			`"z<b>":{"type":"choice","choice":"a","confidence":0.5,"probabilities":{"y\"":0.25,"a":0.75},"answer_confidence":0.75,"x_jev_confidence":0.5},` +
			`"mood":{"type":"score","score":0.75,"confidence":0.5,"legend":{"0":"calm","1":{"b":1.50,"a":[]}},"probabilities":{"0":0.25,"1":0.75},"answer_confidence":0.75,"x_jev_confidence":0.5},` +
			`"late":{"type":"noul","noul":0.75,"answer_confidence":0.75}},` +
			`"usage":{"input_tokens":30,"output_tokens":0,"state_tokens":2,"state_tokens_used":2,"state_tokens_dropped":0,"truncated":false,"truncated_questions":[]},` +
			`"x_timing":{"queue_ms":0.000,"tokenize_ms":1.500,"inference_ms":30.000,"total_ms":31.500}}` + "\n"
		if got := rounded(response.Body.String()); response.Code != http.StatusOK || got != want {
			t.Errorf("got %d\n%swant\n%s", response.Code, got, want)
		}
		for name, want := range map[string]string{
			"Server-Timing":          "queue;dur=0.000, tokenize;dur=1.500, inference;dur=30.000, total;dur=31.500",
			"Content-Type":           "application/json",
			"X-Content-Type-Options": "nosniff",
		} {
			if got := response.Header().Get(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
	})
}

func TestUsageSaysWhatWasDone(t *testing.T) {
	for want, usage := range map[string]model.Usage{
		`_used":6,"state_tokens_dropped":4,"truncated":true,"truncated_questions":["q"]}`:           {StateTokens: 10, StateTokensDropped: 4, Truncated: []string{"q"}},
		`"truncated":true,"truncated_questions":["q"]}`:                                             {Truncated: []string{"q"}},
		`"truncated":false,"truncated_questions":[],"widened_questions":["q"],"state_cached":true}`: {Widened: []string{"q"}, StateCached: true},
		`"windowed_questions":["q"],"narrowed_questions":["r"],"rows":7}`:                           {Windowed: []string{"q"}, Narrowed: []string{"r"}, Rows: 7},
	} {
		expect(t, post(newServer(t, Config{}, &fake{name: "m", usage: usage}), body()), http.StatusOK, want)
	}
}

func TestTruncatedIsAtTheTopWheneverInputMayBeCut(t *testing.T) {
	cut, whole := &fake{name: "m", usage: model.Usage{Truncated: []string{"q"}}}, &fake{name: "m"}
	expect(t, post(newServer(t, Config{}, cut), body(`"overflow": "truncate"`)), http.StatusOK, `},"truncated":true,"x_timing"`)
	expect(t, post(newServer(t, Config{Overflow: "truncate"}, whole), body()), http.StatusOK, `},"truncated":false,"x_timing"`)
	expect(t, post(newServer(t, Config{}, whole), body()), http.StatusOK, `[]},"x_timing"`)
}

func TestLevelsThatAreNotTextBecomeTextInTheLegend(t *testing.T) {
	response := post(newServer(t, Config{}, &fake{name: "m"}), body(`"questions": {"q": {"type": "score", "criteria": [1, 2.50, true, [3]]}}`))
	expect(t, response, http.StatusOK, `"legend":{"0":"1","1":"2.50","2":"true","3":[3]}`)
}

func TestStrictJevSendsNoOtherField(t *testing.T) {
	s := newServer(t, Config{StrictJev: true}, &fake{name: "m", usage: model.Usage{InputTokens: 3, Rows: 3}})
	const want = `{"model":"m","answers":{` +
		`"z<b>":{"type":"choice","choice":"a","confidence":0.5,"probabilities":{"y\"":0.25,"a":0.75}},` +
		`"mood":{"type":"score","score":0.75,"confidence":0.5,"legend":{"0":"calm","1":{"b":1.50,"a":[]}},"probabilities":{"0":0.25,"1":0.75}},` +
		`"late":{"type":"noul","noul":0.75}},"usage":{"input_tokens":3,"output_tokens":0}}` + "\n"
	if got := rounded(post(s, body(threeTypes, `"orders": 2`, `"overflow": "truncate"`)).Body.String()); got != want {
		t.Errorf("got %swant %s", got, want)
	}
	for _, response := range []*httptest.ResponseRecorder{get(s, "/v1/models"), postBatch(s, batchOf(`"a"`))} {
		if expect(t, response, http.StatusOK, `"m"`); strings.Contains(response.Body.String(), `"x_`) {
			t.Errorf("got %s", response.Body)
		}
	}
	expect(t, post(s, body(`"min_confidence": 0.9`)), http.StatusUnprocessableEntity, "--strict-jev")
}

func TestMinConfidenceGatesOnTheTopProbability(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m"})
	for threshold, want := range map[string]string{
		`0.7`:                           `,"x_abstention":"passed","x_abstention_threshold":0.7}`,
		`0.8`:                           `,"x_low_confidence":true,"x_abstention":"abstained","x_abstention_threshold":0.8}`,
		`{"noul:2": 0.6, "default": 1}`: `,"x_abstention":"passed","x_abstention_threshold":0.6}`,
	} {
		expect(t, post(s, body(`"min_confidence": `+threshold)), http.StatusOK, want)
	}
}

func TestOrdersAreReported(t *testing.T) {
	expect(t, post(newServer(t, Config{}, &fake{name: "m"}), body(`"orders": 4`)), http.StatusOK, `"x_orders":4,"x_orders_agreed":2}`)
}

func TestLatencyFieldIsTheInferenceTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		response := post(newServer(t, Config{LatencyField: true}, &fake{name: "m", onRun: func() { time.Sleep(time.Second) }}), body())
		expect(t, response, http.StatusOK, `"latency_ms":1000.000,`)
		if got := response.Header().Get("X-Inference-Time-Ms"); got != "1000.000" {
			t.Errorf("the header is %q", got)
		}
	})
}

func BenchmarkRequestOverhead(b *testing.B) {
	log := slog.New(slog.NewTextHandler(io.Discard, nil))
	s, request := newServer(b, Config{Log: log}, &fake{name: "m"}), body(threeTypes)
	for b.Loop() {
		post(s, request)
	}
}

func TestEveryAnswerHasItsTopProbabilityUnlessStrict(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m"})
	answers := decode[struct{ Answers map[string]map[string]any }](t, post(s, body(threeTypes))).Answers
	for id, answer := range answers {
		if got, _ := answer["answer_confidence"].(float64); math.Abs(got-0.75) > 1e-12 {
			t.Errorf("%s has the answer_confidence %v", id, got)
		}
	}
	// Laya's is the probability of the answer given, so a noul that says no has 1 - noul.
	no := body(`"questions": {"q": {"type": "noul", "instructions": "Late?", "option_order": [1, 0]}}`)
	if got := rounded(post(s, no).Body.String()); !strings.Contains(got, `"noul":0.25,"answer_confidence":0.75}`) {
		t.Errorf("got %s", got)
	}

	strict := post(newServer(t, Config{StrictJev: true}, &fake{name: "m"}), body(threeTypes))
	if len(answers) != 3 || strings.Contains(strict.Body.String(), "answer_confidence") {
		t.Errorf("got %d answers, and under --strict-jev %s", len(answers), strict.Body)
	}
}

func TestMinConfidenceGetsItsVerdictUnderLayasNamesToo(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m"})
	expect(t, post(s, body(`"min_confidence": 0.9`)), 200,
		`,"low_confidence":true,"abstention":"abstained","abstention_threshold":0.9,`)
	expect(t, post(s, body(`"min_confidence": 0.5`)), 200, `,"abstention":"passed","abstention_threshold":0.5,`)
}
