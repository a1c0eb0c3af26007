package tools

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// minLineBytes is the least that is read of a line, so that a refusal can have the message's id.
const minLineBytes = 16 << 20

// Stdio is the SDK's transport of one message to a line. That would end at a line which
// is no message, and decode one of any size many times over, so each is checked first.
// check refuses a message that is too large, and mostBytes is the size from which it does.
func Stdio(in io.Reader, out io.Writer, mostBytes int, check func(message []byte) error) mcp.Transport {
	lines := &checkedLines{in: bufio.NewReader(in), out: out, lineBytes: max(4*mostBytes, minLineBytes), check: check}
	return &mcp.IOTransport{Reader: lines, Writer: lines, MaxLineLength: -1}
}

// checkedLines passes on the lines that are messages, and answers the others itself.
type checkedLines struct {
	in        *bufio.Reader
	lineBytes int
	check     func(message []byte) error
	unread    []byte

	writing sync.Mutex
	out     io.Writer
}

func (l *checkedLines) Close() error { return nil }

func (l *checkedLines) Write(line []byte) (int, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.out.Write(line)
}

func (l *checkedLines) Read(p []byte) (int, error) {
	for len(l.unread) == 0 {
		line, whole, err := l.readLine()
		if err != nil {
			return 0, err
		}
		if len(line) == 0 {
			continue
		}
		refusal := l.refusalOf(line, whole)
		if refusal == nil {
			l.unread = append(line, '\n')
			break
		}
		if err := json.NewEncoder(l).Encode(refusal); err != nil {
			return 0, err
		}
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

// readLine reads to the end of a line, and keeps about lineBytes of it at most.
func (l *checkedLines) readLine() (line []byte, whole bool, _ error) {
	whole = true
	for {
		part, more, err := l.in.ReadLine()
		if err != nil {
			return nil, false, err
		}
		whole = whole && len(line) < l.lineBytes
		if whole {
			line = append(line, part...)
		}
		if !more {
			// PowerShell begins a pipe with a byte-order mark.
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), whole, nil
		}
	}
}

// response is the SDK's, but with the null id that JSON-RPC wants where the request's is not known.
type response struct {
	Version string         `json:"jsonrpc"`
	ID      any            `json:"id"`
	Result  any            `json:"result,omitempty"`
	Error   *jsonrpc.Error `json:"error,omitempty"`
}

func errorResponse(id any, code int64, err error) *response {
	return &response{Version: "2.0", ID: id, Error: &jsonrpc.Error{Code: code, Message: err.Error()}}
}

// envelope is the part of a message that is cheap to decode.
type envelope struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
}

// id is nil unless it is a string or a number.
func (e envelope) id() any {
	if bytes.IndexAny(e.ID, `"-0123456789`) != 0 {
		return nil
	}
	return e.ID
}

func (l *checkedLines) refusalOf(line []byte, whole bool) *response {
	if !whole {
		return errorResponse(nil, jsonrpc.CodeInvalidRequest, fmt.Errorf("the line is over %d bytes", l.lineBytes))
	}
	var message envelope
	err := json.Unmarshal(line, &message)
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		return errorResponse(nil, jsonrpc.CodeParseError, fmt.Errorf("the line is not JSON: %w", err))
	}
	if line[0] != '{' {
		err := errors.New("a line must be one JSON-RPC message; a batch is not supported")
		return errorResponse(nil, jsonrpc.CodeInvalidRequest, err)
	}
	id := message.id()
	if err := l.check(line); err != nil {
		if message.Method != "tools/call" || id == nil {
			return errorResponse(id, jsonrpc.CodeInvalidRequest, err)
		}
		// The caller's model gets to read a tool's error.
		result := map[string]any{"resultType": "complete", "isError": true, "content": textContent(err.Error())}
		return &response{Version: "2.0", ID: id, Result: result}
	}
	decoded, err := jsonrpc.DecodeMessage(line)
	reply, isReply := decoded.(*jsonrpc.Response)
	if err != nil || isReply && reply.Result == nil && reply.Error == nil {
		err := errors.New(`a message needs "jsonrpc": "2.0" and a method, and its id is a string or a number`)
		return errorResponse(id, jsonrpc.CodeInvalidRequest, err)
	}
	return nil
}
