package serve

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gavel/model"
	"gavel/model/queueing"
	"gavel/serve/internal/ledger"
	"gavel/serve/internal/queue"
)

// metrics are one server's. No label takes its value from a client.
type metrics struct {
	handler http.Handler
	with    promauto.Factory
	// fallback decides which series start at zero.
	fallback *Fallback

	requests, refusals                    *prometheus.CounterVec
	callerRequests, callerQuestions       *prometheus.CounterVec
	stages                                *prometheus.HistogramVec
	tokens, questions, overflows          *prometheus.CounterVec
	answers, unsure, noThreshold          *prometheus.CounterVec
	cacheHits, cacheMisses                *prometheus.CounterVec
	batchRequests, batchRows, batchTokens *prometheus.HistogramVec
	sentOn, shadows, shadowAnswers        *prometheus.CounterVec
	fallbackCalls                         prometheus.Gauge
}

func newMetrics(memory *ledger.Ledger, config Config) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &metrics{
		// A compressor would take more memory than all the rest of a scrape.
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		with:     promauto.With(registry),
		fallback: config.Fallback,
	}
	m.requests = m.counter("gavel_requests_total", "HTTP requests that have ended.", "route", "status")
	m.refusals = m.counter("gavel_refusals_total", "HTTP requests that ended in an error.", "reason")
	m.refusals.WithLabelValues(reasonOverloaded)
	m.callerRequests = m.counter("gavel_caller_requests_total", "HTTP requests with a named key.", "caller", "status")
	m.callerQuestions = m.counter("gavel_caller_questions_total",
		"Their questions, by whether the model or the fallback answered.", "caller", "answered_by")

	m.stages = m.doubling("gavel_stage_seconds",
		"Time of answered requests, by the stages of Server-Timing.", 0.000125, 20, "model", "stage")
	m.tokens = m.counter("gavel_input_tokens_total", "Input tokens of answered requests.", "model")
	m.questions = m.counter("gavel_questions_total", "Questions answered.", "model")
	m.overflows = m.counter("gavel_overflow_questions_total",
		"Questions that were beyond a budget, by what was done.", "model", "action")

	m.answers = m.counter("gavel_answers_total",
		"Answers to fitted questions, by their likeliest option.", "model", "question", "option")
	m.unsure = m.counter("gavel_unsure_answers_total",
		"The model's answers to fitted questions that were under their threshold.", "model", "question")
	m.noThreshold = m.counter("gavel_no_threshold_questions_total",
		"Questions for which a trained or calibrated model has no threshold.", "model")

	m.cacheHits = m.counter("gavel_state_cache_hits_total", "States that came from the cache.", "model")
	m.cacheMisses = m.counter("gavel_state_cache_misses_total",
		"States that the cache could have held, and that were computed.", "model")
	m.batchRequests = m.doubling("gavel_batch_requests", "Requests in a pass.", 1, 9, "device")
	m.batchRows = m.doubling("gavel_batch_rows", "Rows in a pass.", 1, 9, "device")
	m.batchTokens = m.doubling("gavel_batch_tokens", "Tokens in a pass, without padding.", 16, 13, "device")
	m.total("gavel_device_executions_total", "Executions of compiled graphs.",
		func() float64 { return float64(queueing.Executions.Load()) })

	m.sentOn = m.counter("gavel_fallback_questions_total",
		"Questions that were sent on, by what became of them at the fallback.", "model", "outcome")
	m.fallbackCalls = m.with.NewGauge(prometheus.GaugeOpts{
		Name: "gavel_fallback_calls", Help: "Calls of the fallback that are in flight.",
	})
	m.shadows = m.counter("gavel_shadow_states_total",
		"States that the fallback answered, by what became of their local shadow.", "outcome")
	m.shadowAnswers = m.counter("gavel_shadow_answers_total",
		"Answers in the shadow, by whether their likeliest option was the fallback's.", "model", "agreed")

	m.gauge("gavel_request_memory_bytes", "Memory that connections and requests hold.", nil,
		func() float64 { return float64(memory.Used()) })
	m.gauge("gavel_request_memory_limit_bytes", "The most that they can hold.", nil,
		func() float64 { return float64(config.Limits.RequestMemory) })
	return m
}

