// Package work limits and counts what a request costs, alike for every family.
package work

import (
	"context"
	"fmt"

	"gavel/model"
)

// Check refuses a request whose rows would total more tokens than it may use.
func Check(request *model.Request, rows, tokens int) error {
	if request.MaxTokens == 0 || tokens <= request.MaxTokens {
		return nil
	}
	refusal := &model.TooLongError{
		What: "the request", Tokens: tokens, Limit: request.MaxTokens,
		Remedy: "shorten the state, or send fewer questions, options or orders",
	}
	if rows > 1 {
		refusal.What = fmt.Sprintf("the %d rows of the request", rows)
	}
	return refusal
}

// Run computes rows and adds them to usage. Their prefix is for the caller to count.
func Run(ctx context.Context, run model.Runner, rows []model.Row, usage *model.Usage) ([]model.Output, error) {
	outputs, err := run(ctx, rows)
	if err != nil {
		return nil, err
	}
	if len(outputs) != len(rows) {
		return nil, fmt.Errorf("the runner gave %d outputs for %d rows", len(outputs), len(rows))
	}
	for i, row := range rows {
		usage.Rows++
		usage.InputTokens += len(row.Tokens)
		if outputs[i].Rechecked {
			usage.Rechecked++
		}
	}
	return outputs, nil
}
