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
	HTTP     http.Client
	Patience time.Duration              // the longest silence, by default a minute
	Delay    time.Duration              // before the first retry, by default half a second; later ones double
	Log      io.Writer                  // hears of the waits that a server asks for; may be nil
	Explain  func(*http.Response) error // words a status that brings no file, by default with StatusError
}

// Do hands a request's response, of any status, to read. It tries again if the
// connection fails, or if read returns an error for a busy server.
func (c Client) Do(request *http.Request, read func(*http.Response) error) error {
	return c.retry(request, new(int64), read)
}

// retry asks for the bytes from *position on, which read may advance.
func (c Client) retry(request *http.Request, position *int64, read func(*http.Response) error) error {
	for failures := 1; ; failures++ {
		before, busy, wait := *position, false, time.Duration(0)
		err := c.attempt(request, before, func(response *http.Response) error {
			status := response.StatusCode
			if busy = status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500; busy {
				wait = askedWait(response)
			}
			return read(response)
		})
		if *position > before {
			failures = 1
		}
		switch {
		case err == nil:
			return nil
		case wait > maxWait:
			return fmt.Errorf("%w; it asks for a wait of %s", err, wait.Round(time.Second))
		case !busy && !errors.Is(err, ErrUnreachable) || failures == Attempts:
			return cmp.Or(request.Context().Err(), err)
		case wait > 0 && c.Log != nil:
			fmt.Fprintf(c.Log, "%s is busy: waiting %s, as it asks\n", request.URL.Host, wait.Round(time.Second))
		}
		select {
		case <-time.After(max(wait, cmp.Or(c.Delay, time.Second/2)<<(failures-1))):
		case <-request.Context().Done():
			return request.Context().Err()
		}
	}
}

func (c Client) attempt(request *http.Request, from int64, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	patience := cmp.Or(c.Patience, time.Minute)
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("no data for %s", patience)) })
	defer silence.Stop()
	if request = request.Clone(ctx); from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	response, err := c.HTTP.Do(request)
	if err == nil {
		defer response.Body.Close()
		body := &watchedBody{ReadCloser: response.Body, alive: func() error {
			silence.Reset(patience)
			return ctx.Err()
		}}
		response.Body = body
		if err = read(response); err == nil || !errors.Is(err, body.err) {
			return err
		}
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the address may be signed, or hold a token
	}
	return fmt.Errorf("%w (%s: %s): check the network and try again", ErrUnreachable, request.URL.Host, cmp.Or(context.Cause(ctx), err).Error())
}

type watchedBody struct {
	io.ReadCloser
	alive func() error
	err   error // of the last read
}

func (b *watchedBody) Read(p []byte) (n int, err error) {
	if b.err = b.alive(); b.err == nil {
		n, b.err = b.ReadCloser.Read(p)
	}
	return n, b.err
}

// spentQuota matches a RateLimit header such as "resolvers";r=0;t=55: no request remains for t seconds.
var spentQuota = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

func askedWait(response *http.Response) time.Duration {
	if quota := spentQuota.FindStringSubmatch(response.Header.Get("RateLimit")); quota != nil {
		seconds, _ := strconv.ParseInt(quota[1], 10, 32)
		return time.Duration(seconds+1) * time.Second // t may be rounded down
	}
	text := response.Header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(text, 10, 32)
	return time.Duration(seconds) * time.Second
}

// StatusError names the server and the status of a response.
func StatusError(response *http.Response) error {
	return fmt.Errorf("%s answered HTTP %d", response.Request.URL.Host, response.StatusCode)
}
