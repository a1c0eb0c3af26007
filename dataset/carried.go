package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// This file reads rows that carry their own questions, as four published sets lay them out.

var errNoQuestions = errors.New("the row carries no questions")

// Gold is what a row says of a right answer beyond its label.
type Gold struct {
	// Probabilities follow the question's labels, or are nil.
	Probabilities []float64
	// Score is a score's mean level, which may lie between two, or nil.
	Score *float64
}

// embedded parses a cell that holds a JSON object or array as text, as a table's must.
func embedded(cell model.Value) model.Value {
	if cell.Kind == model.String {
		if parsed, err := model.ParseValue([]byte(cell.Text)); err == nil && (parsed.Kind == model.Object || parsed.Kind == model.Array) {
			return parsed
		}
	}
	return cell
}

// carriedQuestions returns a row's questions by their ids, with any answers still inside.
func carriedQuestions(cells model.Value, format Format) (questions model.Value, sole bool, err error) {
	cell := tree.At(cells, "question")
	if sole = embedded(cell).Kind == model.Object; sole {
		questions = tree.Of(soleID, embedded(cell))
	} else {
		cell = tree.At(cells, "questions")
		questions = embedded(cell)
	}
	switch {
	case cell.IsBlank():
		err = errNoQuestions
	case questions.Kind != model.Object:
		err = errors.New(`"questions" must be a JSON object that maps ids to questions`)
	case format == Parquet && cell.Kind != model.String:
		err = errors.New("the questions are a struct, which gives every row the options of all; store them as JSON text")
	}
	return questions, sole, err
}

// asksOf sends only the fields that define a question, so that no answer goes with it under any name.
func asksOf(questions model.Value) (*Asks, error) {
	checked := model.Value{Kind: model.Object}
	for _, q := range questions.Fields {
		checked.Fields = append(checked.Fields, model.Field{Key: q.Key, Value: tree.Without(tree.Without(q.Value, "label"), "src")})
	}
	parsed, err := Questions(tree.Of("questions", checked))
	if err != nil {
		return nil, err
	}
	for i, q := range parsed {
		question := &checked.Fields[i].Value
		question.Fields = slices.DeleteFunc(question.Fields, func(f model.Field) bool {
			return !slices.Contains([]string{"type", "instructions", "criteria", "labels", "option_order"}, f.Key)
		})
		// Jev refuses a list of labels.
		if q.Type == model.Choice && tree.At(*question, "criteria").Kind == model.Array {
			criteria := model.Value{Kind: model.Object}
			for _, label := range q.Labels {
				criteria.Fields = append(criteria.Fields, model.Field{Key: label})
			}
			*question = tree.With(*question, "criteria", criteria)
		}
	}
	request := tree.Of("questions", checked)
	return &Asks{Request: request, Spelling: tree.JSON(request), Questions: parsed}, nil
}

// answerCells hold right answers in one layout or another.
var answerCells = column{names: []string{"expected", "gold", "questions", "_meta"}}

// carriedAnswers returns what a row says of each question's answer, by its id: a
// label, or an object that holds one.
func carriedAnswers(cells, questions model.Value, sole bool) (answers model.Value, err error) {
	if sole {
		return tree.Of(soleID, tree.At(cells, "expected")), nil
	}
	for _, cell := range []model.Value{tree.At(cells, "gold"), tree.At(cells, "expected"), tree.At(embedded(tree.At(cells, "_meta")), "gold")} {
		if answers = embedded(cell); answers.IsBlank() {
			continue
		}
		if answers.Kind != model.Object {
			return answers, errors.New("the right answers must be a JSON object that maps ids to answers")
		}
		for _, answer := range answers.Fields {
			if answer.Value.Kind != model.Null && tree.At(questions, answer.Key).Kind == model.Null {
				return answers, fmt.Errorf("there is an answer for %q, but no such question", answer.Key)
			}
		}
		return answers, nil
	}
	for _, q := range questions.Fields {
		answers = tree.With(answers, q.Key, tree.At(q.Value, "label"))
	}
	return answers, nil
}

// readAnswer returns a nil label where the row has none.
func (q *Question) readAnswer(answer model.Value) (label *string, gold Gold, err error) {
	if answer.Kind == model.Object {
		if gold, err = q.readGold(answer); err != nil {
			return nil, gold, err
		}
		if answer = tree.At(answer, "label"); answer.Kind == model.Null && gold.Probabilities != nil {
			return &q.Labels[slices.Index(gold.Probabilities, slices.Max(gold.Probabilities))], gold, nil
		}
	}
	if answer.IsBlank() {
		return nil, gold, nil
	}
	// In these sets levels count from 0, whatever they are called.
	if level, err := strconv.ParseFloat(strings.TrimSpace(answer.Text), 64); q.Type == model.Score && err == nil {
		if !(level >= 0 && level <= float64(len(q.Labels)-1)) {
			return nil, gold, fmt.Errorf("%s is not a level from 0 to %d", answer.Text, len(q.Labels)-1)
		}
		if gold.Score == nil && level != math.Round(level) {
			gold.Score = &level
		}
		return &q.Labels[int(math.Round(level))], gold, nil
	}
	matched, err := q.Match(tree.Text(answer))
	return &matched, gold, err
}

func (q *Question) readGold(answer model.Value) (gold Gold, err error) {
	if score, err := strconv.ParseFloat(tree.At(answer, "score").Text, 64); err == nil && q.Type == model.Score {
		gold.Score = &score
	}
	for _, field := range tree.At(answer, "probabilities").Fields {
		at := slices.Index(q.Labels, field.Key)
		p, err := strconv.ParseFloat(field.Value.Text, 64)
		if at < 0 || err != nil || !(p >= 0 && p <= 1) {
			return gold, fmt.Errorf("has %q: %s, which is not an option's probability", field.Key, tree.JSON(field.Value))
		}
		if gold.Probabilities == nil {
			gold.Probabilities = make([]float64, len(q.Labels))
		}
		gold.Probabilities[at] = p
	}
	return gold, nil
}
