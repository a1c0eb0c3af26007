package serve

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"regexp"
	"time"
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

// exchange is one HTTP request, with all that the metrics and the logs will say of it.
type exchange struct {
	echo.Context
	lease *lease
	start time.Time
	// caller is the name of the request's key, if the key has one.
	caller, requestID, traceparent string
	shape                          shape

	// request and response are the bodies of a request for answers.
	request, response []byte
	// jevRequest and jevResponse say that a body can stand in the decision log as it is.
	jevRequest, jevResponse bool
	replies                 []Reply

	// err is why the request failed, even if that was sent inside a 200. refused stands for it.
	err     error
	refused refusal
	// fallback is the first call of the fallback that failed, if any.
	fallback *fallbackFailure
}

type exchangeKey struct{}

// newExchange puts the exchange in the request's context, and gives the response its ids.
func (s *Server) newExchange(c echo.Context) *exchange {
	x := &exchange{Context: c, lease: s.leaseFor(c), start: time.Now(), shape: shapeBeforeBody(c)}
	request := c.Request()
	c.SetRequest(request.WithContext(context.WithValue(request.Context(), exchangeKey{}, x)))

	ownID := newRequestID()
	x.requestID = request.Header.Get(echo.HeaderXRequestID)
	if x.requestID == "" || len(x.requestID) > maxRequestIDBytes || !utf8.ValidString(x.requestID) {
		x.requestID = ownID
	}
	x.traceparent = validTraceparent.FindString(request.Header.Get(traceparentHeader))

	header := c.Response().Header()
	header.Set(requestIDHeader, ownID)
	header.Set(echo.HeaderXRequestID, x.requestID)
	// Replies echo the client's text, which a browser must not take for a page.
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	c.Response().Before(func() {
		x.lease.awaitClient()
		// The time to read a reply starts once it is ready. A writer that has no deadlines works without one.
		_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Now().Add(writeTimeout))
	})
	return x
}

func newRequestID() string {
	var id [16]byte
	rand.Read(id[:])
	return "req_" + hex.EncodeToString(id[:])
}

// ctx ends when the client leaves or the server stops.
func (x *exchange) ctx() context.Context { return x.Request().Context() }

func (x *exchange) writeJSON(status int, body []byte) error {
	return x.JSONBlob(status, append(body, '\n'))
}

// TraceHeader returns the X-Request-Id and the traceparent of the HTTP request that ctx
// belongs to, for a [Fallback] to send along.
func TraceHeader(ctx context.Context) http.Header {
	header := http.Header{}
	if x, overHTTP := ctx.Value(exchangeKey{}).(*exchange); overHTTP {
		header.Set(echo.HeaderXRequestID, x.requestID)
		setUnlessEmpty(header, traceparentHeader, x.traceparent)
	}
	return header
}

func setUnlessEmpty(header http.Header, name, value string) {
	if value != "" {
		header.Set(name, value)
	}
}
