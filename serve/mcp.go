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
	// The SDK reads and decodes a message twice, and keeps its copies until it has replied.
	mcpParses     = 4
	mcpKeptCopies = 12
	// perMCPSession is its goroutines and buffers.
	perMCPSession = 128 << 10
	// A result holds the reply twice, and in each the SDK spells < with six bytes.
	mcpReplyScale = 12
	// A schema's questions are written as JSON, with up to six bytes for one, and parsed.
	perSchema = 6*schema.MaxTextBytes*perParsedByte + 2*schema.MaxOptions*perParsedEntry
)

// mcpExchange is the HTTP request that a tool was called in.
type mcpExchange struct {
	echo.Context
	expense *expense
	start   time.Time
}

type mcpExchangeKey struct{}

// mcpHandler serves the tools with no sessions and no streams, so that nothing
// outlasts the request that paid for it.
func (s *Server) mcpHandler() echo.HandlerFunc {
	server := tools.NewServer(s.callTool)
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// checkHost and readBody have seen to these, by the server's own settings.
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1,
	})
	return func(c echo.Context) error {
		x := &mcpExchange{Context: c, start: time.Now()}
		e, end := s.expenseOf(c)
		defer end()
		defer e.account.AwaitClient() // to read a refusal

		e.fixed += perMCPSession
		body, entries, err := s.readBody(c, e, mcpParses)
		if err != nil {
			return err
		}
		if bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("[")) {
			return plainRefusal(http.StatusBadRequest, "invalid_request", "a JSON-RPC batch is not supported; send one message in each request")
		}
		x.expense, e.parsed = e, len(body)*mcpKeptCopies+entries*2*perKeptEntry
		c.Response().Before(func() {
			e.prepared()
			e.account.AwaitClient()
			startWriting(c)
		})
		request := c.Request().WithContext(context.WithValue(c.Request().Context(), mcpExchangeKey{}, x))
		request.Body = io.NopCloser(bytes.NewReader(body))
		if sdk.ServeHTTP(c.Response(), request); !c.Response().Committed {
			return request.Context().Err()
		}
		return nil
	}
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
	ctx, e := x.Request().Context(), x.expense
	if tool.TakesSchema {
		if err := e.hold(perSchema); err != nil {
			return Reply{}, err
		}
	}
	request, _, err := tool.Read()
	if err != nil {
		return Reply{}, err
	}
	asked := single(request)
	request.NoCache, asked.replyScale = forbidsCache(x.Request().Header), mcpReplyScale
	replies, timing, err := s.decide(ctx, asked, e)
	if s.noteReplies(x, replies, timing, x.start); err != nil {
		return Reply{}, err
	}
	return replies[0], nil
}
