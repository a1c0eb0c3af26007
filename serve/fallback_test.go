package serve

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gavel/internal/testutil"
	"gavel/model"
)

// sureAndUnsure gets top probabilities of 3/4 and 9/13 from a fake.
const sureAndUnsure = `"questions": {"sure": {"type": "choice", "criteria": ["a", "b"]}, "unsure": {"type": "choice", "criteria": ["a", "b", "c"]}}`

// picksFirst is a fallback that gives the first option a probability of 0.9.
func picksFirst(_ context.Context, request *model.Request) (*model.Result, error) {
	result := &model.Result{}
	for _, q := range request.Questions {
		p := make([]float64, len(q.Options))
		p[0], p[1] = 0.9, 0.1
		result.Answers = append(result.Answers, model.Answer{ID: q.ID, Probabilities: p})
	}
	return result, nil
}

type markedAnswer struct {
	Choice     string
	By         string  `json:"x_answered_by"`
	Error      string  `json:"x_fallback_error"`
	Abstention string  `json:"x_abstention"`
	Threshold  float64 `json:"x_abstention_threshold"`
}

type markedReply struct{ Answers map[string]markedAnswer }

func expectAnswers(t *testing.T, s *Server, request string, sure, unsure markedAnswer) {
	t.Helper()
	if got := decode[markedReply](t, post(s, request)).Answers; got["sure"] != sure || got["unsure"] != unsure {
		t.Errorf("got %+v, want %+v and %+v", got, sure, unsure)
	}
}

func TestOnlyUnsureQuestionsGoToTheFallbackAndBothPartsAreTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked []*model.Request
		local := &fake{name: "m", onRun: func() { time.Sleep(10 * time.Millisecond) }}
		s := newServer(t, Config{Fallback: &Fallback{Name: "big", Below: 0.7, Decide: func(ctx context.Context, r *model.Request) (*model.Result, error) {
			asked = append(asked, r)
			time.Sleep(300 * time.Millisecond)
			return picksFirst(ctx, r)
		}}}, local)

		if response := post(s, body()); strings.Contains(response.Body.String(), "fallback") || len(asked) > 0 {
			t.Errorf("a sure answer came as %s", response.Body)
		}
		expectAnswers(t, s, body(sureAndUnsure, `"max_len": 99`), markedAnswer{Choice: "b"}, markedAnswer{Choice: "a", By: "big"})
		if len(asked) != 1 || len(asked[0].Questions) != 1 || asked[0].Questions[0].ID != "unsure" || asked[0].State.Text != "hi" || asked[0].MaxLen != 0 {
			t.Errorf("the fallback was asked %+v", asked)
		}
		response := post(s, body(sureAndUnsure))
		expect(t, response, 200, `"tokenize_ms":0.000,"inference_ms":20.000,"fallback_ms":300.000,"total_ms":320.000`)
		if header := response.Header(); !strings.Contains(header.Get("Server-Timing"), "fallback;dur=300.000") || header.Get(fallbackHeader) != "answered=1" {
			t.Errorf("the headers are %v", header)
		}
		expect(t, get(s, "/metrics"), 200, `gavel_fallback_questions_total{model="m",outcome="answered"} 2`)
		expect(t, get(s, "/metrics"), 200, `gavel_stage_seconds_sum{model="m",stage="fallback"} 0.6`)
	})
}

func TestAFallbackThatFailsLeavesTheLocalAnswerMarked(t *testing.T) {
	for cause, decide := range map[string]decideFunc{
		"HTTP 500: down":      failsWith(errors.New("HTTP 500:\ndown")),
		"no answer within 5s": neverAnswers,
		"its answers do not fit the questions": func(context.Context, *model.Request) (*model.Result, error) {
			return &model.Result{}, nil
		},
		"the call hit a bug": func(context.Context, *model.Request) (*model.Result, error) { panic("secret") },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t, Config{Fallback: &Fallback{Name: "big", Below: 0.7, Decide: decide}}, &fake{name: "m"})
			expectAnswers(t, s, body(sureAndUnsure), markedAnswer{Choice: "b"}, markedAnswer{Choice: "c", Error: cause})
		})
	}
}

func TestTheFallbacksCallsInFlightAreLimitedAndAStrictReplyIsMarkedInItsHeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		s := newServer(t, Config{StrictJev: true, Fallback: &Fallback{
			Name: "big", Below: 1, InFlight: 2, Timeout: 2500 * time.Millisecond,
			Decide: func(ctx context.Context, r *model.Request) (*model.Result, error) {
				if calls.Add(1) > 2 {
					t.Error("a third call is in flight")
				}
				defer calls.Add(-1)
				time.Sleep(time.Second)
				if err := ctx.Err(); err != nil {
					return nil, err
				}
				return picksFirst(ctx, r)
			},
		}}, &fake{name: "m"})
		response := postBatch(s, batchOf("1, 2, 3, 4, 5, 6, 7"))
		if got := response.Header().Get(fallbackHeader); got != "answered=4, timeout=2, busy=1" || strings.Contains(response.Body.String(), "x_") {
			t.Errorf("got %q with %s", got, response.Body)
		}
	})
}

