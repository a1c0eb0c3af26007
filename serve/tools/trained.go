package tools

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// Trained returns the questions of the named model, as a request has them, if it is a
// trained head, and otherwise null. The empty name is the default model's.
type Trained func(ctx context.Context, name string) model.Value

// mostListed is how many characters of a head's questions an agent has to read.
const mostListed = 4000

// describeTrained has tools/list tell of a trained head's questions, which no agent could guess.
func describeTrained(trained Trained) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			list, isList := result.(*mcp.ListToolsResult)
			if err != nil || !isList {
				return result, err
			}
			if questions := trained(ctx, ""); questions.Kind != model.Null {
				list.Tools = slices.Clone(list.Tools)
				for i, tool := range list.Tools {
					list.Tools[i] = forTrained(*tool, questions)
				}
			}
			return list, nil
		}
	}
}

func forTrained(tool mcp.Tool, questions model.Value) *mcp.Tool {
	if tool.Name == schemaTool {
		tool.Description += " The model was trained on fixed questions, so prefer " + decideTool + ", which asks those."
		return &tool
	}
	tool.Description += " The model was trained on the following questions, and knows no others. " +
		"To ask them, send only the state: " + plain.Shorten(tree.Text(questions), mostListed)
	written, _ := json.Marshal(tool.InputSchema) // It was read from JSON.
	input, _ := model.ParseValue(written)
	tool.InputSchema = tree.With(input, "required", []string{"state"})
	return &tool
}
