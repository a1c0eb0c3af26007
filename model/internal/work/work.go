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

// overshoot is how far past a limit tokens are still counted, so that the error
// for input that is a little too long can give its exact size.
const overshoot = 4096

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
	if request.MaxTokens == 0 || tokens-overshoot <= request.MaxTokens {
		return nil
	}
	return &model.TooLongError{
		What: "the request", Tokens: tokens, AtLeast: true, Limit: request.MaxTokens, Remedy: lessWork,
	}
}

// Allowance is a token budget that several texts share. It stops the tokenizer early
// on input that will be refused anyway. The zero Allowance has no limit.
type Allowance struct {
	// Refusal is the error for too many, without its count. A Limit of 0 allows any.
	Refusal model.TooLongError
	// Used counts the tokens so far.
	Used int
}

// AllowanceOf is the budget for all of a request's texts.
func AllowanceOf(request *model.Request) *Allowance {
	return &Allowance{Refusal: model.TooLongError{What: "the request", Limit: request.MaxTokens, Remedy: lessWork}}
}

// StateAllowance is the budget for a request's state. There is none if the state may be
// truncated, since the usage must then say how many tokens were dropped.
func StateAllowance(request *model.Request, limit int, remedy string) *Allowance {
	if request.Overflow == model.OverflowTruncate {
		return &Allowance{}
	}
	return &Allowance{Refusal: model.TooLongError{What: "the state", Limit: limit, Remedy: remedy}}
}

// Encode tokenizes a text, and fails only if it is far beyond the limit. The caller
// refuses one that is a little too long.
func (a *Allowance) Encode(tokenizer tokenize.Tokenizer, text string) ([]int32, error) {
	remaining := math.MaxInt
	if limit := a.Refusal.Limit; limit > 0 {
		remaining = min(limit, math.MaxInt-overshoot) + overshoot - a.Used
	}
	ids, err := tokenize.EncodeUpTo(tokenizer, text, remaining)
	if tooMany, is := errors.AsType[*tokenize.TooManyError](err); is {
		refusal := a.Refusal
		refusal.Tokens, refusal.AtLeast = a.Used+tooMany.AtLeast, true
		return nil, &refusal
	}
	a.Used += len(ids)
	return ids, err
}

// Run computes rows and adds them to usage. Their prefix is for the caller to count.
// A pass reads mapped files, so checkWeights must find them unchanged before and after it.
func Run(
	ctx context.Context, run model.Runner, rows []model.Row, usage *model.Usage, checkWeights func() error,
) ([]model.Output, error) {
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
