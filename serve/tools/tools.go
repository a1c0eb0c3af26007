// Package tools offers decisions as the tools of an MCP server, over any transport.
package tools

import (
	"context"
	_ "embed"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gavel/model"
	"gavel/model/schema"
	"gavel/model/tree"
)

// descriptions has the tools as tools/list gives them.
//
//go:embed tools.json
var descriptions []byte

const schemaTool = "decide_schema"

// Version is what a server says that it is.
var Version = "devel"

// Call is a call of a tool. Its arguments are unread, so that a server can count their cost first.
type Call struct {
	Arguments []byte
	// TakesSchema says that the arguments may spell out more than their own size.
	TakesSchema bool

	schema     *schema.Schema
	thresholds model.Thresholds
}

// Decider reads a call and answers it. It returns the reply of /v1/systemone too.
type Decider func(context.Context, *Call) ([]model.Answer, model.Value, error)

// NewServer returns a server whose tools ask decide. Whatever goes wrong in a
// call is a tool error, which the caller's model gets to read.
func NewServer(decide Decider) *mcp.Server {
	// The tools never change, so no client need hold a stream open to hear of it.
	options := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	server := mcp.NewServer(&mcp.Implementation{Name: "gavel", Version: Version}, options)
	var listed []*mcp.Tool
	if err := json.Unmarshal(descriptions, &listed); err != nil {
		panic(err)
	}
	for _, tool := range listed {
		// The generic mcp.AddTool would sort the keys of the arguments, and with them the options.
		server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			reply, err := answer(ctx, decide, &Call{Arguments: request.Params.Arguments, TakesSchema: tool.Name == schemaTool})
			if err != nil {
				return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}, nil
			}
			return &mcp.CallToolResult{StructuredContent: json.RawMessage(reply), Content: []mcp.Content{&mcp.TextContent{Text: string(reply)}}}, nil
		})
	}
	return server
}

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

// Read returns the request that the arguments make, and its body for /v1/systemone.
func (c *Call) Read() (request *model.Request, body model.Value, err error) {
	text := c.Arguments
	if len(text) == 0 {
		text = []byte("{}")
	}
	if body, err = model.ParseValue(text); err != nil {
		return nil, body, err
	}
	switch given := tree.At(body, "schema"); {
	case !c.TakesSchema && given.Kind != model.Null:
		return nil, body, refuse("schema", "this tool would not read it; call "+schemaTool)
	case c.TakesSchema && tree.At(body, "questions").Kind != model.Null:
		return nil, body, refuse("questions", "this tool would not read them; call decide")
	case c.TakesSchema:
		if c.schema, err = schema.Parse(given); err != nil {
			return nil, body, refuse("schema", err.Error())
		}
		body = tree.With(tree.Without(body, "schema"), "questions", c.schema.Questions())
		text = tree.JSON(body)
	}
	if request, err = model.ParseRequest(text); err != nil {
		return nil, body, err
	}
	c.thresholds = request.MinConfidence
	return request, body, nil
}

func refuse(argument, reason string) error {
	return &model.RequestError{Fault: model.FaultValue, Path: []string{argument}, Reason: reason}
}
