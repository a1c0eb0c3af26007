package kev

import (
	"fmt"

	"gavel/model"
	"gavel/model/internal/qwenrun"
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

func (b *rowBuilder) rows(request *model.Request) (rows []model.Row, usage model.Usage, err error) {
	state := request.State
	if b.dateFacts {
		state, err = withDateFacts(state)
		if err != nil {
			return nil, usage, err
		}
	}
	build := func(encode qwenrun.Encode) []int32 { return delimited(b.state, render(state), encode) }
	prefix, usage, err := qwenrun.State(request, b.tokenizer, maxStateTokens, build)
	if err != nil {
		return nil, usage, err
	}
	rows, err = qwenrun.Rows(request, b.tokenizer, prefix, maxRowTokens, b.row)
	return rows, usage, err
}

func (b *rowBuilder) row(q model.Question, encode qwenrun.Encode) []model.Row {
	row := model.Row{Tokens: delimited(b.question, render(q.Instructions), encode), Temperature: b.temperature}
	for _, option := range q.OptionOrder {
		row.Tokens = append(row.Tokens, delimited(b.open, optionText(q, option), encode)...)
		row.Markers = append(row.Markers, len(row.Tokens))
		row.Tokens = append(row.Tokens, b.close)
	}
	row.Tokens = append(row.Tokens, b.decide)
	return []model.Row{row}
}

func delimited(delimiter int32, text string, encode qwenrun.Encode) []int32 {
	return append([]int32{delimiter}, encode(escapeControlTokens(text))...)
}
