package serve

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/labstack/echo/v4"
)

const (
	// zstdWindow is Jev's limit, and the most that RFC 9659 lets a client use.
	zstdWindow = 8 << 20
	// A body's first buffer has firstBuffer bytes, and each later one growth times as many.
	firstBuffer = 16 << 10
	growth      = 4
	// decoderBytes is the memory of a decompressor.
	decoderBytes = 256 << 10
)

var errTooLarge = errors.New("the body is too large")

// receiveJSON returns a request's plain body, within the limits on its size and shape.
// It has reserved the memory for so many parsed copies.
func (s *Server) receiveJSON(c echo.Context, l *lease, copies int) ([]byte, error) {
	ctx := c.Request().Context()
	body, err := bodyReader{s.config.Limits.BodyBytes, l, s.zstd}.read(c)
	if err != nil {
		return nil, err
	}
	if err := l.prepare(ctx, copies*len(body)*perJSONByte, 0); err != nil {
		return nil, err
	}
	entries, err := s.config.Limits.checkShape(body)
	if err != nil {
		return nil, err
	}
	return body, l.prepare(ctx, copies*entries*perJSONEntry, 0)
}

// bodyReader reads one request's body, and reserves each buffer before it allocates it.
type bodyReader struct {
	limit int
	lease *lease
	zstd  *zstd.Decoder
}

// read returns the plain body, or refuses one that is too large, too slow or
// not in a known encoding.
func (b bodyReader) read(c echo.Context) ([]byte, error) {
	request := c.Request()
	encoding := contentEncoding(request.Header)
	if encoding != "" && decompressors[encoding] == nil {
		c.Response().Header().Set(echo.HeaderAcceptEncoding, "gzip, zstd")
		return nil, plainRefusal(http.StatusUnsupportedMediaType, "unsupported_body",
			"the Content-Encoding %.40q is not supported; use one layer of gzip or zstd, or none", encoding)
	}
	if strings.HasPrefix(strings.ToLower(request.Header.Get(echo.HeaderContentType)), "multipart/") {
		return nil, plainRefusal(http.StatusUnsupportedMediaType, "unsupported_body",
			"a multipart body is not supported, because gavel reads text only; send the request as JSON")
	}
	// Reading to the end first lets net/http notice a client that leaves.
	body, err := b.receive(request)
	if err != nil || encoding == "" {
		return body, err
	}
	return b.decompress(request.Context(), encoding, body)
}

// receive takes memory as the bytes arrive, since a Content-Length costs a client nothing.
func (b bodyReader) receive(request *http.Request) ([]byte, error) {
	if request.ContentLength > int64(b.limit) {
		return nil, b.tooLarge("the body")
	}
	limit := b.limit
	if request.ContentLength > 0 {
		limit = int(request.ContentLength)
	}
	account := b.lease.account
	body, err := readAll(reportingReader{request.Body, account.Moved}, 0, limit, b.lease.reserve)
	if err := account.Pin(); err != nil {
		return nil, memoryRefusal(err)
	}
	switch {
	case err == nil || isRefusal(err):
		return body, err
	case errors.Is(err, errTooLarge):
		return nil, b.tooLarge("the body")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, plainRefusal(http.StatusRequestTimeout, "slow_body",
			"the body took too long to arrive; send it again, or raise --read-timeout")
	}
	return nil, plainRefusal(http.StatusBadRequest, "broken_body",
		"the body did not arrive whole (%v); send it again", err)
}

func (b bodyReader) decompress(ctx context.Context, encoding string, packed []byte) ([]byte, error) {
	reserve := func(size int) error { return b.lease.prepare(ctx, size, decoderBytes) }
	body, err := decompressors[encoding](b, packed, reserve)
	switch {
	case err == nil || isRefusal(err) || ctx.Err() != nil:
		return body, err
	case errors.Is(err, errTooLarge):
		return nil, b.tooLarge("the decompressed body")
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return nil, plainRefusal(http.StatusRequestEntityTooLarge, "body_too_large",
			"the body needs a zstd window of more than %d bytes; send less, or compress at a lower level", zstdWindow)
	}
	return nil, plainRefusal(http.StatusBadRequest, "broken_body",
		"the body is not valid %s (%v); compress it again, or remove Content-Encoding", encoding, err)
}

// reportingReader reports each read.
type reportingReader struct {
	io.Reader
	report func()
}

func (r reportingReader) Read(p []byte) (int, error) {
	defer r.report()
	return r.Reader.Read(p)
}

// readAll reads up to limit bytes, and has reserve allow each of its buffers.
func readAll(source io.Reader, declared, limit int, reserve func(size int) error) ([]byte, error) {
	var body []byte
	for {
		if len(body) == cap(body) {
			size := nextBuffer(cap(body), declared, limit)
			if err := reserve(size); err != nil {
				return nil, err
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := source.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			return nil, errTooLarge
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			return nil, err
		}
	}
}

// nextBuffer ends with one byte more than limit, by which a body shows that it is too large.
// A size that a compressed body declares saves the steps up to it, but is not trusted.
func nextBuffer(size, declared, limit int) int {
	size = max(growth*size, firstBuffer, declared+1)
	if size >= limit {
		return limit + 1
	}
	return size
}

func (b bodyReader) tooLarge(what string) error {
	return plainRefusal(http.StatusRequestEntityTooLarge, "body_too_large",
		"%s is larger than the limit of %d bytes; send less, or raise the server's --max-body-bytes", what, b.limit)
}

// contentEncoding lists a body's layers of encoding.
func contentEncoding(header http.Header) string {
	var layers []string
	for _, line := range header.Values(echo.HeaderContentEncoding) {
		for layer := range strings.SplitSeq(strings.ToLower(line), ",") {
			layer = strings.TrimSpace(layer)
			if layer != "" && layer != "identity" {
				layers = append(layers, layer)
			}
		}
	}
	return strings.Join(layers, ", ")
}

var decompressors = map[string]func(bodyReader, []byte, func(int) error) ([]byte, error){
	"gzip": bodyReader.gunzip, "x-gzip": bodyReader.gunzip, "zstd": bodyReader.unzstd,
}

func (b bodyReader) gunzip(packed []byte, reserve func(size int) error) ([]byte, error) {
	if err := reserve(0); err != nil { // the decoder's own memory
		return nil, err
	}
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	declared := binary.LittleEndian.Uint32(packed[len(packed)-4:]) // The header alone is longer than this.
	return readAll(plain, int(declared), b.limit, reserve)
}

// newZstdDecoder's DecodeAll keeps to the buffer that it is given, where a stream would
// take a window of whatever size the client names. It has no goroutines, and needs no Close.
func newZstdDecoder() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxWindow(zstdWindow), zstd.WithDecodeAllCapLimit(true))
}

func (b bodyReader) unzstd(packed []byte, reserve func(size int) error) ([]byte, error) {
	var header zstd.Header
	_ = header.Decode(packed) // DecodeAll says what is wrong with it.
	declared := int(min(header.FrameContentSize, uint64(b.limit)))
	for size := 0; size <= b.limit; {
		size = nextBuffer(size, declared, b.limit)
		if err := reserve(size); err != nil {
			return nil, err
		}
		body, err := b.zstd.DecodeAll(packed, make([]byte, 0, size))
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) && len(body) <= b.limit {
			return body, err
		}
	}
	return nil, errTooLarge
}
