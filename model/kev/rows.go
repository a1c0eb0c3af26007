package kev

import (
	"fmt"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/qwenrun"
	"gavel/model/internal/work"
	"gavel/tokenize"
)

// Upstream's limits.
const (
	maxStateTokens = 65536
	maxRowTokens   = 73728
)

// rowBuilder lays out a request as Kev reads it:
//
//	prefix:         STATE state
//	each question:  QUESTION instructions  OPEN option CLOSE  OPEN option CLOSE …  DECIDE
type rowBuilder struct {
	tokenizer                            tokenize.Tokenizer
	state, question, open, close, decide int32
	temperature                          float64
	dateFacts                            bool
}

func newRowBuilder(tokenizer tokenize.Tokenizer, temperature float64, dateFacts bool) (*rowBuilder, error) {
	b := &rowBuilder{tokenizer: tokenizer, temperature: temperature, dateFacts: dateFacts}
	ids := []*int32{&b.state, &b.question, &b.open, &b.close, &b.decide}
	tokens := []string{"<|fim_prefix|>", "<|fim_middle|>", "<|box_start|>", "<|box_end|>", "<|fim_suffix|>"}
	for i, token := range tokens {
		id, known := tokenizer.ID(token)
		if !known {
			return nil, fmt.Errorf("%s lacks Kev's delimiter %s; "+
				"use the tokenizer that the checkpoint was trained with", qwenrun.TokenizerFile, token)
		}
		*ids[i] = id
	}
	return b, nil
}

// encode returns a delimiter and the tokens of text.
func (b *rowBuilder) encode(delimiter int32, text string, allowance *work.Allowance) ([]int32, error) {
	ids, err := allowance.Encode(b.tokenizer, escapeControlTokens(text))
	return append([]int32{delimiter}, ids...), err
}

// rows returns a row for each order of each question. Its usage counts the prefix only.
func (b *rowBuilder) rows(request *model.Request) ([]model.Row, model.Usage, error) {
	prefix, usage, err := b.prefix(request)
	if err != nil {
		return nil, usage, err
	}
	branches := make([]branch, len(request.Questions))
	count := 0
	total := len(prefix)
	allowance := work.AllowanceOf(request)
	allowance.Used = len(prefix)
	for i, q := range request.Questions {
		if err := work.CheckSoFar(request, total); err != nil {
			return nil, usage, err
		}
		branches[i], err = b.branch(q, allowance)
		if err != nil {
			return nil, usage, err
		}
		length := branches[i].length()
		if tokens := len(prefix) + length; tokens > maxRowTokens {
			return nil, usage, &model.TooLongError{
				What:   fmt.Sprintf("question %.80q with the state", q.ID),
				Tokens: tokens, Limit: maxRowTokens, Remedy: "shorten the state or the question",
			}
		}
		orderCount := orders.Count(q, request.Orders)
		count += orderCount
		total += orderCount * length
		if usage.StateTokensDropped > 0 {
			usage.Truncated = append(usage.Truncated, q.ID)
		}
	}
	if err := work.Check(request, count, total); err != nil {
		return nil, usage, err
	}
	rows := make([]model.Row, 0, count)
	for i, q := range request.Questions {
		for _, order := range orders.Of(q, request.Orders) {
			row := b.row(branches[i], order)
			row.Prefix, row.Type, row.Temperature = prefix, q.Type, b.temperature
			rows = append(rows, row)
		}
	}
	return rows, usage, nil
}

func (b *rowBuilder) prefix(request *model.Request) (prefix []int32, usage model.Usage, err error) {
	state := request.State
	if b.dateFacts {
		state, err = withDateFacts(state)
		if err != nil {
			return nil, usage, err
		}
	}
	allowance := work.StateAllowance(request, maxStateTokens, `shorten it, or set overflow to "truncate"`)
	prefix, err = b.encode(b.state, render(state), allowance)
	if err != nil {
		return nil, usage, err
	}
	if len(prefix) > maxStateTokens && request.Overflow != model.OverflowTruncate {
		tooLong := allowance.Refusal
		tooLong.Tokens = len(prefix)
		return nil, usage, &tooLong
	}
	kept := min(len(prefix), maxStateTokens)
	usage = model.Usage{InputTokens: kept, StateTokens: len(prefix), StateTokensDropped: len(prefix) - kept}
	return prefix[:kept], usage, nil
}

// branch is the tokens of a question, each part after its opening delimiter.
type branch struct {
	instructions []int32
	options      [][]int32
}

func (b *rowBuilder) branch(q model.Question, allowance *work.Allowance) (parts branch, err error) {
	if q.NoulLabels != nil {
		return parts, &model.UnsupportedError{
			Field:  "questions." + q.ID + ".labels",
			Reason: `Kev always reads "no" and "yes"; describe them in criteria`,
		}
	}
	parts.instructions, err = b.encode(b.question, render(q.Instructions), allowance)
	if err != nil {
		return parts, err
	}
	parts.options = make([][]int32, len(q.Options))
	for i := range q.Options {
		parts.options[i], err = b.encode(b.open, optionText(q, i), allowance)
		if err != nil {
			return parts, err
		}
	}
	return parts, nil
}

// length counts the row's tokens, with each CLOSE and the DECIDE.
func (parts branch) length() int {
	length := len(parts.instructions) + 1
	for _, option := range parts.options {
		length += len(option) + 1
	}
	return length
}

func (b *rowBuilder) row(parts branch, order []int) (row model.Row) {
	row.Tokens = append(make([]int32, 0, parts.length()), parts.instructions...)
	for _, option := range order {
		row.Tokens = append(row.Tokens, parts.options[option]...)
		row.Markers = append(row.Markers, len(row.Tokens))
		row.Tokens = append(row.Tokens, b.close)
	}
	row.Tokens = append(row.Tokens, b.decide)
	return row
}
