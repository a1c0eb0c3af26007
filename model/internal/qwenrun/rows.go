package qwenrun

import (
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/work"
	"gavel/tokenize"
)

// Encode tokenizes a piece of a row. Whoever hands it out keeps its first error.
type Encode func(text string) []int32

func encoder(tokenizer tokenize.Tokenizer, allowance *work.Allowance, firstError *error) Encode {
	return func(text string) (ids []int32) {
		if *firstError == nil {
			ids, *firstError = allowance.Encode(tokenizer, text)
		}
		return ids
	}
}

// State returns the prefix that build makes of a request's state, and its usage. One beyond
// the limit is refused, or under the policy truncate keeps its start.
func State(
	request *model.Request, tokenizer tokenize.Tokenizer, limit int, build func(Encode) []int32,
) (prefix []int32, usage model.Usage, err error) {
	allowance := work.StateAllowance(request, limit, `shorten it, or set overflow to "truncate"`)
	prefix = build(encoder(tokenizer, allowance, &err))
	if err != nil {
		return nil, usage, err
	}
	kept := min(len(prefix), limit)
	usage = model.Usage{InputTokens: kept, StateTokens: len(prefix), StateTokensDropped: len(prefix) - kept}
	if usage.StateTokensDropped == 0 {
		return prefix, usage, nil
	}
	if request.Overflow != model.OverflowTruncate {
		tooLong := allowance.Refusal
		tooLong.Tokens = len(prefix)
		return nil, usage, &tooLong
	}
	for _, q := range request.Questions {
		usage.Truncated = append(usage.Truncated, q.ID)
	}
	return prefix[:kept], usage, nil
}

// Rows has build lay out each question in each of its [orders.Of], which it gets as the
// question's OptionOrder. The rows follow the prefix, and with it must be within the limit.
func Rows(
	request *model.Request, tokenizer tokenize.Tokenizer, prefix []int32, limit int,
	build func(model.Question, Encode) []model.Row,
) (rows []model.Row, err error) {
	allowance := work.AllowanceOf(request)
	encode := encoder(tokenizer, allowance, &err)
	total := len(prefix)
	for _, q := range request.Questions {
		for _, q.OptionOrder = range orders.Of(q, request.Orders) {
			if err := work.CheckSoFar(request, total); err != nil {
				return nil, err
			}
			allowance.Used = total
			built := build(q, encode)
			if err != nil {
				return nil, err
			}
			for _, row := range built {
				if tokens := len(prefix) + len(row.Tokens); tokens > limit {
					return nil, &model.TooLongError{
						What:   fmt.Sprintf("question %.80q with the state", q.ID),
						Tokens: tokens, Limit: limit, Remedy: "shorten the state or the question",
					}
				}
				row.Prefix, row.Type = prefix, q.Type
				rows = append(rows, row)
				total += len(row.Tokens)
			}
		}
	}
	return rows, work.Check(request, len(rows), total)
}

// ScoredAtItsEnd is a row whose last token gives the logits of all its options.
func ScoredAtItsEnd(tokens []int32, options int, temperature float64) model.Row {
	return model.Row{Tokens: tokens, Markers: slices.Repeat([]int{len(tokens) - 1}, options), Temperature: temperature}
}

// LastPosition is the [Head.Positions] of such rows.
func LastPosition(row model.Row) []int { return []int{len(row.Tokens) - 1} }

// Text is a string itself, and any other value as Python's json.dumps writes it.
func Text(v model.Value) string {
	if v.Kind == model.String {
		return v.Text
	}
	return v.PythonJSON()
}