func TestACallerWhoHangsUpIsNoTimeoutOfTheFallback(t *testing.T) {
	s := newServer(t, Config{Fallback: &Fallback{Name: "big", Below: 1, Decide: neverAnswers}}, &fake{name: "m"})
	ctx, hangUp := context.WithCancel(t.Context())
	failure := s.callFallback(ctx, func() error {
		hangUp()
		return ctx.Err()
	})
	if outcomeOf(failure) != fallbackCanceled {
		t.Errorf("got %+v", failure)
	}
}

// fitted is a fake that was trained on, or calibrated for, some questions.
type fitted struct {
	*fake
	fit *model.Fit
}

// withThresholds fits m to those questions of sureAndUnsure that have a threshold.
func withThresholds(m *fake, closed bool, thresholds map[string]float64) fitted {
	fit := &model.Fit{Closed: closed}
	for _, q := range testutil.Must(model.ParseRequest([]byte(body(sureAndUnsure)))).Questions {
		threshold, found := thresholds[q.ID]
		if !found {
			continue
		}
		entry := model.FittedQuestion{ID: "fitted " + q.ID, Digest: q.Digest(), Threshold: threshold}
		fit.Questions = append(fit.Questions, entry)
		if closed {
			fit.Trained = append(fit.Trained, q)
		}
	}
	return fitted{m, fit}
}

func (m fitted) Info() model.Info {
	info := m.fake.Info()
	info.Fit = m.fit
	return info
}

func (m fitted) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	for _, q := range request.Questions {
		if _, found := m.fit.Find(q); !found && m.fit.Closed {
			return nil, m.fit.Unknown(q)
		}
	}
	return m.fake.Answer(ctx, request, run)
}

func fallsBackTo(decide decideFunc, below float64) Config {
	return Config{Fallback: &Fallback{Name: "big", Below: below, Decide: decide}}
}

