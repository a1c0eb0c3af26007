package serve

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"gavel/serve/internal/queue"
)

// FallbackError is a failure of a [Fallback] that is another server.
type FallbackError struct {
	// Status is that of its reply, if there was one.
	Status int
	// Cause is a fixed word for the log, where Status does not tell.
	Cause string
	// RetryAfter is the wait that it asked for, if any.
	RetryAfter time.Duration
	// Err is shown to the caller, so it must hold no secret.
	Err error
}

func (e *FallbackError) Error() string { return e.Err.Error() }
func (e *FallbackError) Unwrap() error { return e.Err }

// The causes of a [FallbackError].
const (
	CauseUnreachable = "unreachable"
	CauseConnection  = "connection"
	CauseBadReply    = "bad_reply"
	causeCut         = "cut"
)

// What becomes of a question that is sent on, as the metrics and the log name it.
const (
	fallbackAnswered = "answered"
	fallbackFailed   = "failed"
	fallbackTimeout  = "timeout"
	fallbackBusy     = "busy"
	// fallbackCanceled is the caller's doing, and no fault of the fallback's.
	fallbackCanceled = "canceled"
)

var fallbackOutcomes = []string{fallbackAnswered, fallbackFailed, fallbackTimeout, fallbackBusy, fallbackCanceled}

const fallbackHeader = "X-Gavel-Fallback"

// maxErrorBytes keeps a remote's message within replyBytesPerAnswer.
const maxErrorBytes = 240

// fallbackFailure is a call of the fallback that gave no answers.
type fallbackFailure struct {
	outcome string
	// message is for the caller. The log gets the status and the cause, which hold none of a caller's text.
	message string
	FallbackError
}

func failureOf(err error) *fallbackFailure {
	failure := &fallbackFailure{outcome: fallbackFailed, message: oneLine(err.Error()), Err: err}
	if remote, ok := errors.AsType[*FallbackError](err); ok {
		failure.FallbackError = *remote
		return failure
	}
	if is[panicError](err) {
		failure.message = "the call hit a bug"
	}
	refused := refusalOf(err)
	failure.Cause = refused.reason
	if refused.status == statusOverloaded {
		failure.outcome = fallbackBusy
	}
	return failure
}

func outcomeOf(failure *fallbackFailure) string {
	if failure == nil {
		return fallbackAnswered
	}
	return failure.outcome
}

// refusal ends a request that has questions which nobody answered. local is why the model
// left them, and nil under Shadow, where the caller gets the fallback's error as it is.
func (f *fallbackFailure) refusal(local error) *refusal {
	status := http.StatusBadGateway
	reason := "fallback_" + f.outcome
	message := "the fallback did not answer: " + f.message
	if local != nil {
		message = refusalOf(local).message + "; and " + message
	}
	switch {
	case local != nil && (f.blamesRequest() || errors.Is(local, queue.ErrFull)):
		status = refusalOf(local).status
		reason = refusalOf(local).reason
	case f.outcome == fallbackTimeout:
		status = http.StatusGatewayTimeout
	case f.outcome == fallbackBusy:
		status = statusOverloaded
		reason = reasonOverloaded
	case local == nil && f.Status >= http.StatusBadRequest:
		status = f.Status
	case local == nil && f.blamesRequest():
		return refusalOf(f.Err)
	}
	refused := typedRefusal(status, reason, message)
	refused.fallback = f
	return refused
}

// blamesRequest reports whether the same request would fail again, however well the fallback works.
func (f *fallbackFailure) blamesRequest() bool {
	if f.Cause == causeCut || f.Err == nil {
		return f.Cause == causeCut
	}
	status := cmp.Or(f.Status, refusalOf(f.Err).status)
	blaming := []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	return slices.Contains(blaming, status)
}

// fallbackSummary counts the questions by outcome, for replies that have no field to mark them.
func fallbackSummary(replies []Reply) string {
	counts := map[string]int{}
	for _, r := range replies {
		counts[outcomeOf(r.fallbackFailure)] += r.sentOn
	}
	var parts []string
	for _, outcome := range fallbackOutcomes {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%s=%d", outcome, counts[outcome]))
		}
	}
	return strings.Join(parts, ", ")
}

func oneLine(text string) string {
	return shortened(strings.Join(strings.Fields(text), " "), maxErrorBytes)
}
