package endpoint

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"gavel/bench/internal/record"
	"gavel/bench/internal/workload"
	"gavel/internal/plain"
	"gavel/model"
)

func readAnswers(redact func(string) string, body tree, questions []workload.Question, into *record.Reply) error {
	for i, question := range questions {
		answer := body.at("answers", question.ID)
		label, probabilities, err := readAnswer(answer, question)
		if err != nil {
			return fmt.Errorf("the answer to %q %w: %s", question.ID, err, plain.Shorten(redact(answer.String()), 120))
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

func readAnswer(answer tree, question workload.Question) (label string, probabilities []float64, err error) {
	if answer.value == nil {
		return "", nil, errors.New("is missing")
	}
	switch question.Type {
	case model.Noul:
		yes := answer.at("noul").number()
		if yes == nil || *yes > 1 {
			return "", nil, errors.New("has no probability")
		}
		probabilities = []float64{1 - *yes, *yes}
	case model.Score:
		if probabilities, err = readProbabilities(answer, question.Labels); err != nil {
			return "", nil, err
		}
	default:
		label, named := answer.at("choice").value.(string)
		if !named || !slices.Contains(question.Labels, label) {
			return "", nil, errors.New("is not one of the options")
		}
		if answer.at("probabilities").value != nil {
			probabilities, err = readProbabilities(answer, question.Labels)
		}
		return label, probabilities, err
	}
	return question.Labels[floats.MaxIdx(probabilities)], probabilities, nil
}

func readProbabilities(answer tree, labels []string) ([]float64, error) {
	probabilities := make([]float64, len(labels))
	for i, label := range labels {
		p := answer.at("probabilities", label).number()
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
