package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// Gold is what a row says of a right answer beyond its label.
type Gold struct {
	// Probabilities follow the question's labels, or are nil.
	Probabilities []float64
	// Score is a score's mean level, which may lie between two, or nil.
	Score *float64
}

// readExpected reads a label, or an object such as an answer of Jev's. The label is nil where the row has none.
func (q *Question) readExpected(answer model.Value) (label *string, gold Gold, err error) {
	if answer.Kind == model.Object {
		gold, err = q.readGold(answer)
		if err != nil {
			return nil, gold, err
		}
		answer, err = q.labelInside(answer, gold)
		if err != nil {
			return nil, gold, err
		}
	}
	if answer.IsBlank() {
		return nil, gold, nil
	}
	level, err := strconv.ParseFloat(strings.TrimSpace(answer.Text), 64)
	if q.Type != model.Score || err != nil {
		matched, err := q.Match(tree.Text(answer))
		return &matched, gold, err
	}
	// In these sets levels count from 0, whatever they are called.
	if !(level >= 0 && level <= float64(len(q.Labels)-1)) {
		return nil, gold, fmt.Errorf("%s is not a level from 0 to %d", answer.Text, len(q.Labels)-1)
	}
	if gold.Score == nil && level != math.Round(level) {
		gold.Score = &level
	}
	return &q.Labels[int(math.Round(level))], gold, nil
}

// labelInside returns null only for an object that has nothing to say. Parquet's structs fill those with nulls.
func (q *Question) labelInside(answer model.Value, gold Gold) (model.Value, error) {
	for _, key := range []string{"label", "choice"} {
		if label := tree.At(answer, key); label.Kind != model.Null {
			return label, nil
		}
	}
	if gold.Probabilities != nil {
		return model.Text(q.Labels[floats.MaxIdx(gold.Probabilities)]), nil
	}
	if label := tree.At(answer, string(q.Type)); label.Kind != model.Null {
		return label, nil
	}
	saysNone := slices.ContainsFunc(answer.Fields, func(f model.Field) bool { return f.Key == "label" })
	saysMore := slices.ContainsFunc(answer.Fields, func(f model.Field) bool {
		return f.Key != "type" && f.Value.Kind != model.Null
	})
	if saysMore && !saysNone {
		shown := plain.Shorten(tree.Text(answer), 60)
		return answer, fmt.Errorf(`is %s, with no "label", %q or "probabilities"`, shown, q.Type)
	}
	return model.Value{}, nil
}

func (q *Question) readGold(answer model.Value) (gold Gold, err error) {
	score, err := strconv.ParseFloat(tree.At(answer, "score").Text, 64)
	if err == nil && q.Type == model.Score {
		gold.Score = &score
	}
	for _, field := range tree.At(answer, "probabilities").Fields {
		at := slices.Index(q.Labels, field.Key)
		p, err := strconv.ParseFloat(field.Value.Text, 64)
		if at < 0 || err != nil || !(p >= 0 && p <= 1) {
			return gold, fmt.Errorf("has %q: %s, which is not an option's probability",
				field.Key, tree.JSON(field.Value))
		}
		if gold.Probabilities == nil {
			gold.Probabilities = make([]float64, len(q.Labels))
		}
		gold.Probabilities[at] = p
	}
	if q.Type == model.Noul && gold.Probabilities == nil && tree.At(answer, "noul").Kind == model.Number {
		_, gold.Probabilities, err = q.ReadAnswer(answer)
		return gold, err
	}
	return gold, nil
}
