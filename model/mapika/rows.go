package mapika

import (
	"fmt"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/internal/qwenrun"
	"gavel/tokenize"
)

const (
	// maxStateTokens is upstream's. It has no limit for a question, which gets as much again.
	maxStateTokens = 32768
	maxRowTokens   = 2 * maxStateTokens

	maxOptions = 255
	// maxNarrow is the most options of a question that is tokenized as one text. Beyond it,
	// the pieces are tokenized apart, so that each letter is its own token.
	maxNarrow = 10
)

// rowBuilder lays out a request as the model reads it:
//
//	prefix:         Context: state
//	each question:  Question: instructions  Options:  (A) option  (B) option …  Answer: (
type rowBuilder struct {
	*config
	tokenizer tokenize.Tokenizer
	letters   []int32
}

func newRowBuilder(tokenizer tokenize.Tokenizer, c *config) (*rowBuilder, error) {
	letters := letterTokens(tokenizer)
	if len(letters) < maxOptions {
		return nil, fmt.Errorf("%s has tokens for %d of the options' %d letters; "+
			"use the tokenizer that the checkpoint was trained with", qwenrun.TokenizerFile, len(letters), maxOptions)
	}
	return &rowBuilder{c, tokenizer, letters}, nil
}

// letterTokens are those of A to Z, and then of AA to ZZ, that are one token.
func letterTokens(tokenizer tokenize.Tokenizer) (letters []int32) {
	alphabet := strings.Split("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "")
	for _, first := range append([]string{""}, alphabet...) {
		for _, second := range alphabet {
			if ids, err := tokenizer.Encode(first + second); err == nil && len(ids) == 1 {
				letters = append(letters, ids[0])
			}
		}
	}
	return letters
}

func (b *rowBuilder) rows(request *model.Request) ([]model.Row, model.Usage, error) {
	build := func(encode qwenrun.Encode) []int32 { return encode(stateText(request.State)) }
	prefix, usage, err := qwenrun.State(request, b.tokenizer, maxStateTokens, build)
	if err != nil {
		return nil, usage, err
	}
	rows, err := qwenrun.Rows(request, b.tokenizer, prefix, maxRowTokens, b.questionRows)
	if err != nil {
		return nil, usage, err
	}
	// Upstream counts only once all that the rows begin with, also beyond the state.
	usage.InputTokens -= (len(rows) - 1) * len(commonStart(rows))
	return rows, usage, nil
}

func (b *rowBuilder) questionRows(q model.Question, encode qwenrun.Encode) (rows []model.Row) {
	if b.isolates(q) {
		for _, level := range q.OptionOrder {
			rows = append(rows, b.row(q.Type, levelText(q, level), noYes, encode))
		}
		return rows
	}
	options := make([]string, len(q.Options))
	for slot, option := range q.OptionOrder {
		options[slot] = optionText(q, option)
		if b.NeutralizeNone {
			options[slot] = neutralized(options[slot])
		}
	}
	return []model.Row{b.row(q.Type, questionText(q), options, encode)}
}

func (b *rowBuilder) row(kind model.Type, question string, options []string, encode qwenrun.Encode) model.Row {
	const cue = "\nAnswer: ("
	text := "\n\nQuestion: " + question + "\nOptions:"
	var tokens []int32
	if len(options) <= maxNarrow {
		for slot, option := range options {
			text += fmt.Sprintf("\n(%c) %s", 'A'+slot, option)
		}
		tokens = encode(text + cue)
	} else {
		tokens = encode(text)
		for slot, option := range options {
			tokens = append(tokens, slices.Concat(encode("\n("), b.letters[slot:slot+1], encode(") "+option))...)
		}
		tokens = append(tokens, encode(cue)...)
	}
	return qwenrun.ScoredAtItsEnd(tokens, len(options), b.temperatureFor(kind, len(options)))
}

func commonStart(rows []model.Row) []int32 {
	common := rows[0].Tokens
	for _, row := range rows[1:] {
		n := 0
		for n < min(len(common), len(row.Tokens)) && common[n] == row.Tokens[n] {
			n++
		}
		common = common[:n]
	}
	return common
}
