package weights

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// transfer is one file on its way to the disk, over as many connections as it takes.
type transfer struct {
	client   *hubClient
	name     string
	file     remoteFile
	out      io.Writer
	position int64
	writeErr error
}

// resume asks for the rest of the file, through /resolve/ each time because signed addresses expire.
func (t *transfer) resume(ctx context.Context) error {
	if t.position == t.file.size {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := t.client.stallTimeout
	watchdog := time.AfterFunc(patience, func() { cancel(fmt.Errorf("no data for %s", patience)) })
	defer watchdog.Stop()

	request, err := t.client.newRequest(ctx, http.MethodGet, t.file.commit, t.name)
	if err != nil {
		return err
	}
	if t.position > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.position))
	}
	response, err := (&http.Client{Transport: t.client}).Do(request)
	if err != nil {
		return t.client.unreachable(ctx, err)
	}
	defer response.Body.Close()
	var repeated int64
	switch {
	case response.StatusCode == http.StatusOK:
		repeated = t.position // the server ignored the range
	case response.StatusCode != http.StatusPartialContent:
		return t.client.statusError(response)
	case !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.position)):
		return errors.New("the server sent the wrong part of the file: check HF_ENDPOINT and any proxy")
	}

	body := watchedReader{response.Body, func() { watchdog.Reset(patience) }}
	if _, err = io.CopyN(io.Discard, body, repeated); err == nil {
		_, err = io.CopyN(t, body, t.file.size-t.position)
	}
	if err != nil && t.writeErr == nil {
		return t.client.unreachable(ctx, err)
	}
	return err
}

func (t *transfer) Write(p []byte) (n int, err error) {
	n, t.writeErr = t.out.Write(p)
	t.position += int64(n)
	return n, t.writeErr
}

type watchedReader struct {
	reader io.Reader
	alive  func()
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.alive()
	return w.reader.Read(p)
}