func (m *metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return m.with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// doubling is a histogram each of whose buckets is twice the one before.
func (m *metrics) doubling(name, help string, first float64, count int, labels ...string) *prometheus.HistogramVec {
	buckets := prometheus.ExponentialBuckets(first, 2, count)
	return m.with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

func (m *metrics) total(name, help string, value func() float64) {
	m.with.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, value)
}

func (m *metrics) gauge(name, help string, labels prometheus.Labels, value func() float64) {
	m.with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
}

func (m *metrics) watch(device string, q *queue.Queue) {
	labels := prometheus.Labels{"device": device}
	m.gauge("gavel_queue_requests", "Requests that are waiting for the device or using it.", labels,
		func() float64 { return float64(q.Status().Requests) })
	m.gauge("gavel_queue_tokens", "Tokens that those requests have left.", labels,
		func() float64 { return float64(q.Status().Tokens) })
	m.gauge("gavel_queue_limit_tokens", "The queue's present limit.", labels,
		func() float64 { return float64(q.Status().Limit) })
	m.gauge("gavel_queue_wait_seconds", "The expected wait at the back of the queue.", labels,
		func() float64 { return q.Status().Wait.Seconds() })
}

// declare starts a model's series at zero, so that a rate sees their first step.
func (m *metrics) declare(info model.Info) {
	for _, counter := range []*prometheus.CounterVec{m.tokens, m.questions, m.cacheHits, m.cacheMisses} {
		counter.WithLabelValues(info.Name)
	}
	m.observeOverflow(info.Name, model.Usage{})
	if info.Fit != nil {
		m.noThreshold.WithLabelValues(info.Name)
		for _, q := range info.Fit.Questions {
			m.unsure.WithLabelValues(info.Name, q.ID)
		}
	}
	if m.fallback == nil {
		return
	}
	sender := info.Name
	if m.fallback.Shadow {
		sender = m.fallback.Name
		for _, outcome := range []string{shadowAnswered, shadowRefused, shadowSkipped} {
			m.shadows.WithLabelValues(outcome)
		}
	}
	for _, outcome := range fallbackOutcomes {
		m.sentOn.WithLabelValues(sender, outcome)
	}
}

func (m *metrics) observeRequest(x *exchange) {
	status := strconv.Itoa(x.Response().Status)
	m.requests.WithLabelValues(x.route(), status).Inc()
	if x.refused.reason != "" {
		m.refusals.WithLabelValues(x.refused.reason).Inc()
	}
	if x.caller != "" {
		m.callerRequests.WithLabelValues(x.caller, status).Inc()
	}
	if x.replies != nil {
		// A batch's time counts once, under the model of its first state.
		x.replies[0].Timing.eachStage(func(stage string, took time.Duration) {
			m.stages.WithLabelValues(x.replies[0].Model, stage).Observe(took.Seconds())
		})
	}
	for _, r := range x.replies {
		m.observeAnswers(r)
		if x.caller != "" {
			m.callerQuestions.WithLabelValues(x.caller, "model").Add(float64(len(r.Answers) - len(r.AnsweredBy)))
			m.callerQuestions.WithLabelValues(x.caller, "fallback").Add(float64(len(r.AnsweredBy)))
		}
	}
}

func (m *metrics) observeAnswers(r Reply) {
	m.tokens.WithLabelValues(r.Model).Add(float64(r.Usage.InputTokens))
	m.questions.WithLabelValues(r.Model).Add(float64(len(r.Answers)))
	m.observeOverflow(r.Model, r.Usage)
	for _, a := range r.Answers {
		if r.lacksThreshold(a) {
			m.noThreshold.WithLabelValues(r.Model).Inc()
		}
		fitted, found := r.fitted[a.ID]
		if !found {
			continue
		}
		// The caller chose the question's id, but its digest fixes the options to the fitted ones.
		m.answers.WithLabelValues(r.Model, fitted.ID, a.Choice()).Inc()
		if r.unsure[a.ID] {
			m.unsure.WithLabelValues(r.Model, fitted.ID).Inc()
		}
	}
}

func (m *metrics) observeOverflow(name string, u model.Usage) {
	for _, list := range overflowLists(u) {
		m.overflows.WithLabelValues(name, list.action).Add(float64(len(list.ids)))
	}
}

func (m *metrics) observeSentOn(name string, failure *fallbackFailure, questions int) {
	m.sentOn.WithLabelValues(name, outcomeOf(failure)).Add(float64(questions))
}

func (m *metrics) observeShadow(shadow, fallback Reply) {
	switch {
	case len(shadow.Answers) > 0:
		m.shadows.WithLabelValues(shadowAnswered).Inc()
		m.observeAnswers(shadow)
		agreed := agreeing(shadow, fallback)
		m.shadowAnswers.WithLabelValues(shadow.Model, "true").Add(float64(agreed))
		m.shadowAnswers.WithLabelValues(shadow.Model, "false").Add(float64(len(shadow.Answers) - agreed))
	case errors.Is(shadow.refusal, errShadowSkipped):
		m.shadows.WithLabelValues(shadowSkipped).Inc()
	default:
		m.shadows.WithLabelValues(shadowRefused).Inc()
	}
}

func (m *metrics) observePass(by queue.Model, requests int, rows []model.Row, outputs []model.Output) {
	info := by.(*servedModel).info
	tokens := 0
	for i, row := range rows {
		tokens += len(row.Tokens)
		if queue.Continues(rows, i) {
			continue
		}
		tokens += len(row.Prefix)
		switch {
		case len(row.Prefix) == 0 || row.NoCache:
		case outputs[i].PrefixCached:
			m.cacheHits.WithLabelValues(info.Name).Inc()
		default:
			m.cacheMisses.WithLabelValues(info.Name).Inc()
		}
	}
	m.batchRequests.WithLabelValues(info.Device).Observe(float64(requests))
	m.batchRows.WithLabelValues(info.Device).Observe(float64(len(rows)))
	m.batchTokens.WithLabelValues(info.Device).Observe(float64(tokens))
}
