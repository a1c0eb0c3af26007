package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/tree"
)

// This file reads rows that carry their own questions, as four published sets lay them out.

var errNoQuestions = errors.New("the row carries no questions")

// embedded parses a cell that holds a JSON object or array as text, as a table's must.
func embedded(cell model.Value) model.Value {
	if cell.Kind != model.String {
		return cell
	}
	parsed, err := model.ParseValue([]byte(cell.Text))
	if err != nil || parsed.Kind != model.Object && parsed.Kind != model.Array {
		return cell
	}
	return parsed
}

// carriedQuestions returns a row's questions by their ids, with any answers still inside.
func carriedQuestions(r Record, format Format) (questions model.Value, sole bool, err error) {
	given := r.field("question")
	questions = tree.Of(soleID, embedded(given))
	sole = embedded(given).Kind == model.Object
	if !sole {
		given = r.field("questions")
		questions = embedded(given)
	}
	switch {
	case given.IsBlank():
		err = errNoQuestions
	case questions.Kind != model.Object:
		err = errors.New(`"questions" must be a JSON object that maps ids to questions`)
	case format == Parquet && given.Kind != model.String:
		err = errors.New("the questions are a struct, which gives every row the options of all; " +
			"store them as JSON text")
	}
	return questions, sole, err
}

// definingFields are all of a question that is sent, so that no answer goes with it under any name.
var definingFields = []string{"type", "instructions", "criteria", "labels", "option_order"}

func carriedSet(r Record, format Format) (*QuestionSet, error) {
	questions, _, err := carriedQuestions(r, format)
	if err != nil {
		return nil, err
	}
	// The other fields stay for the check, which finds a misspelt one.
	for i, q := range questions.Fields {
		questions.Fields[i].Value = withoutNotes(q.Value)
	}
	checked, err := Questions(tree.Of("questions", questions))
	if err != nil {
		return nil, err
	}
	for i, q := range checked {
		question := &questions.Fields[i].Value
		question.Fields = slices.DeleteFunc(question.Fields, func(f model.Field) bool {
			return !slices.Contains(definingFields, f.Key)
		})
		// Jev refuses a list of labels.
		if q.Type == model.Choice && tree.At(*question, "criteria").Kind == model.Array {
			criteria := tree.Of()
			for _, label := range q.Labels {
				tree.Add(&criteria, label, model.Value{})
			}
			*question = tree.With(*question, "criteria", criteria)
		}
	}
	request := tree.Of("questions", questions)
	return &QuestionSet{Request: request, RequestJSON: tree.JSON(request), Questions: checked}, nil
}

// withoutNotes drops what the sets write inside a question for their own use: its
// label, its source, and a list of a noul's two answers.
func withoutNotes(question model.Value) model.Value {
	isNoul := tree.At(question, "type").Text == string(model.Noul)
	question.Fields = slices.DeleteFunc(question.Fields, func(f model.Field) bool {
		return f.Key == "label" || f.Key == "src" || isNoul && f.Key != "criteria" && listsNoAndYes(f.Value)
	})
	return question
}

func listsNoAndYes(list model.Value) bool {
	isWord := func(item model.Value) bool { return noulWords[fold(item.Text)] != "" }
	return len(list.Items) == 2 && isWord(list.Items[0]) && isWord(list.Items[1]) && list.Items[0].Kind != model.Number
}

// answerCells hold right answers in one layout or another.
var answerCells = column{names: []string{"expected", "gold", "questions", "_meta"}}

// carriedAnswers returns what a row says of each question's answer, by its id: a
// label, or an object that holds one.
func carriedAnswers(r Record, format Format) (answers model.Value, err error) {
	questions, sole, err := carriedQuestions(r, format)
	if err != nil {
		return answers, err
	}
	if sole {
		return tree.Of(soleID, embedded(r.field("expected"))), nil
	}
	for _, given := range []model.Value{r.field("gold"), r.field("expected"), meta(r, "gold")} {
		answers := embedded(given)
		if answers.IsBlank() {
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

func meta(r Record, key string) model.Value { return tree.At(embedded(r.field("_meta")), key) }

// labelFromRows reads the answers, ids and tags of rows that carry their questions.
func (p *pass) labelFromRows(rows []Row, examples []Example) (note string, err error) {
	if p.options.LabelColumn+p.options.FirstLevel != "" {
		return "", fmt.Errorf("the rows of %s carry their own questions and answers; "+
			"drop --label-column and --first-level, or add --questions", p.Name)
	}
	rounded := 0
	for at, row := range rows {
		example := &examples[at]
		answers, err := carriedAnswers(row.Record, p.Format)
		if err != nil {
			return "", p.rowFault(row.Line, err)
		}
		for _, q := range example.QuestionSet.Questions {
			answer := tree.At(answers, q.ID)
			label, gold, err := q.readExpected(answer)
			if err != nil {
				return "", p.rowFault(row.Line, fmt.Errorf("the answer to %q %w", q.ID, err))
			}
			if answer.Kind != model.Object && gold.Score != nil {
				rounded++
			}
			example.Labels = append(example.Labels, label)
			example.Golds = append(example.Golds, gold)
		}
		for _, tag := range embedded(row.field("tags")).Items {
			example.Tags = append(example.Tags, tree.Text(tag))
		}
		example.ID = cmp.Or(example.ID, meta(row.Record, "id").Text)
	}
	labelled := slices.ContainsFunc(examples, Example.IsLabelled)
	switch {
	case !labelled && !p.options.LabelsOptional:
		return "", fmt.Errorf(`%s has questions but no right answers; give each row "expected": {"ID": ANSWER}`, p.Name)
	case !labelled:
		return " and no labels", nil
	case rounded > 0:
		return fmt.Sprintf(", %d score(s) counted as the nearest level", rounded), nil
	}
	return "", nil
}
