// Package work limits and counts what a request costs, alike for every family.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gavel/model"
	"gavel/tokenize"
)

// countedBeyond is how far past a limit tokens are still counted, so that a near
// miss is told its exact size.
const countedBeyond = 4096

const lessWork = "shorten the state, or send fewer questions, options or orders"

// Check refuses a request whose rows would total more tokens than it may use.
func Check(request *model.Request, rows, tokens int) error {
	if request.MaxTokens == 0 || tokens <= request.MaxTokens {
		return nil
	}
	refusal := &model.TooLongError{What: "the request", Tokens: tokens, Limit: request.MaxTokens, Remedy: lessWork}
	if rows > 1 {
		refusal.What = fmt.Sprintf("the %d rows of the request", rows)
	}
	return refusal
}

// CheckSoFar stops the planning of a request that is already far beyond its limit.
func CheckSoFar(request *model.Request, tokens int) error {
	if request.MaxTokens == 0 || tokens-countedBeyond <= request.MaxTokens {
		return nil
	}
	return &model.TooLongError{What: "the request", Tokens: tokens, AtLeast: true, Limit: request.MaxTokens, Remedy: lessWork}
}

// Allowance bounds the tokenizing of texts whose tokens must all be read.
type Allowance struct {
	// Refusal is the error for too many, without its count. A Limit of 0 allows any.
	Refusal model.TooLongError
	// Used counts the tokens so far.
	Used int
}

// AllowanceOf is for all of a request's texts.
func AllowanceOf(request *model.Request) *Allowance {
	return &Allowance{Refusal: model.TooLongError{What: "the request", Limit: request.MaxTokens, Remedy: lessWork}}
}

// Encode gives up on a text that goes far beyond the limit. A near miss is for the caller to refuse.
func (a *Allowance) Encode(tokenizer tokenize.Tokenizer, text string) ([]int32, error) {
	most := math.MaxInt
	if limit := a.Refusal.Limit; limit > 0 {
		most = min(limit, math.MaxInt-countedBeyond) + countedBeyond - a.Used
	}
	ids, err := tokenize.EncodeUpTo(tokenizer, text, most)
	if tooMany, is := errors.AsType[*tokenize.TooManyError](err); is {
		refusal := a.Refusal
		refusal.Tokens, refusal.AtLeast = a.Used+tooMany.AtLeast, true
		return nil, &refusal
	}
	a.Used += len(ids)
	return ids, err
}

// Run computes rows and adds them to usage. Their prefix is for the caller to count.
// The outputs stand only if checkWeights passes after them, as a pass reads mapped files.
func Run(ctx context.Context, run model.Runner, rows []model.Row, usage *model.Usage, checkWeights func() error) ([]model.Output, error) {
	if err := checkWeights(); err != nil {
		return nil, err
	}
	outputs, err := run(ctx, rows)
	if err := cmp.Or(checkWeights(), err); err != nil {
		return nil, err
	}
	if len(outputs) != len(rows) {
		return nil, fmt.Errorf("the runner gave %d outputs for %d rows", len(outputs), len(rows))
	}
	for _, row := range rows {
		usage.Rows++
		usage.InputTokens += len(row.Tokens)
	}
	return outputs, nil
}
