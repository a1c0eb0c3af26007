package serve

import (
	"cmp"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// Where a handler leaves things for observe: its replies, its [transcript], and an error
// that it has sent inside a 200.
const (
	repliesKey    = "replies"
	transcriptKey = "transcript"
	toolErrorKey  = "tool error"
)

// quoted matches the form in which errors hold a client's text.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// ending is how an HTTP request ended.
type ending struct {
	route   string
	took    time.Duration
	replies []Reply
	// refused stands for err, and is empty without one.
	err     error
	refused refusal
	// fallback is the first call of the fallback that failed, if any.
	fallback *fallbackFailure
}

// observe writes a request's error, if any, and then its metrics and its lines in the logs.
// Of what the client wrote, the metrics get nothing, and the server's log only the ids.
func (s *Server) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		start := time.Now()
		end := ending{err: next(c), route: cmp.Or(c.Path(), "unknown")}
		x, found := c.Get(transcriptKey).(*transcript)
		if !found {
			x = &transcript{}
		}
		toolError, _ := c.Get(toolErrorKey).(error)
		switch {
		case end.err != nil && c.Response().Committed:
			end.refused.reason = reasonClientLeft // Writing the reply failed.
		case end.err != nil:
			end.refused = *refusalFor(end.err, c.Request())
			x.response = writeRefusal(c, &end.refused)
		case toolError != nil:
			end.err = toolError
			end.refused = *refusalFor(toolError, c.Request())
		}
		end.took = time.Since(start)
		end.replies, _ = c.Get(repliesKey).([]Reply)
		end.fallback = cmp.Or(end.refused.fallback, x.relayFailure)
		for _, reply := range end.replies {
			end.fallback = cmp.Or(end.fallback, reply.fallbackFailure)
		}

		s.metrics.observeRequest(end, c.Response().Status, callerName(c.Request().Context()))
		s.config.Log.LogAttrs(c.Request().Context(), end.level(), "request", end.logFields(c)...)
		s.record(c, x, end.replies)
		return nil
	}
}

func (e ending) level() slog.Level {
	isCall := strings.HasPrefix(e.route, "/v1/") || e.route == mcpPath
	switch {
	case e.refused.status == http.StatusInternalServerError:
		return slog.LevelError
	case e.fallback != nil:
		return slog.LevelWarn
	case !isCall && (e.refused.reason == "" || e.refused.reason == errLoading.reason):
		return slog.LevelDebug // probes, scrapes and the playground's files
	}
	return slog.LevelInfo
}

func (e ending) logFields(c echo.Context) []slog.Attr {
	from := callerOf(c.Request().Context())
	fields := make([]slog.Attr, 0, 16)
	addIfSet := func(key, value string) {
		if value != "" {
			fields = append(fields, slog.String(key, value))
		}
	}
	addIfSet("request_id", from.requestID)
	jevID := c.Response().Header().Get(requestIDHeader)
	if jevID != from.requestID {
		addIfSet("typesafe_request_id", shortened(jevID, maxRequestIDBytes))
	}
	addIfSet("traceparent", from.traceparent)
	addIfSet("caller", from.name)
	addIfSet("route", e.route)
	fields = append(fields, slog.Int("status", c.Response().Status), logDuration("total_ms", e.took))
	if e.replies != nil {
		fields = appendReplyFields(fields, e.replies)
	}
	if e.fallback != nil {
		fields = append(fields, e.fallback.logFields()...)
	}
	addIfSet("reason", e.refused.reason)
	if e.refused.status == http.StatusInternalServerError {
		addIfSet("error", quoted.ReplaceAllString(e.err.Error(), `"..."`))
	}
	return fields
}

func appendReplyFields(fields []slog.Attr, replies []Reply) []slog.Attr {
	var questions, tokens, sentOn int
	for _, r := range replies {
		questions += len(r.Answers)
		tokens += r.Usage.InputTokens
		sentOn += r.sentOn
	}
	t := replies[0].Timing
	if sentOn > 0 {
		fields = append(fields, logDuration("fallback_ms", t.Fallback), slog.Int("fallback_questions", sentOn))
	}
	return append(fields,
		logDuration("queue_ms", t.Queue), logDuration("tokenize_ms", t.Tokenize),
		logDuration("inference_ms", t.Inference),
		slog.String("model", replies[0].Model), slog.Int("questions", questions), slog.Int("input_tokens", tokens))
}

func logDuration(key string, d time.Duration) slog.Attr {
	return slog.Float64(key, float64(d.Microseconds())/1000)
}
