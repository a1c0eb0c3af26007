package serve

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"gavel/model"
	"gavel/model/family/alias"
)

// Relay passes a caller's bytes to the fallback, and the fallback's bytes back.
type Relay struct {
	// OpenAI says that the fallback speaks OpenAI's decisions API, not Jev's.
	OpenAI bool
	// Send posts once. It returns an error only if no whole reply came.
	Send func(ctx context.Context, request RelayRequest) (RelayReply, error)
}

// RelayRequest is what a caller sent.
type RelayRequest struct {
	Body []byte
	// Parsed is nil if gavel would refuse the body. The fallback may yet take it.
	Parsed *model.Request
	// NeedsModel says that the body names no model, or one that only this server has.
	NeedsModel bool
}

// RelayReply is what the fallback sent, without any secret that it quoted.
type RelayReply struct {
	Status int
	Header http.Header
	Body   []byte
	// Result is nil unless Body answers the parsed request.
	Result *model.Result
}

// relayedHeaders are the prefixes of the fallback's headers that clients act on.
var relayedHeaders = []string{
	"Content-Type", "Retry-After", "Ratelimit", "X-Ratelimit-", "X-Should-Retry", "Www-Authenticate", requestIDHeader,
}

// relays reports whether a body has come whole, and is in the fallback's own dialect as far as it shows.
func (s *Server) relays(x *exchange) bool {
	if !s.shadowing() || s.config.Fallback.Relay == nil || x.request == nil {
		return false
	}
	if s.config.Fallback.Relay.OpenAI {
		return x.shape != jevShape
	}
	return x.Path() != batchPath && x.shape != openAIShape
}

// relay answers with the fallback's reply. It needs no local model. parsed is nil for a body that gavel refuses.
func (s *Server) relay(x *exchange, parsed *model.Request) error {
	f := s.config.Fallback
	x.lease.prepared()
	start := time.Now()
	ctx, cancel := context.WithTimeout(x.ctx(), f.Timeout)
	defer cancel()
	var got RelayReply
	failure := s.callFallback(ctx, func() (err error) {
		got, err = f.Relay.Send(ctx, RelayRequest{Body: x.request, Parsed: parsed, NeedsModel: s.needsModel(parsed)})
		return err
	})
	timing := Timing{Fallback: time.Since(start)}
	hasReply := failure == nil
	if hasReply && got.Status != http.StatusOK {
		failure = &fallbackFailure{outcome: fallbackFailed, Status: got.Status}
	} else if hasReply && got.Result == nil && parsed != nil {
		failure = &fallbackFailure{outcome: fallbackFailed, Status: got.Status, Cause: CauseBadReply}
	}
	if parsed != nil {
		s.metrics.observeSentOn(f.Name, failure, len(parsed.Questions))
	}
	if !hasReply {
		return cmp.Or[error](x.ctx().Err(), failure.refusal(nil))
	}

	var replies []Reply
	if got.Result != nil {
		result := model.Result{Answers: withOptions(got.Result.Answers, parsed.Questions), Usage: got.Result.Usage}
		replies = []Reply{{
			Model: f.Name, Result: result, AnsweredBy: byID(parsed.Questions, f.Name),
			request: parsed, callBytes: x.lease.reserved, sentOn: len(parsed.Questions),
			fingerprint: s.models.Load().fingerprintFor(parsed.Model),
		}}
	}
	s.noteReplies(x, replies, timing)
	x.response = got.Body
	x.jevResponse = x.jevRequest
	x.fallback = failure
	x.Response().Header().Set(shadowHeader, f.Name)
	return writeRelayed(x, got)
}

func (s *Server) needsModel(parsed *model.Request) bool {
	if parsed == nil {
		return false
	}
	set := s.models.Load()
	isLocal := set != nil && set.byName[parsed.Model] != nil && !alias.MeansDefault(parsed.Model)
	return parsed.Model == "" || isLocal
}

// fingerprintFor is that of the model that will answer in the shadow, if there is one yet.
func (set *modelSet) fingerprintFor(name string) string {
	if set == nil {
		return ""
	}
	return cmp.Or(set.lookUp(name), set.defaultModel).info.Fingerprint
}

func writeRelayed(c echo.Context, got RelayReply) error {
	header := c.Response().Header()
	for name, values := range got.Header {
		for _, prefix := range relayedHeaders {
			if strings.HasPrefix(name, prefix) {
				header[name] = values
			}
		}
	}
	// A page from the fallback must not run as one of this server's.
	header.Set(echo.HeaderContentSecurityPolicy, "sandbox")
	return c.Blob(got.Status, echo.MIMEApplicationJSON, got.Body)
}
