package laya

import (
	"fmt"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/internal/pyfmt"
	"gavel/model/internal/work"
	"gavel/tokenize"
)

// Upstream's rules for sharing the head budget.
const (
	maxOptionTokens       = 48
	minOptionTokens       = 4
	instructionsReserve   = 16
	minInstructionsTokens = 8
)

// rowSpecials counts a row's CLS and its three SEPs.
const rowSpecials = 4

// rowBuilder lays out a question as Laya reads it:
//
//	CLS instructions SEP  MASK option  MASK option …  SEP state SEP
type rowBuilder struct {
	tokenizer      tokenize.Tokenizer
	cls, sep, mask int32
	maskText       string
}

// head is upstream's word for the start of a row, which head_max_len limits: the tokens
// of a question. It is not the decision head. Each option starts with its marker.
type head struct {
	kind         model.Type
	instructions []int32
	options      [][]int32
}

// encode blanks out the mask token, which would add a marker. Upstream leaves
// the other special tokens live, so we do too.
func (b *rowBuilder) encode(text string, allowance *work.Allowance) ([]int32, error) {
	return allowance.Encode(b.tokenizer, strings.ReplaceAll(text, b.maskText, " "))
}

// head tokenizes all of a question, with its options in the order of q.Options.
func (b *rowBuilder) head(q model.Question, allowance *work.Allowance) (h head, err error) {
	instructions := ""
	if !q.Instructions.IsBlank() {
		instructions = render(q.Instructions)
	}
	h.kind = q.Type
	h.instructions, err = b.encode(string(q.Type)+" question: "+instructions, allowance)
	if err != nil {
		return h, err
	}
	for i := range q.Options {
		ids, err := b.encode(" "+optionText(q, i), allowance)
		if err != nil {
			return h, err
		}
		h.options = append(h.options, append([]int32{b.mask}, ids...))
	}
	return h, nil
}

func optionText(q model.Question, index int) string {
	option := q.Options[index]
	switch q.Type {
	case model.Score:
		return fmt.Sprintf("level %d: %s", index, render(option.Description))
	case model.Noul:
		labels := []string{"false", "true"}
		if q.NoulLabels != nil {
			labels = q.NoulLabels
		}
		label := strings.TrimFunc(labels[index], pyfmt.IsSpace)
		if option.Description.IsBlank() {
			return label + []string{": no, the statement does not hold", ": yes, the statement holds"}[index]
		}
		return label + ": " + render(option.Description)
	default:
		if option.Description.IsBlank() {
			return option.Label
		}
		return option.Label + ": " + render(option.Description)
	}
}

func render(v model.Value) string {
	if v.Kind == model.String {
		return v.Text
	}
	return v.PythonJSON()
}

// pick returns the head with only the given options, in that order.
func (h head) pick(options []int) head {
	picked := head{kind: h.kind, instructions: h.instructions, options: make([][]int32, len(options))}
	for slot, option := range options {
		picked.options[slot] = h.options[option]
	}
	return picked
}

// longestPair is the largest head that a row must be able to hold, since any two
// options may have to meet.
func (h head) longestPair() head {
	longestFirst := slices.SortedFunc(slices.Values(h.options), func(a, b []int32) int { return len(b) - len(a) })
	h.options = longestFirst[:min(2, len(h.options))]
	return h
}

// size counts the tokens that the head budget covers.
func (h head) size() int { return len(h.instructions) + tokensIn(h.options) }

func tokensIn(options [][]int32) (tokens int) {
	for _, option := range options {
		tokens += len(option)
	}
	return tokens
}

// stateBudget is how many tokens of the state fit a row beside the head. It is negative
// if the head itself does not fit.
func (h head) stateBudget(maxLen int) int { return maxLen - h.size() - rowSpecials }

// exceeds reports whether upstream would cut the head.
func (h head) exceeds(budget int) bool { return h.truncate(budget).size() < h.size() }

// truncate cuts the head to a budget as upstream does. The result can exceed it.
func (h head) truncate(budget int) head {
	cut := head{kind: h.kind, options: slices.Clone(h.options)}
	cutOptions := func(limit int) {
		for i, option := range cut.options {
			cut.options[i] = option[:min(len(option), limit)]
		}
	}
	cutOptions(1 + maxOptionTokens)
	if budget-cut.size() < instructionsReserve {
		cutOptions(max(minOptionTokens, (budget-instructionsReserve)/len(cut.options)))
	}
	cut.instructions = h.instructions[:min(len(h.instructions), max(minInstructionsTokens, budget-cut.size()))]
	return cut
}

func (b *rowBuilder) row(h head, state []int32) model.Row {
	tokens := make([]int32, 0, h.size()+len(state)+rowSpecials)
	tokens = append(tokens, b.cls)
	tokens = append(tokens, h.instructions...)
	tokens = append(tokens, b.sep)
	markers := make([]int, len(h.options))
	for i, option := range h.options {
		markers[i] = len(tokens)
		tokens = append(tokens, option...)
	}
	optionsEnd := len(tokens)
	tokens = append(tokens, b.sep)
	tokens = append(tokens, state...)
	tokens = append(tokens, b.sep)
	return model.Row{Tokens: tokens, Markers: markers, OptionsEnd: optionsEnd, Type: h.kind}
}
