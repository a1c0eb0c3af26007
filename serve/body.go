package serve

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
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

// receiveJSON returns a request's plain body, or refuses one that is too large, too slow or
// not in a known encoding. It has reserved the memory for so many parsed copies.
func (s *Server) receiveJSON(x *exchange, copies int) ([]byte, error) {
	header := x.Request().Header
	layers := slices.DeleteFunc(listIn(header, echo.HeaderContentEncoding), isIdentity)
	encoding := strings.Join(layers, ", ")
	if !slices.Contains([]string{"", "gzip", "x-gzip", "zstd"}, encoding) {
		x.Response().Header().Set(echo.HeaderAcceptEncoding, "gzip, zstd")
		return nil, plainRefusal(http.StatusUnsupportedMediaType, "unsupported_body",
			"the Content-Encoding %.40q is not supported; use one layer of gzip or zstd, or none", encoding)
	}
	if strings.HasPrefix(strings.ToLower(header.Get(echo.HeaderContentType)), "multipart/") {
		return nil, plainRefusal(http.StatusUnsupportedMediaType, "unsupported_body",
			"a multipart body is not supported, because gavel reads text only; send the request as JSON")
	}
	// Reading to the end first lets net/http notice a client that leaves.
	body, err := s.receive(x)
	if err == nil && encoding != "" {
		body, err = s.decompress(x, encoding, body)
	}
	if err != nil {
		return nil, err
	}
	return body, s.admitJSON(x, body, copies)
}

func isIdentity(encoding string) bool { return encoding == "identity" }

// admitJSON holds a text to the limits on its shape, and reserves the memory to parse it so many times.
func (s *Server) admitJSON(x *exchange, text []byte, copies int) error {
	if err := x.lease.prepare(x.ctx(), copies*len(text)*perJSONByte, 0); err != nil {
		return err
	}
	entries, err := s.config.Limits.checkShape(text)
	if err != nil {
		return err
	}
	return x.lease.prepare(x.ctx(), copies*entries*perJSONEntry, 0)
}

// receive takes memory as the bytes arrive, since a Content-Length costs a client nothing.
func (s *Server) receive(x *exchange) ([]byte, error) {
	request := x.Request()
	limit := s.config.Limits.BodyBytes
	if request.ContentLength > int64(limit) {
		return nil, s.tooLarge("the body")
	}
	if request.ContentLength > 0 {
		limit = int(request.ContentLength)
	}
	body, err := readAll(io.TeeReader(request.Body, x.lease), 0, limit, x.lease.reserve)
	if err := x.lease.account.Pin(); err != nil {
		return nil, memoryRefusal(err)
	}
	switch {
	case err == nil || is[*refusal](err):
		return body, err
	case errors.Is(err, errTooLarge):
		return nil, s.tooLarge("the body")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, plainRefusal(http.StatusRequestTimeout, "slow_body",
			"the body took too long to arrive; send it again, or raise --read-timeout")
	}
	return nil, plainRefusal(http.StatusBadRequest, "broken_body",
		"the body did not arrive whole (%v); send it again", err)
}

func (s *Server) decompress(x *exchange, encoding string, packed []byte) ([]byte, error) {
	unpack := s.gunzip
	if encoding == "zstd" {
		unpack = s.unzstd
	}
	body, err := unpack(packed, func(size int) error { return x.lease.prepare(x.ctx(), size, decoderBytes) })
	switch {
	case err == nil || is[*refusal](err) || x.ctx().Err() != nil:
		return body, err
	case errors.Is(err, errTooLarge):
		return nil, s.tooLarge("the decompressed body")
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return nil, plainRefusal(http.StatusRequestEntityTooLarge, "body_too_large",
			"the body needs a zstd window of more than %d bytes; send less, or compress at a lower level", zstdWindow)
	}
	return nil, plainRefusal(http.StatusBadRequest, "broken_body",
		"the body is not valid %s (%v); compress it again, or remove Content-Encoding", encoding, err)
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

func (s *Server) tooLarge(what string) error {
	return plainRefusal(http.StatusRequestEntityTooLarge, "body_too_large",
		"%s is larger than the limit of %d bytes; send less, or raise the server's --max-body-bytes",
		what, s.config.Limits.BodyBytes)
}

func (s *Server) gunzip(packed []byte, reserve func(size int) error) ([]byte, error) {
	if err := reserve(0); err != nil { // the decoder's own memory
		return nil, err
	}
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	declared := binary.LittleEndian.Uint32(packed[len(packed)-4:]) // The header alone is longer than this.
	return readAll(plain, int(declared), s.config.Limits.BodyBytes, reserve)
}

// newZstdDecoder's DecodeAll keeps to the buffer that it is given, where a stream would
// take a window of whatever size the client names. It has no goroutines, and needs no Close.
func newZstdDecoder() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxWindow(zstdWindow), zstd.WithDecodeAllCapLimit(true))
}

func (s *Server) unzstd(packed []byte, reserve func(size int) error) ([]byte, error) {
	limit := s.config.Limits.BodyBytes
	var header zstd.Header
	_ = header.Decode(packed) // DecodeAll says what is wrong with it.
	declared := int(min(header.FrameContentSize, uint64(limit)))
	for size := 0; size <= limit; {
		size = nextBuffer(size, declared, limit)
		if err := reserve(size); err != nil {
			return nil, err
		}
		body, err := s.zstd.DecodeAll(packed, make([]byte, 0, size))
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) && len(body) <= limit {
			return body, err
		}
	}
	return nil, errTooLarge
}
