package weights

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

const (
	maxAttempts   = 4
	maxRetryAfter = time.Minute
)

// transient marks a failure that another attempt may not meet.
type transient struct {
	error
	wait time.Duration // as long as the server asked for
}

func (t transient) Unwrap() error { return t.error }

// retry repeats attempt while it fails transiently, up to maxAttempts times in a row without progress.
func (c *hubClient) retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	for failures := 0; ; {
		progressed, err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if progressed {
			failures = 0
		}
		failures++
		failure, ok := errors.AsType[transient](err)
		if !ok || failures == maxAttempts || failure.wait > maxRetryAfter {
			return err
		}
		select {
		case <-time.After(max(failure.wait, c.firstDelay<<(failures-1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func retryAfter(response *http.Response) time.Duration {
	text := response.Header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(text, 10, 32)
	return time.Duration(seconds) * time.Second
}
