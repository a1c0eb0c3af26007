package endpoint

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

func readAnswers(redact func(string) string, body model.Value, questions []dataset.Question, into *Reply) error {
	for i, question := range questions {
		answer := tree.At(body, "answers", question.ID)
		label, probabilities, err := readAnswer(answer, question)
		if err != nil {
			return &quoting{fmt.Sprintf("the answer to %q %v", question.ID, err), plain.Shorten(redact(string(tree.JSON(answer))), 120)}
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

// readNotes takes a server that says that it cut, and not where, to have cut every question.
func (e *Endpoint) readNotes(body model.Value, questions []dataset.Question, cut bool) []Note {
	cutIDs := tree.At(body, "usage", "truncated_questions").Items
	notes := make([]Note, len(questions))
	for i, question := range questions {
		answer := tree.At(body, "answers", question.ID)
		listed := slices.ContainsFunc(cutIDs, func(id model.Value) bool { return id.Text == question.ID })
		abstained := tree.At(answer, "x_abstention").Text == "abstained"
		notes[i] = Note{
			AnsweredBy:    plain.Shorten(e.Redact(tree.At(answer, "x_answered_by").Text), 200),
			FallbackError: plain.Shorten(e.Redact(tree.At(answer, "x_fallback_error").Text), 400),
			Unsure:        abstained || tree.At(answer, "x_low_confidence").Text == "true",
			Cut:           listed || cut && len(cutIDs) == 0,
		}
		if threshold := number(answer, "x_abstention_threshold"); threshold != nil {
			notes[i].Threshold = *threshold
		}
	}
	if !slices.ContainsFunc(notes, func(note Note) bool { return note != Note{} }) {
		return nil
	}
	return notes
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
		if probabilities, err = readProbabilities(answer, question.Labels); err != nil {
			return "", nil, err
		}
	default:
		choice := tree.At(answer, "choice")
		if label = choice.Text; choice.Kind != model.String || !slices.Contains(question.Labels, label) {
			return "", nil, errors.New("is not one of the options")
		}
		if tree.At(answer, "probabilities").Kind != model.Null {
			probabilities, err = readProbabilities(answer, question.Labels)
		}
		return label, probabilities, err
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
