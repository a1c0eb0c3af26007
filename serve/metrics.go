package serve

import (
	"net/http"
	"strconv"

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
	// hasFallback says whether the fallback's series start at zero.
	hasFallback bool

	requests, refusals                    *prometheus.CounterVec
	stages                                *prometheus.HistogramVec
	tokens, questions, overflows          *prometheus.CounterVec
	cacheHits, cacheMisses                *prometheus.CounterVec
	batchRequests, batchRows, batchTokens *prometheus.HistogramVec
	sentOn                                *prometheus.CounterVec
	fallbackCalls                         prometheus.Gauge
}

func newMetrics(memory *ledger.Ledger, config Config) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	doubling := func(name, help string, first float64, buckets int, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(first, 2, buckets)}, labels)
	}
	m := &metrics{
		// A compressor would take more memory than all the rest of a scrape.
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		with:    with, hasFallback: config.Fallback != nil,

		requests:  counter("gavel_requests_total", "HTTP requests that have ended.", "route", "status"),
		refusals:  counter("gavel_refusals_total", "HTTP requests that ended in an error.", "reason"),
		stages:    doubling("gavel_stage_seconds", "Time of answered requests, by the stages of Server-Timing.", 0.000125, 20, "model", "stage"),
		tokens:    counter("gavel_input_tokens_total", "Input tokens of answered requests.", "model"),
		questions: counter("gavel_questions_total", "Questions answered.", "model"),
		overflows: counter("gavel_overflow_questions_total", "Questions that were beyond a budget, by what was done.", "model", "action"),

		cacheHits:   counter("gavel_state_cache_hits_total", "States that came from the cache.", "model"),
		cacheMisses: counter("gavel_state_cache_misses_total", "States that the cache could have held, and that were computed.", "model"),

		batchRequests: doubling("gavel_batch_requests", "Requests in a pass.", 1, 9, "device"),
		batchRows:     doubling("gavel_batch_rows", "Rows in a pass.", 1, 9, "device"),
		batchTokens:   doubling("gavel_batch_tokens", "Tokens in a pass, without padding.", 16, 13, "device"),

		sentOn:        counter("gavel_fallback_questions_total", "Unsure questions, by what became of them at the fallback.", "model", "outcome"),
		fallbackCalls: with.NewGauge(prometheus.GaugeOpts{Name: "gavel_fallback_calls", Help: "Calls of the fallback that are in flight."}),
	}
	m.refusals.WithLabelValues(overloaded("").reason)
	with.NewCounterFunc(prometheus.CounterOpts{Name: "gavel_device_executions_total", Help: "Executions of compiled graphs."},
		func() float64 { return float64(queueing.Executions.Load()) })
	m.gauge("gavel_request_memory_bytes", "Memory that connections and requests hold.", nil, func() float64 { return float64(memory.Used()) })
	m.gauge("gavel_request_memory_limit_bytes", "The most that they can hold.", nil, func() float64 { return float64(config.Limits.RequestMemory) })
	return m
}

func (m *metrics) gauge(name, help string, labels prometheus.Labels, value func() float64) {
	m.with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
}

func (m *metrics) watch(device string, q *queue.Queue) {
	labels := prometheus.Labels{"device": device}
	m.gauge("gavel_queue_requests", "Requests that are waiting for the device or using it.", labels, func() float64 { return float64(q.Status().Requests) })
	m.gauge("gavel_queue_tokens", "Tokens that those requests have left.", labels, func() float64 { return float64(q.Status().Tokens) })
	m.gauge("gavel_queue_limit_tokens", "The queue's present limit.", labels, func() float64 { return float64(q.Status().Limit) })
	m.gauge("gavel_queue_wait_seconds", "The expected wait at the back of the queue.", labels, func() float64 { return q.Status().Wait.Seconds() })
}

// declare starts a model's series at zero, so that a rate sees their first step.
func (m *metrics) declare(name string) {
	for _, counter := range []*prometheus.CounterVec{m.tokens, m.questions, m.cacheHits, m.cacheMisses} {
		counter.WithLabelValues(name)
	}
	m.observeOverflow(name, model.Usage{})
	if m.hasFallback {
		for _, outcome := range fallbackOutcomes {
			m.sentOn.WithLabelValues(name, outcome)
		}
	}
}

func (m *metrics) observeCall(route string, status int, reason string) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	if reason != "" {
		m.refusals.WithLabelValues(reason).Inc()
	}
}

// observeReplies counts a batch's time once, under the model of its first state.
func (m *metrics) observeReplies(replies []Reply) {
	name, t := replies[0].Model, replies[0].Timing
	m.stages.WithLabelValues(name, "queue").Observe(t.Queue.Seconds())
	m.stages.WithLabelValues(name, "tokenize").Observe(t.Tokenize.Seconds())
	m.stages.WithLabelValues(name, "inference").Observe(t.Inference.Seconds())
	m.stages.WithLabelValues(name, "total").Observe(t.Total.Seconds())
	if t.Fallback > 0 {
		m.stages.WithLabelValues(name, "fallback").Observe(t.Fallback.Seconds())
	}
	for _, r := range replies {
		if r.sentOn > 0 {
			m.sentOn.WithLabelValues(r.Model, r.fallbackOutcome).Add(float64(r.sentOn))
		}
		m.tokens.WithLabelValues(r.Model).Add(float64(r.Usage.InputTokens))
		m.questions.WithLabelValues(r.Model).Add(float64(len(r.Answers)))
		m.observeOverflow(r.Model, r.Usage)
	}
}

func (m *metrics) observeOverflow(name string, u model.Usage) {
	for _, list := range overflowLists(u) {
		m.overflows.WithLabelValues(name, list.action).Add(float64(len(list.ids)))
	}
}

// queueMetrics watch one device's queue.
type queueMetrics struct {
	*metrics
	device string
}

func (m queueMetrics) Computed(by queue.Model, requests int, rows []model.Row, outputs []model.Output) {
	name, tokens := by.(*servedModel).info.Name, 0
	for i, row := range rows {
		if tokens += len(row.Tokens); queue.Continues(rows, i) {
			continue
		}
		switch tokens += len(row.Prefix); {
		case len(row.Prefix) == 0 || row.NoCache:
		case outputs[i].PrefixCached:
			m.cacheHits.WithLabelValues(name).Inc()
		default:
			m.cacheMisses.WithLabelValues(name).Inc()
		}
	}
	m.batchRequests.WithLabelValues(m.device).Observe(float64(requests))
	m.batchRows.WithLabelValues(m.device).Observe(float64(len(rows)))
	m.batchTokens.WithLabelValues(m.device).Observe(float64(tokens))
}
