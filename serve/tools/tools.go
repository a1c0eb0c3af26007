// Package tools offers decisions as the tools of an MCP server, over any transport.
package tools

import (
	"context"
	_ "embed"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gavel/model"
	"gavel/model/tree"
)

// descriptions has the tools as tools/list gives them.
//
//go:embed tools.json
var descriptions []byte

const (
	decideTool = "decide"
	schemaTool = "decide_schema"
)

// Version is what a server says that it is.
var Version = "devel"

// Decider reads a call and answers it. It returns the reply of /v1/systemone too.
type Decider func(context.Context, *Call) ([]model.Answer, model.Value, error)

// NewServer returns a server whose tools ask decide. Whatever goes wrong in a
// call is a tool error, which the caller's model gets to read.
func NewServer(decide Decider, trained Trained) *mcp.Server {
	// The tools never change, so no client need hold a stream open to hear of it.
	options := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	server := mcp.NewServer(&mcp.Implementation{Name: "gavel", Version: Version}, options)
	server.AddReceivingMiddleware(describeTrained(trained))
	var listed []*mcp.Tool
	if err := json.Unmarshal(descriptions, &listed); err != nil {
		panic(err)
	}
	for _, tool := range listed {
		// The generic mcp.AddTool would sort the keys of the arguments, and with them the options.
		server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			call := &Call{Arguments: request.Params.Arguments, TakesSchema: tool.Name == schemaTool}
			call.trained = func(name string) model.Value { return trained(ctx, name) }
			reply, err := answer(ctx, decide, call)
			if err != nil {
				return &mcp.CallToolResult{IsError: true, Content: textContent(err.Error())}, nil
			}
			content := textContent(string(reply))
			return &mcp.CallToolResult{StructuredContent: json.RawMessage(reply), Content: content}, nil
		})
	}
	return server
}

func textContent(text string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: text}} }

func answer(ctx context.Context, decide Decider, call *Call) ([]byte, error) {
	answers, reply, err := decide(ctx, call)
	if err != nil {
		return nil, err
	}
	if call.schema != nil {
		values := model.Field{Key: "values", Value: call.schema.Values(answers, call.thresholds)}
		reply.Fields = slices.Insert(tree.Without(reply, "values").Fields, 0, values)
	}
	return reply.MarshalJSON()
}
