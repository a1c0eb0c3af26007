package serve

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gavel/model"
	"gavel/model/schema"
	"gavel/serve/tools"
)

const (
	// The SDK reads and decodes a message several times, and keeps its copies until it has replied.
	mcpCopies = 8
	// perMCPSession is its goroutines and buffers.
	perMCPSession = 128 << 10
	// A result holds the reply twice, and in each the SDK writes < with six bytes.
	mcpReplyScale = 12
	// perSchema is the questions that a schema can stand for.
	perSchema = schema.MaxTextBytes*perTextByte + 2*schema.MaxOptions*perJSONEntry
)

// mcpHandler serves the tools with no sessions and no streams, so that nothing
// outlasts the request that paid for it.
func (s *Server) mcpHandler() func(*exchange) error {
	server := tools.NewServer(s.callTool, s.trainedQuestions)
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// checkHost and receiveJSON have seen to these, by the server's own settings.
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1,
	})
	return func(x *exchange) error {
		if err := x.lease.reserve(perMCPSession); err != nil {
			return err
		}
		body, err := s.receiveJSON(x, mcpCopies)
		if err != nil {
			return err
		}
		if bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("[")) {
			return plainRefusal(http.StatusBadRequest, "invalid_request",
				"a JSON-RPC batch is not supported; send one message in each request")
		}
		x.Request().Body = io.NopCloser(bytes.NewReader(body))
		sdk.ServeHTTP(x.Response(), x.Request())
		if !x.Response().Committed {
			return x.ctx().Err()
		}
		return nil
	}
}

func (s *Server) trainedQuestions(_ context.Context, name string) model.Value {
	set := s.models.Load()
	if set == nil || set.lookUp(name) == nil {
		return model.Value{}
	}
	return TrainedQuestions(set.lookUp(name).info)
}

// callTool runs on a goroutine of the SDK's, which the HTTP request waits for. It goes by
// that request's context, since the SDK's does not end when the client leaves.
func (s *Server) callTool(ctx context.Context, tool *tools.Call) ([]model.Answer, model.Value, error) {
	x := ctx.Value(exchangeKey{}).(*exchange)
	x.err = s.answerTool(x, tool)
	if x.err != nil {
		return nil, model.Value{}, refusalFor(x.err, x.Request())
	}
	return x.replies[0].Answers, x.replies[0].Value(), nil
}

func (s *Server) answerTool(x *exchange, tool *tools.Call) (err error) {
	defer catchPanic(&err)
	if tool.TakesSchema {
		if err := x.lease.reserve(perSchema); err != nil {
			return err
		}
	}
	tool.Admit = func(text []byte) error { return s.admitJSON(x, text, 1) }
	request, _, err := tool.Read()
	if err != nil {
		return err
	}
	asked := single(request)
	asked.replyScale = mcpReplyScale
	return s.answer(x, asked)
}
