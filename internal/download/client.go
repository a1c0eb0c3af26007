package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"gavel/internal/retry"
)

const (
	// Attempts is how many times in a row a request may fail without progress.
	Attempts = 4
	// maxWait covers the Hub's window of five minutes.
	maxWait = 5*time.Minute + time.Second
)

// ErrUnreachable marks a connection that failed or fell silent.
var ErrUnreachable = errors.New("the connection failed")

// Client says how to speak to a server. The zero value is usable.
type Client struct {
	HTTP        http.Client
	IdleTimeout time.Duration              // the longest silence, by default a minute
	Delay       time.Duration              // before the first retry, by default half a second; later ones double
	Log         io.Writer                  // hears of the waits that a server asks for; may be nil
	Explain     func(*http.Response) error // words a status that brings no file, by default with StatusError
}

// Do hands a request's response, of any status, to read. It tries again if the
// connection fails, or if read returns an error for a busy server.
func (c Client) Do(request *http.Request, read func(*http.Response) error) error {
	return c.doFrom(request, new(int64), read)
}

// doFrom asks for the bytes from *position on, which read may advance.
func (c Client) doFrom(request *http.Request, position *int64, read func(*http.Response) error) error {
	var err error
	var failures int
	interrupted := retry.Do(request.Context(), func(int) (again bool, wait time.Duration) {
		from := *position
		var busy bool
		err = c.attempt(request, from, func(response *http.Response) error {
			busy = isBusy(response.StatusCode)
			if busy {
				wait = askedWait(response)
			}
			return read(response)
		})
		if *position > from {
			failures = 0
		}
		failures++
		switch {
		case err == nil:
			return false, 0
		case wait > maxWait:
			err = fmt.Errorf("%w; it asks for a wait of %s", err, wait.Round(time.Second))
			return false, 0
		case !busy && !errors.Is(err, ErrUnreachable) || failures == Attempts:
			err = cmp.Or(request.Context().Err(), err)
			return false, 0
		case wait > 0 && c.Log != nil:
			fmt.Fprintf(c.Log, "%s is busy: waiting %s, as it asks\n", request.URL.Host, wait.Round(time.Second))
		}
		// The backoff goes by the failures since the last progress.
		return true, max(wait, cmp.Or(c.Delay, time.Second/2)<<(failures-1))
	})
	return cmp.Or(interrupted, err)
}

func isBusy(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500
}

func (c Client) attempt(request *http.Request, from int64, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	timeout := cmp.Or(c.IdleTimeout, time.Minute)
	idle := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no data for %s", timeout)) })
	defer idle.Stop()
	request = request.Clone(ctx)
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return unreachable(request, err)
	}
	defer response.Body.Close()
	body := &watchedBody{ReadCloser: response.Body, alive: func() error {
		idle.Reset(timeout)
		return ctx.Err()
	}}
	response.Body = body
	err = read(response)
	if err != nil && errors.Is(err, body.err) {
		return unreachable(request, err)
	}
	return err
}

func unreachable(request *http.Request, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the address may be signed, or hold a token
	}
	cause := cmp.Or(context.Cause(request.Context()), err)
	return fmt.Errorf("%w (%s: %s): check the network and try again", ErrUnreachable, request.URL.Host, cause.Error())
}

type watchedBody struct {
	io.ReadCloser
	alive func() error
	err   error // of the last read
}

func (b *watchedBody) Read(p []byte) (n int, err error) {
	b.err = b.alive()
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.ReadCloser.Read(p)
	return n, b.err
}

// spentQuota matches a RateLimit header such as "resolvers";r=0;t=55: no request remains for t seconds.
var spentQuota = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

func askedWait(response *http.Response) time.Duration {
	quota := spentQuota.FindStringSubmatch(response.Header.Get("RateLimit"))
	if quota != nil {
		seconds, _ := strconv.ParseInt(quota[1], 10, 32)
		return time.Duration(seconds+1) * time.Second // t may be rounded down
	}
	return retry.After(response.Header)
}

// StatusError names the server and the status of a response.
func StatusError(response *http.Response) error {
	return fmt.Errorf("%s answered HTTP %d", response.Request.URL.Host, response.StatusCode)
}
