package endpoint

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

func readAnswers(body model.Value, questions []dataset.Question, into *Reply) error {
	for i, question := range questions {
		answer := tree.At(body, "answers", question.ID)
		label, probabilities, err := readAnswer(answer, question)
		if err != nil {
			failure := fmt.Sprintf("the answer to %q %v", question.ID, err)
			return &quotingError{failure, string(tree.JSON(answer)), shortQuote}
		}
		into.Answers = append(into.Answers, label)
		if i == 0 {
			into.Probabilities = probabilities
		} else {
			into.Later = append(into.Later, probabilities)
		}
	}
	return nil
}

func readAnswer(answer model.Value, question dataset.Question) (label string, probabilities []float64, err error) {
	if answer.Kind == model.Null {
		return "", nil, errors.New("is missing")
	}
	switch question.Type {
	case model.Noul:
		yes := number(answer, "noul")
		if yes == nil || *yes > 1 {
			return "", nil, errors.New("has no probability")
		}
		probabilities = []float64{1 - *yes, *yes}
	case model.Score:
		probabilities, err = readProbabilities(answer, question.Labels)
		if err != nil {
			return "", nil, err
		}
	default:
		choice := tree.At(answer, "choice")
		if choice.Kind != model.String || !slices.Contains(question.Labels, choice.Text) {
			return "", nil, errors.New("is not one of the options")
		}
		if tree.At(answer, "probabilities").Kind != model.Null {
			probabilities, err = readProbabilities(answer, question.Labels)
		}
		return choice.Text, probabilities, err
	}
	return question.Labels[floats.MaxIdx(probabilities)], probabilities, nil
}

func readProbabilities(answer model.Value, labels []string) ([]float64, error) {
	probabilities := make([]float64, len(labels))
	for i, label := range labels {
		p := number(answer, "probabilities", label)
		if p == nil || *p > 1 {
			return nil, fmt.Errorf("has no probability for %q", label)
		}
		probabilities[i] = *p
	}
	// Jev rounds each to two decimals.
	if math.Abs(floats.Sum(probabilities)-1) > 0.005*float64(len(labels))+1e-9 {
		return nil, errors.New("has probabilities that do not sum to 1")
	}
	return probabilities, nil
}
