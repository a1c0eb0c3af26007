package serve

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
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

// mcpExchange is the HTTP request that a tool was called in.
type mcpExchange struct {
	echo.Context
	lease *lease
	start time.Time
}

type mcpExchangeKey struct{}

// mcpHandler serves the tools with no sessions and no streams, so that nothing
// outlasts the request that paid for it.
func (s *Server) mcpHandler() echo.HandlerFunc {
	server := tools.NewServer(s.callTool, s.trainedQuestions)
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// checkHost and receiveJSON have seen to these, by the server's own settings.
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1,
	})
	return func(c echo.Context) error {
		x := &mcpExchange{Context: c, start: time.Now()}
		x.lease = s.leaseFor(c)
		defer x.lease.end()

		if err := x.lease.reserve(perMCPSession); err != nil {
			return err
		}
		body, err := s.receiveJSON(c, x.lease, mcpCopies)
		if err != nil {
			return err
		}
		if bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("[")) {
			return plainRefusal(http.StatusBadRequest, "invalid_request",
				"a JSON-RPC batch is not supported; send one message in each request")
		}
		c.Response().Before(func() {
			x.lease.awaitClient()
			startWriting(c)
		})
		request := c.Request().WithContext(context.WithValue(c.Request().Context(), mcpExchangeKey{}, x))
		request.Body = io.NopCloser(bytes.NewReader(body))
		sdk.ServeHTTP(c.Response(), request)
		if !c.Response().Committed {
			return request.Context().Err()
		}
		return nil
	}
}

func (s *Server) trainedQuestions(_ context.Context, name string) model.Value {
	set := s.models.Load()
	if set == nil {
		return model.Value{}
	}
	m := set.lookUp(name)
	if m == nil || m.info.Fit == nil || len(m.info.Fit.Trained) == 0 {
		return model.Value{}
	}
	return model.QuestionsValue(m.info.Fit.Trained)
}

// callTool runs on a goroutine of the SDK's, which the HTTP request waits for.
func (s *Server) callTool(ctx context.Context, tool *tools.Call) ([]model.Answer, model.Value, error) {
	x := ctx.Value(mcpExchangeKey{}).(*mcpExchange)
	reply, err := s.answerTool(x, tool)
	if err != nil {
		x.Set(toolErrorKey, err)
		return nil, model.Value{}, refusalFor(err, x.Request())
	}
	return reply.Answers, reply.Value(), nil
}

func (s *Server) answerTool(x *mcpExchange, tool *tools.Call) (_ Reply, err error) {
	defer catchPanic(&err)
	// Unlike the SDK's context, this one ends when the client leaves or the server stops.
	ctx := x.Request().Context()
	if tool.TakesSchema {
		if err := x.lease.reserve(perSchema); err != nil {
			return Reply{}, err
		}
	}
	tool.Admit = func(text []byte) error {
		entries, err := s.config.Limits.checkShape(text)
		if err != nil {
			return err
		}
		return x.lease.prepare(ctx, len(text)*perJSONByte+entries*perJSONEntry, 0)
	}
	request, _, err := tool.Read()
	if err != nil {
		return Reply{}, err
	}
	asked := single(request)
	asked.replyScale = mcpReplyScale
	request.NoCache = forbidsCache(x.Request().Header)
	replies, timing, err := s.decide(ctx, asked, x.lease)
	s.noteReplies(x, replies, timing, x.start)
	if err != nil {
		return Reply{}, err
	}
	return replies[0], nil
}
