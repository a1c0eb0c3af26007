package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"gavel/model"
	"gavel/model/tree"
	"gavel/serve/internal/queue"
	"gavel/weights"
)

const (
	// statusClientLeft is nginx's status for a reply that nobody is waiting for.
	statusClientLeft   = 499
	reasonClientLeft   = "client_left"
	reasonModelChanged = "model_changed"
	reasonOverloaded   = "system_overloaded"
	// statusOverloaded is Jev's. Its SDKs retry it.
	statusOverloaded = 529
	// mostStepBytes bounds each key in the path of a field.
	mostStepBytes = 256
)

var errLoading = typedRefusal(http.StatusServiceUnavailable, "model_loading",
	"the models are still loading; try again shortly")

// refusal is an error with its status, and its detail in one of Jev's three shapes.
type refusal struct {
	status int
	// reason is a fixed word for logs and metrics, as message may quote the client.
	reason  string
	message string
	detail  any
	// path leads to the field at fault, if one is.
	path         []string
	unknownModel bool
	// fallback is the failure behind it, if the fallback was needed.
	fallback *fallbackFailure
}

func (r *refusal) Error() string { return r.message }

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// shortened keeps a text of any length from making a reply long, and shows where it cut.
func shortened(text string, mostBytes int) string {
	if len(text) <= mostBytes {
		return strings.ToValidUTF8(text, "")
	}
	return strings.ToValidUTF8(text[:mostBytes], "") + "..."
}

// plainRefusal has a string for its detail.
func plainRefusal(status int, reason, format string, args ...any) *refusal {
	message := fmt.Sprintf(format, args...)
	return &refusal{status: status, reason: reason, message: message, detail: message}
}

// typedRefusal has an object, whose error_type clients match.
func typedRefusal(status int, errorType, message string) *refusal {
	detail := map[string]string{"error_type": errorType, "message": message}
	return &refusal{status: status, reason: errorType, message: message, detail: detail}
}

func unknownModel(message string) *refusal {
	refused := typedRefusal(http.StatusBadRequest, "api_usage_error", message)
	refused.path = []string{"model"}
	refused.unknownModel = true
	return refused
}

func overloaded(cause string) *refusal {
	return typedRefusal(statusOverloaded, reasonOverloaded, cause+"; try again shortly")
}

// fieldFaults are those whose refusal has a list, which locates the field. The names are Jev's.
var fieldFaults = map[model.Fault]string{
	model.FaultSyntax:  "json_invalid",
	model.FaultMissing: "missing",
	model.FaultEmpty:   "too_short",
	model.FaultValue:   "value_error",
}

func requestRefusal(err *model.RequestError) *refusal {
	if err.Fault == model.FaultUsage {
		return typedRefusal(http.StatusBadRequest, "api_usage_error", err.Error())
	}
	kind, isField := fieldFaults[err.Fault]
	if !isField {
		return plainRefusal(http.StatusBadRequest, "invalid_request", "%v", err)
	}
	location := []string{"body"}
	for _, step := range err.Path {
		location = append(location, shortened(step, mostStepBytes))
	}
	if err.Type != "" {
		location = slices.Insert(location, 3, string(err.Type)) // after body, questions and the id
	}
	refused := plainRefusal(http.StatusUnprocessableEntity, "invalid_request", "%v", err)
	refused.detail = []model.Value{tree.Of("type", kind, "loc", location, "msg", validText(refused.message))}
	return refused
}

// locateUnsupported turns a model's refusal of a field into a request error.
// The field's path is joined by dots, which an id may hold too, so it takes the
// request to split it.
func locateUnsupported(err error, request *model.Request) error {
	unsupported, ok := errors.AsType[*model.UnsupportedError](err)
	if !ok {
		return err
	}
	path := strings.Split(unsupported.Field, ".")
	located := &model.RequestError{Fault: model.FaultValue, Path: path, Reason: unsupported.Reason}
	longest := 0
	for _, q := range request.Questions {
		rest, found := strings.CutPrefix(unsupported.Field, "questions."+q.ID+".")
		if found && len(q.ID) > longest {
			longest = len(q.ID)
			located.Type = q.Type
			located.Path = append([]string{"questions", q.ID}, strings.Split(rest, ".")...)
		}
	}
	return located
}

// refusalFor is [refusalOf] for an error that may come from HTTP itself.
func refusalFor(err error, request *http.Request) *refusal {
	cancelled := errors.Is(err, context.Canceled)
	switch {
	case cancelled && errors.Is(context.Cause(request.Context()), errStopping):
		return errStopping
	case cancelled && request.Context().Err() != nil:
		return plainRefusal(statusClientLeft, reasonClientLeft, "the client closed the connection")
	case errors.Is(err, echo.ErrNotFound):
		return plainRefusal(http.StatusNotFound, "no_route",
			"there is no route %.80q; questions go to POST /v1/systemone", request.URL.Path)
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return plainRefusal(http.StatusMethodNotAllowed, "no_route",
			"%.80s does not take %.20s; use a method from the Allow header", request.URL.Path, request.Method)
	}
	return refusalOf(err)
}

// refusalOf is the one place where an error gets its status.
func refusalOf(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if malformed, ok := errors.AsType[*model.RequestError](err); ok {
		refused := requestRefusal(malformed)
		refused.path = malformed.Path
		return refused
	}
	if tooLong, ok := errors.AsType[*model.TooLongError](err); ok {
		return typedRefusal(http.StatusBadRequest, "max_tokens_exceeded", tooLong.Error())
	}
	switch {
	case is[panicError](err):
		return typedRefusal(http.StatusInternalServerError, "internal_error",
			"this request hit a bug in gavel; the server's log has the details under the request id")
	case errors.Is(err, queue.ErrFull):
		return overloaded(err.Error())
	case errors.Is(err, weights.ErrChanged):
		return typedRefusal(http.StatusInternalServerError, reasonModelChanged, err.Error())
	}
	return typedRefusal(http.StatusInternalServerError, "internal_error", err.Error())
}

func (x *exchange) writeRefusal() {
	status, fields := x.refused.in(x.shape)
	header := x.Response().Header()
	switch failure := x.refused.fallback; {
	case failure != nil && failure.RetryAfter > 0:
		header.Set(echo.HeaderRetryAfter, fmt.Sprint(math.Ceil(failure.RetryAfter.Seconds())))
	case status == http.StatusUnauthorized:
		header.Set(echo.HeaderWWWAuthenticate, "Bearer")
	case status == http.StatusServiceUnavailable || status == statusOverloaded:
		header.Set(echo.HeaderRetryAfter, "1")
	}
	// A detail holds only strings, so it always encodes; a failed write has nobody left to tell.
	x.response, _ = json.Marshal(fields)
	_ = x.writeJSON(status, x.response)
}

// panicError is a panic that ended one request. Its text has the stack, which is not for a client.
type panicError string

func (e panicError) Error() string { return string(e) }

// catchPanic, when deferred, turns a panic into an error.
func catchPanic(err *error) {
	if value := recover(); value != nil {
		*err = panicError(fmt.Sprintf("panic: %v\n%s", value, debug.Stack()))
	}
}
