package serve

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gavel/model"
	"gavel/serve/internal/queue"
)

// metrics are one server's. No label takes its value from a client.
type metrics struct {
	handler http.Handler

	requests, refusals                      *prometheus.CounterVec
	stages                                  *prometheus.HistogramVec
	tokens, questions, overflows            *prometheus.CounterVec
	cacheHits, cacheMisses, rechecked       *prometheus.CounterVec
	batchRequests, batchRows, batchTokens   *prometheus.HistogramVec
	queueRequests, queueTokens, queueLimits *prometheus.GaugeVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"device"})
	}
	doubling := func(name, help string, first float64, buckets int, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(first, 2, buckets)}, labels)
	}
	m := &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),

		requests:  counter("gavel_requests_total", "HTTP requests that have ended.", "route", "status"),
		refusals:  counter("gavel_refusals_total", "HTTP requests that ended in an error.", "reason"),
		stages:    doubling("gavel_stage_seconds", "Time of answered requests, by the stages of Server-Timing.", 0.000125, 20, "model", "stage"),
		tokens:    counter("gavel_input_tokens_total", "Input tokens of answered requests.", "model"),
		questions: counter("gavel_questions_total", "Questions answered.", "model"),
		overflows: counter("gavel_overflow_questions_total", "Questions that were beyond a budget, by what was done.", "model", "action"),

		cacheHits:   counter("gavel_state_cache_hits_total", "States that came from the cache.", "model"),
		cacheMisses: counter("gavel_state_cache_misses_total", "States that the cache could have held, and that were computed.", "model"),
		rechecked:   counter("gavel_rechecked_rows_total", "Close calls that the guard ran again.", "model"),

		batchRequests: doubling("gavel_batch_requests", "Requests in a pass.", 1, 9, "device"),
		batchRows:     doubling("gavel_batch_rows", "Rows in a pass.", 1, 9, "device"),
		batchTokens:   doubling("gavel_batch_tokens", "Tokens in a pass, without padding.", 16, 13, "device"),
		queueRequests: gauge("gavel_queue_requests", "Requests that are waiting for the device or using it."),
		queueTokens:   gauge("gavel_queue_tokens", "Tokens that those requests have left."),
		queueLimits:   gauge("gavel_queue_limit_tokens", "The queue's present limit."),
	}
	m.refusals.WithLabelValues(overloaded("").reason)
	return m
}

// declare starts a model's series at zero, so that a rate sees their first step.
func (m *metrics) declare(name string) {
	for _, counter := range []*prometheus.CounterVec{m.tokens, m.questions, m.cacheHits, m.cacheMisses, m.rechecked} {
		counter.WithLabelValues(name)
	}
	m.observeOverflow(name, model.Usage{})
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
	for _, r := range replies {
		m.tokens.WithLabelValues(r.Model).Add(float64(r.Usage.InputTokens))
		m.questions.WithLabelValues(r.Model).Add(float64(len(r.Answers)))
		m.rechecked.WithLabelValues(r.Model).Add(float64(r.Usage.Rechecked))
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

func (m queueMetrics) Waiting(requests, tokens, limit int) {
	m.queueRequests.WithLabelValues(m.device).Set(float64(requests))
	m.queueTokens.WithLabelValues(m.device).Set(float64(tokens))
	m.queueLimits.WithLabelValues(m.device).Set(float64(limit))
}

func (m queueMetrics) Computed(by queue.Model, requests int, rows []model.Row, outputs []model.Output) {
	name, tokens := by.(*loaded).info.Name, 0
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
