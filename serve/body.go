package serve

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"
)

const (
	// zstdWindow is Jev's limit, and the most that RFC 9659 lets a client use.
	zstdWindow = 8 << 20
	// The requests in progress share the memory of this many bodies of the
	// largest size. Each one's first bytes are free, so that a few large
	// uploads cannot shut out the ordinary requests.
	largeBodies   = 8
	freeBodyBytes = 64 << 10
)

var (
	errTooLarge   = errors.New("the body is too large")
	errBodiesFull = overloaded("the server is holding as many large bodies as it can")
)

// bodyReader reads one request's body, and holds its share of the memory for
// bodies until release.
type bodyReader struct {
	limit  int
	memory *semaphore.Weighted
	held   int64
}

func (b *bodyReader) release() { b.memory.Release(b.held) }

// read returns the plain body, or refuses one that is too large, too slow or
// not in a known encoding.
func (b *bodyReader) read(c echo.Context) ([]byte, error) {
	request := c.Request()
	encoding := contentEncoding(request.Header)
	decompress, known := decompressors[encoding]
	if !known && encoding != "" {
		c.Response().Header().Set(echo.HeaderAcceptEncoding, "gzip, zstd")
		return nil, plainRefusal(http.StatusUnsupportedMediaType, "unsupported_body",
			"the Content-Encoding %.40q is not supported; use one layer of gzip or zstd, or none", encoding)
	}
	if strings.HasPrefix(strings.ToLower(request.Header.Get(echo.HeaderContentType)), "multipart/") {
		return nil, plainRefusal(http.StatusUnsupportedMediaType, "unsupported_body",
			"a multipart body is not supported, because gavel reads text only; send the request as JSON")
	}
	if request.ContentLength > int64(b.limit) {
		return nil, b.tooLarge("the body")
	}

	// Reading to the end first lets net/http notice a client that leaves.
	body, err := b.readAll(request.Body)
	switch {
	case errors.Is(err, errTooLarge):
		return nil, b.tooLarge("the body")
	case errors.Is(err, errBodiesFull):
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, plainRefusal(http.StatusRequestTimeout, "slow_body", "the body took too long to arrive; send it again, or raise --read-timeout")
	case err != nil:
		return nil, plainRefusal(http.StatusBadRequest, "broken_body", "the body did not arrive whole (%v); send it again", err)
	case encoding == "":
		return body, nil
	}

	switch body, err = decompress(bytes.NewReader(body), b.readAll); {
	case errors.Is(err, errTooLarge):
		return nil, b.tooLarge("the decompressed body")
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, plainRefusal(http.StatusRequestEntityTooLarge, "body_too_large",
			"the body needs a zstd window of more than %d bytes; send less, or compress at a lower level", zstdWindow)
	case err != nil && !errors.Is(err, errBodiesFull):
		return nil, plainRefusal(http.StatusBadRequest, "broken_body",
			"the body is not valid %s (%v); compress it again, or remove Content-Encoding", encoding, err)
	}
	return body, err
}

func (b *bodyReader) readAll(source io.Reader) ([]byte, error) {
	var body bytes.Buffer
	for {
		n, err := body.ReadFrom(io.LimitReader(source, int64(min(freeBodyBytes, b.limit-body.Len()))+1))
		switch {
		case body.Len() > b.limit:
			return nil, errTooLarge
		case err != nil || n == 0:
			return body.Bytes(), err
		case body.Len() > freeBodyBytes:
			if !b.memory.TryAcquire(n) {
				return nil, errBodiesFull
			}
			b.held += n
		}
	}
}

func (b *bodyReader) tooLarge(what string) error {
	return plainRefusal(http.StatusRequestEntityTooLarge, "body_too_large",
		"%s is larger than the limit of %d bytes; send less, or raise the server's --max-body-bytes", what, b.limit)
}

// contentEncoding lists a body's layers of encoding.
func contentEncoding(header http.Header) string {
	var layers []string
	for _, line := range header.Values(echo.HeaderContentEncoding) {
		for layer := range strings.SplitSeq(strings.ToLower(line), ",") {
			if layer = strings.TrimSpace(layer); layer != "" && layer != "identity" {
				layers = append(layers, layer)
			}
		}
	}
	return strings.Join(layers, ", ")
}

type readAllFunc func(io.Reader) ([]byte, error)

var decompressors = map[string]func(io.Reader, readAllFunc) ([]byte, error){
	"gzip": readGzip, "x-gzip": readGzip, "zstd": readZstd,
}

func readGzip(source io.Reader, readAll readAllFunc) ([]byte, error) {
	plain, err := gzip.NewReader(source)
	if err != nil {
		return nil, err
	}
	return readAll(plain)
}

// zstdDecoders saves allocating a window for each request.
var zstdDecoders sync.Pool

func readZstd(source io.Reader, readAll readAllFunc) (body []byte, err error) {
	decoder, pooled := zstdDecoders.Get().(*zstd.Decoder)
	if !pooled {
		// With a concurrency of 1 a decoder has no goroutines, and needs no Close.
		if decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow)); err != nil {
			return nil, err
		}
	}
	defer zstdDecoders.Put(decoder)
	if err := decoder.Reset(source); err != nil {
		return nil, err
	}
	return readAll(decoder)
}
