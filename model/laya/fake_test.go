package laya

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/internal/work"
	"gavel/tokenize"
	"gavel/weights"
)

const (
	clsID = 1 + iota
	sepID
	maskID
	// wordID is every word that is not a number.
	wordID

	// Numbers in these ranges tell the parts of a request apart.
	firstInstruction = 1_000
	firstOption      = 1_000_000 // and optionStep more for each option
	optionStep       = 1_000
	firstState       = 2_000_000
)

// numbers makes a token of each word, so that a test can spell out its rows.
type numbers struct{ tokenize.Tokenizer }

func (numbers) Encode(text string) (ids []int32, _ error) {
	for word := range strings.FieldsSeq(text) {
		id, err := strconv.Atoi(word)
		if err != nil {
			id = wordID
		}
		ids = append(ids, int32(id))
	}
	return ids, nil
}

// fakeLaya has the budgets of English Laya, temperatures of 1 and no network.
func fakeLaya() *laya {
	return &laya{
		config: defaultConfig(), positions: 8192, tensors: &weights.Set{},
		rows: &rowBuilder{tokenizer: numbers{}, cls: clsID, sep: sepID, mask: maskID, maskText: "[MASK]"},
	}
}

func span(first, count int) []int32 {
	ids := make([]int32, count)
	for i := range ids {
		ids[i] = int32(first + i)
	}
	return ids
}

func spell(first, count int) string { return strings.Trim(fmt.Sprint(span(first, count)), "[]") }

// question has options of the given numbers of words. Laya adds 2 tokens to its
// instructions, and 1 to a choice's option, 2 to a noul's and 3 to a score's.
func question(kind model.Type, instructions int, options ...int) model.Question {
	q := model.Question{ID: "q", Type: kind, Instructions: model.Text(spell(firstInstruction, instructions))}
	for i, words := range options {
		text := spell(firstOption+i*optionStep, words)
		option := model.Option{Label: text}
		if kind != model.Choice {
			option = model.Option{Label: strconv.Itoa(i), Description: model.Text(text)}
		}
		q.Options = append(q.Options, option)
	}
	return q
}

func alike(options, words int) []int { return slices.Repeat([]int{words}, options) }

func request(state int, questions ...model.Question) *model.Request {
	return &model.Request{State: model.Text(spell(firstState, state)), Questions: questions}
}

// seen is a row, taken apart.
type seen struct {
	model.Row
	// options are indexes into the question's, in slot order.
	options []int
	state   []int32
}

func takeApart(row model.Row) seen {
	s := seen{Row: row}
	for _, token := range row.Tokens {
		if token >= firstState {
			s.state = append(s.state, token)
		} else if token >= firstOption && token%optionStep == 0 {
			s.options = append(s.options, int(token-firstOption)/optionStep)
		}
	}
	return s
}

// judge is a Runner that scores each slot by a function, and keeps its rows.
type judge struct {
	logit func(row seen, slot int) float64
	rows  []seen
	calls int
}

func (j *judge) run(_ context.Context, rows []model.Row) ([]model.Output, error) {
	j.calls++
	outputs := make([]model.Output, len(rows))
	for i, row := range rows {
		s := takeApart(row)
		j.rows, outputs[i].Logits = append(j.rows, s), make([]float32, len(row.Markers))
		for slot := range row.Markers {
			if j.logit != nil {
				outputs[i].Logits[slot] = float32(j.logit(s, slot))
			}
		}
	}
	return outputs, work.CheckRows(rows)
}

func (j *judge) answer(r *model.Request) (*model.Result, error) {
	return fakeLaya().Answer(context.Background(), r, j.run)
}

func (j *judge) tokens() (total int) {
	for _, row := range j.rows {
		total += len(row.Tokens)
	}
	return total
}

// erratic depends on the whole row, as a model's logits do.
func erratic(row seen, slot int) float64 {
	hash := uint32(slot + 1)
	for _, token := range row.Tokens {
		hash = (hash ^ uint32(token)) * 16777619
	}
	return float64(hash>>16) / 8192
}

func failing(err error) model.Runner {
	return func(context.Context, []model.Row) ([]model.Output, error) { return nil, err }
}
