// Package retry repeats a failed request, with exponential backoff.
package retry

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	firstWait   = time.Second / 2
	longestWait = time.Minute
)

// Do calls attempt, with the number of calls before, for as long as it asks for another.
// A wait of 0 leaves the pause to the backoff. The error is ctx's, if that ends a pause.
func Do(ctx context.Context, attempt func(retries int) (again bool, wait time.Duration)) error {
	backoff := firstWait
	for retries := 0; ; retries++ {
		again, wait := attempt(retries)
		if !again {
			return nil
		}
		if wait <= 0 {
			wait = backoff
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
		backoff = min(2*backoff, longestWait)
	}
}

// After returns the wait that Retry-After asks for, in seconds or as a date, or else 0.
func After(header http.Header) time.Duration {
	const mostSeconds = 1e9 // More would overflow a Duration.
	text := strings.TrimSpace(header.Get("Retry-After"))
	if date, err := http.ParseTime(text); err == nil {
		return max(0, time.Until(date))
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, mostSeconds) * float64(time.Second))
	}
	return 0
}
