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

// quoted matches the form in which errors hold a client's text.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// observe runs every request. It writes the error, if any, and then the metrics and the lines in the logs.
// Of what the client wrote, the metrics get nothing, and the server's log only the ids.
func (s *Server) observe(route echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		x := s.newExchange(c)
		defer x.lease.end()
		err := s.guard(x, route)
		x.err = cmp.Or(err, x.err)
		if x.err != nil {
			x.refused = *refusalFor(x.err, x.Request())
		}
		if err != nil && x.Response().Committed {
			x.refused = refusal{reason: reasonClientLeft} // Writing the reply failed.
		} else if err != nil {
			x.writeRefusal()
		}
		x.fallback = cmp.Or(x.refused.fallback, x.fallback)

		s.metrics.observeRequest(x)
		s.config.Log.LogAttrs(x.ctx(), x.level(), "request", x.logFields()...)
		s.record(x)
		return nil
	}
}

// guard keeps other sites' pages from a route, and the route's panic from the server.
func (s *Server) guard(x *exchange, route echo.HandlerFunc) (err error) {
	defer catchPanic(&err)
	if err := s.checkHost(x.Request()); err != nil {
		return err
	}
	return s.checkOrigin(x, route)
}

func (x *exchange) route() string { return cmp.Or(x.Path(), "unknown") }

func (x *exchange) level() slog.Level {
	isCall := strings.HasPrefix(x.Path(), "/v1/") || x.Path() == mcpPath
	switch {
	case x.refused.status == http.StatusInternalServerError:
		return slog.LevelError
	case x.fallback != nil:
		return slog.LevelWarn
	case !isCall && (x.refused.reason == "" || x.refused.reason == errLoading.reason):
		return slog.LevelDebug // probes, scrapes and the playground's files
	}
	return slog.LevelInfo
}

func (x *exchange) logFields() []slog.Attr {
	fields := make([]slog.Attr, 0, 16)
	addIfSet := func(key, value string) {
		if value != "" {
			fields = append(fields, slog.String(key, value))
		}
	}
	addIfSet("request_id", x.requestID)
	jevID := x.Response().Header().Get(requestIDHeader)
	if jevID != x.requestID {
		addIfSet("typesafe_request_id", shortened(jevID, maxRequestIDBytes))
	}
	addIfSet("traceparent", x.traceparent)
	addIfSet("caller", x.caller)
	addIfSet("route", x.route())
	fields = append(fields, slog.Int("status", x.Response().Status), logDuration("total_ms", time.Since(x.start)))
	if x.replies != nil {
		fields = appendReplyFields(fields, x.replies)
	}
	if x.fallback != nil {
		addIfSet("fallback_error", x.fallback.outcome)
		if x.fallback.Status != 0 {
			fields = append(fields, slog.Int("fallback_status", x.fallback.Status))
		}
		addIfSet("fallback_cause", x.fallback.Cause)
	}
	addIfSet("reason", x.refused.reason)
	if x.refused.status == http.StatusInternalServerError {
		addIfSet("error", quoted.ReplaceAllString(x.err.Error(), `"..."`))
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
