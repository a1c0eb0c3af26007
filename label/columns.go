package label

import (
	"cmp"
	"slices"
	"strconv"

	"gavel/dataset"
	"gavel/model"
	"gavel/target/bulk"
)

// DefaultThreshold is for the answers that come with none of their own.
const DefaultThreshold = 0.9

// A question's columns are its id and a suffix.
const (
	answerSuffix      = "_answer"
	probabilitySuffix = "_probability"
	unsureSuffix      = "_unsure"
	answeredBySuffix  = "_answered_by"
)

// anyUnsureColumn lets one filter find the rows to review, since a spreadsheet cannot join filters with "or".
const anyUnsureColumn = "unsure"

func (r *run) columns() (columns []dataset.Column) {
	add := func(name string, kind model.Kind) { columns = append(columns, dataset.Column{Name: name, Kind: kind}) }
	for _, id := range r.ids {
		add(id+answerSuffix, model.String)
		add(id+probabilitySuffix, model.Number)
		if r.Review {
			add(id+unsureSuffix, model.Bool)
			add(id+answeredBySuffix, model.String)
		}
	}
	if r.hasAnyUnsure() {
		add(anyUnsureColumn, model.Bool)
	}
	return columns
}

func (r *run) hasAnyUnsure() bool { return r.Review && len(r.ids) > 1 }

// cells returns what is added to a row. With no result, they are null.
func (r *run) cells(row dataset.Row, result *bulk.Result) (cells []model.Field) {
	if row.QuestionSet == nil {
		return nil
	}
	add := func(name string, value model.Value) { cells = append(cells, model.Field{Key: name, Value: value}) }
	for i, q := range row.QuestionSet.Questions {
		var answer, probability, unsure, answeredBy model.Value
		if result != nil {
			a := result.Answers[i]
			answer = row.QuestionSet.Answer(i, a.Option)
			probability = numberCell(a.Probability)
			unsure = r.unsureCell(a)
			answeredBy = model.Text(cmp.Or(a.AnsweredBy, result.Model, r.title))
		}
		add(q.ID+answerSuffix, answer)
		add(q.ID+probabilitySuffix, probability)
		if r.Review {
			add(q.ID+unsureSuffix, unsure)
			add(q.ID+answeredBySuffix, answeredBy)
		}
	}
	if r.hasAnyUnsure() {
		var unsure model.Value
		if result != nil {
			unsure = r.unsureCell(result.Answers...)
		}
		add(anyUnsureColumn, unsure)
	}
	return cells
}

func numberCell(number *float64) model.Value {
	if number == nil {
		return model.Value{}
	}
	return model.Value{Kind: model.Number, Text: strconv.FormatFloat(*number, 'f', -1, 64)}
}

// unsureCell says whether any of the answers is unsure. It is null if none has a probability to go by.
func (r *run) unsureCell(answers ...bulk.Answer) model.Value {
	if !slices.ContainsFunc(answers, func(a bulk.Answer) bool { return a.Probability != nil }) {
		return model.Value{}
	}
	unsure := slices.ContainsFunc(answers, func(a bulk.Answer) bool { return isUnsure(a, r.Threshold) })
	return model.Value{Kind: model.Bool, Text: strconv.FormatBool(unsure)}
}

// thresholdOf returns the user's threshold, else the answer's own, else the default.
func thresholdOf(a bulk.Answer, given float64) float64 {
	return cmp.Or(given, a.Threshold, DefaultThreshold)
}

// isUnsure goes by the probability as its column has it, so that a filter on either finds the same rows.
func isUnsure(a bulk.Answer, given float64) bool {
	if a.Probability == nil {
		return false
	}
	if given == 0 && (a.Unsure || a.Threshold == model.NoThreshold) {
		return true
	}
	return *a.Probability < thresholdOf(a, given)
}
