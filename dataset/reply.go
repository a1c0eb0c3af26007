package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"gavel/model"
	"gavel/model/tree"
)

// Reply is a logged reply of /v1/systemone.
type Reply struct {
	Model string
	// Answers follow the example's questions.
	Answers []Answer
	Usage   Usage
	// Body is the whole reply. Only [Source.Calls] keeps it.
	Body model.Value
}

// Answer is a logged answer. Its Label is empty if the reply has none for the question.
type Answer struct {
	Label string
	// Probabilities follow the question's labels, or are nil.
	Probabilities []float64
	// By names the fallback, if the reply says that it gave this answer.
	By string
	// Local says that a gavel server's own model gave it, and not the server's fallback.
	Local bool
}

// Usage is what replies say that they took. Cost is in dollars.
type Usage struct {
	InputTokens, OutputTokens, Cost float64
	HasTokens, HasCost              bool
}

func readUsage(usage model.Value) Usage {
	input, hasTokens := numberAt(usage, "input_tokens")
	output, _ := numberAt(usage, "output_tokens")
	cost, hasCost := numberAt(usage, "cost")
	return Usage{InputTokens: input, OutputTokens: output, Cost: cost, HasTokens: hasTokens, HasCost: hasCost}
}

func (u *Usage) add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.Cost += other.Cost
	u.HasTokens = u.HasTokens || other.HasTokens
	u.HasCost = u.HasCost || other.HasCost
}

// numberAt finds a number that is not negative.
func numberAt(v model.Value, path ...any) (float64, bool) {
	v = tree.At(v, path...)
	number, err := strconv.ParseFloat(v.Text, 64)
	if v.Kind != model.Number || err != nil || number < 0 {
		return 0, false
	}
	return number, true
}

// readReply reads the answers to questions, of which those with no id were not asked.
func readReply(body model.Value, questions []Question, local bool) (*Reply, error) {
	reply := &Reply{
		Model:   tree.At(body, "model").Text,
		Answers: make([]Answer, len(questions)),
		Usage:   readUsage(tree.At(body, "usage")),
		Body:    body,
	}
	for i, q := range questions {
		if q.ID == "" {
			continue
		}
		given := tree.At(body, "answers", q.ID)
		label, probabilities, err := q.ReadAnswer(given)
		if err != nil {
			return nil, fmt.Errorf("the answer to %q %w", q.ID, err)
		}
		by := tree.At(given, "x_answered_by").Text
		reply.Answers[i] = Answer{Label: label, Probabilities: probabilities, By: by, Local: local && by == ""}
	}
	return reply, nil
}

// ReadAnswer reads an answer in Jev's form. A choice may come with no probabilities.
// The error continues "the answer to q".
func (q *Question) ReadAnswer(answer model.Value) (label string, probabilities []float64, err error) {
	if answer.Kind == model.Null {
		return "", nil, errors.New("is missing")
	}
	switch q.Type {
	case model.Noul:
		yes, found := numberAt(answer, "noul")
		if !found || yes > 1 {
			return "", nil, errors.New("has no probability")
		}
		probabilities = []float64{1 - yes, yes}
	case model.Choice:
		choice := tree.At(answer, "choice")
		if choice.Kind != model.String || !slices.Contains(q.Labels, choice.Text) {
			return "", nil, errors.New("is not one of the options")
		}
		label = choice.Text
		if tree.At(answer, "probabilities").Kind == model.Null {
			return label, nil, nil
		}
		fallthrough
	default:
		probabilities, err = q.readProbabilities(answer)
		if err != nil {
			return "", nil, err
		}
	}
	return cmp.Or(label, q.Labels[floats.MaxIdx(probabilities)]), probabilities, nil
}

func (q *Question) readProbabilities(answer model.Value) ([]float64, error) {
	probabilities := make([]float64, len(q.Labels))
	for i, label := range q.Labels {
		p, found := numberAt(answer, "probabilities", label)
		if !found || p > 1 {
			return nil, fmt.Errorf("has no probability for %q", label)
		}
		probabilities[i] = p
	}
	// Jev rounds each to two decimals.
	if math.Abs(floats.Sum(probabilities)-1) > 0.005*float64(len(q.Labels))+1e-9 {
		return nil, errors.New("has probabilities that do not sum to 1")
	}
	return probabilities, nil
}
