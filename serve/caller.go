package serve

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"regexp"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
)

const (
	// requestIDHeader holds an id in Jev's form, whatever id the caller sent.
	requestIDHeader   = "X-Typesafe-Request-Id"
	traceparentHeader = "Traceparent"
	maxRequestIDBytes = 256
)

// validTraceparent follows W3C Trace Context, under which a malformed one is not passed on.
var validTraceparent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{1,200})?$`)

// caller is who sent an HTTP request, and how they trace it.
type caller struct {
	// name is that of the request's key, if the key has one.
	name        string
	requestID   string
	traceparent string
}

type callerKey struct{}

// callerOf returns an empty caller for work that did not come over HTTP.
func callerOf(ctx context.Context) *caller {
	if from, found := ctx.Value(callerKey{}).(*caller); found {
		return from
	}
	return &caller{}
}

func callerName(ctx context.Context) string { return callerOf(ctx).name }

// TraceHeader returns the X-Request-Id and the traceparent of the HTTP request that ctx
// belongs to, for a [Fallback] to send along.
func TraceHeader(ctx context.Context) http.Header {
	from := callerOf(ctx)
	header := http.Header{}
	if from.requestID != "" {
		header.Set(echo.HeaderXRequestID, from.requestID)
	}
	if from.traceparent != "" {
		header.Set(traceparentHeader, from.traceparent)
	}
	return header
}

// identify puts the caller in the request's context, and gives the response its ids.
func identify(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		ownID := newRequestID()
		from := &caller{requestID: request.Header.Get(echo.HeaderXRequestID)}
		if from.requestID == "" || len(from.requestID) > maxRequestIDBytes || !utf8.ValidString(from.requestID) {
			from.requestID = ownID
		}
		traceparent := request.Header.Get(traceparentHeader)
		if validTraceparent.MatchString(traceparent) {
			from.traceparent = traceparent
		}
		c.SetRequest(request.WithContext(context.WithValue(request.Context(), callerKey{}, from)))

		header := c.Response().Header()
		header.Set(requestIDHeader, ownID)
		header.Set(echo.HeaderXRequestID, from.requestID)
		// Replies echo the client's text, which a browser must not take for a page.
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		return next(c)
	}
}

func newRequestID() string {
	var id [16]byte
	rand.Read(id[:])
	return "req_" + hex.EncodeToString(id[:])
}