func neverAnswers(ctx context.Context, _ *model.Request) (*model.Result, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func failsWith(err error) decideFunc {
	return func(context.Context, *model.Request) (*model.Result, error) { return nil, err }
}

func TestEachQuestionGoesByItsOwnThreshold(t *testing.T) {
	m := withThresholds(&fake{name: "m"}, false, map[string]float64{"sure": 0.8, "unsure": 0.6})
	s := newServer(t, Config{}, m)
	passed := markedAnswer{Choice: "c", Abstention: "passed", Threshold: 0.6}
	expectAnswers(t, s, body(sureAndUnsure), markedAnswer{Choice: "b", Abstention: "abstained", Threshold: 0.8}, passed)
	expectAnswers(t, s, body(sureAndUnsure, `"min_confidence": 0.7`),
		markedAnswer{Choice: "b", Abstention: "passed", Threshold: 0.7},
		markedAnswer{Choice: "c", Abstention: "abstained", Threshold: 0.7})

	config := fallsBackTo(picksFirst, 0.7)
	expectAnswers(t, newServer(t, config, m), body(sureAndUnsure), markedAnswer{Choice: "a", By: "big"}, passed)
	m = withThresholds(&fake{name: "m"}, false, map[string]float64{"sure": 0.5})
	expectAnswers(t, newServer(t, config, m), body(sureAndUnsure),
		markedAnswer{Choice: "b", Abstention: "passed", Threshold: 0.5}, markedAnswer{Choice: "a", By: "big"})
}

func TestAThresholdOfOneTrustsNoAnswer(t *testing.T) {
	reply := Reply{fitted: map[string]model.FittedQuestion{"q": {Threshold: model.NoThreshold}}}
	if !reply.Abstains(model.Answer{ID: "q", Probabilities: []float64{0, 1}}) {
		t.Error("a certain answer was trusted")
	}
}

func TestMetricsCountAFittedQuestionsAnswersUnderItsOwnName(t *testing.T) {
	m := withThresholds(&fake{name: "m"}, false, map[string]float64{"sure": 0.5, "unsure": 0.9})
	s := newServer(t, fallsBackTo(picksFirst, 0), m)
	post(s, strings.ReplaceAll(body(sureAndUnsure), `sure"`, `PRIVATE"`))
	post(s, body(`"questions": {"sure": {"type": "choice", "criteria": ["PRIVATE", "b"]}}`))
	page := get(s, "/metrics")
	for _, line := range []string{
		`gavel_answers_total{model="m",option="b",question="fitted sure"} 1`,
		`gavel_answers_total{model="m",option="a",question="fitted unsure"} 1`,
		`gavel_unsure_answers_total{model="m",question="fitted sure"} 0`,
		`gavel_unsure_answers_total{model="m",question="fitted unsure"} 1`,
		`gavel_no_threshold_questions_total{model="m"} 1`,
	} {
		expect(t, page, 200, line)
	}
	if strings.Contains(page.Body.String(), "PRIVATE") {
		t.Error("a caller's text became a label")
	}
}

func TestAQuestionThatTheModelDoesNotKnowGoesToTheFallback(t *testing.T) {
	head := withThresholds(&fake{name: "m"}, true, map[string]float64{"unsure": 0.6})
	alone := newServer(t, Config{}, head)
	expect(t, post(alone, body(sureAndUnsure)), 400, `only \"fitted unsure\"`)
	expect(t, get(alone, "/v1/models"), 200, `"x_questions":{"unsure":{"type":"choice"`)

	s := newServer(t, fallsBackTo(picksFirst, 0), head)
	expectAnswers(t, s, body(sureAndUnsure),
		markedAnswer{Choice: "a", By: "big"}, markedAnswer{Choice: "c", Abstention: "passed", Threshold: 0.6})
	expect(t, post(s, body()), 200, `"x_answered_by":"big"`)

	// With no answer of the model's to stand in, the request fails, and says whether to try again.
	for remote, want := range map[int]int{500: 502, 401: 502, 429: 502, 422: 400} {
		down := failsWith(&FallbackError{Status: remote, Err: errors.New("no")})
		response := post(newServer(t, fallsBackTo(down, 0), head), body(sureAndUnsure))
		expect(t, response, want, "the fallback did not answer: no")
		expect(t, response, want, "fitted unsure")
	}
}

func TestTheFallbackTakesOnlyTheStatesThatAreTooLong(t *testing.T) {
	m := &fake{name: "m", onAnswer: func(r *model.Request) error {
		if r.State.Text == "long" {
			return &model.TooLongError{What: "the state"}
		}
		return nil
	}}
	batch := batchOf(`"short", "long", "short"`)
	response := postBatch(newServer(t, fallsBackTo(picksFirst, 0.1), m), batch)
	var by []string
	for _, result := range decode[struct{ Results []markedReply }](t, response).Results {
		by = append(by, result.Answers["q"].By)
	}
	if !slices.Equal(by, []string{"", "big", ""}) {
		t.Errorf("got %s", response.Body)
	}

	cuts := func(ctx context.Context, r *model.Request) (*model.Result, error) {
		result, err := picksFirst(ctx, r)
		result.Usage.StateTokensDropped = 1
		return result, err
	}
	response = postBatch(newServer(t, fallsBackTo(cuts, 0.1), m), batch)
	expect(t, response, 400, `"max_tokens_exceeded","message":"states.1: the state`)
	expect(t, response, 400, "it cut the input")
}

func TestTheFallbackTakesWhatTheQueueWouldRefuseOnlyIfAsked(t *testing.T) {
	for onOverload, want := range map[bool]int{false: 529, true: 200} {
		synctest.Test(t, func(t *testing.T) {
			config := fallsBackTo(picksFirst, 0.01)
			config.Fallback.OnOverload = onOverload
			config.Limits.QueueTokens = 100
			s := newServer(t, config, &simulated{})
			go post(s, work("1x100"))
			synctest.Wait()
			response := post(s, work("1x100"))
			if response.Code != want || onOverload && response.Header().Get(fallbackHeader) != "answered=1" {
				t.Errorf("got %d %s", response.Code, response.Body)
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestAJointFallbackReadsEveryQuestionAndAnswersOnlyTheUnsure(t *testing.T) {
	for joint, want := range map[bool]int{false: 1, true: 2} {
		var read int
		large := &fake{name: "large", joint: joint, onAnswer: func(r *model.Request) error {
			read = len(r.Questions)
			return nil
		}}
		s := newServer(t, Config{Fallback: &Fallback{Name: "big", Local: true, Below: 0.7}}, &fake{name: "m"}, large)
		expectAnswers(t, s, body(sureAndUnsure), markedAnswer{Choice: "b"}, markedAnswer{Choice: "c", By: "big"})
		if read != want {
			t.Errorf("a fallback that is joint (%v) read %d questions, want %d", joint, read, want)
		}
	}
}

func TestALocalFallbackWaitsInTheOneQueueOfItsDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		pass := func() {
			if running.Add(1) > 1 {
				t.Error("two passes ran on one device")
			}
			time.Sleep(time.Millisecond)
			running.Add(-1)
		}
		config := Config{Fallback: &Fallback{Name: "big", Local: true, Below: 1}}
		s := newServer(t, config, &fake{name: "m", onRun: pass}, &fake{name: "large", onRun: pass})
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() { expect(t, post(s, body()), 200, `"x_answered_by":"big"`) })
		}
		callers.Wait()
		expect(t, get(s, "/metrics"), 200, `gavel_batch_rows_sum{device="cpu"} 16`)

		direct := post(s, body(`"model": "large"`)).Body.String()
		if !strings.HasPrefix(direct, `{"model":"large"`) || strings.Contains(direct, "x_answered_by") {
			t.Errorf("asked by its name, it gave %s", direct)
		}
	})
}
