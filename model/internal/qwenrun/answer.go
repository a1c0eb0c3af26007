package qwenrun

import (
	"cmp"
	"context"
	"slices"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/work"
)

// Answer hands all rows to run at once, so that the state is prefilled once.
func (m *qwenModel) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	for _, q := range request.Questions {
		if q.NoulLabels != nil {
			return nil, &model.UnsupportedError{
				Field:  "questions." + q.ID + ".labels",
				Reason: "this model has its own words for false and true; describe the two in criteria",
			}
		}
	}
	laidOut, usage, err := m.layout(request)
	if err != nil {
		return nil, err
	}
	rows := slices.Clone(laidOut)
	cached := false
	for i, row := range rows {
		// Where a state was cut to several lengths, each is a prefix of its own.
		if i == 0 || len(row.Prefix) != len(rows[i-1].Prefix) {
			cached = !request.NoCache && m.cache.contains(m.keyOf(row.Prefix))
		}
		rows[i].NoCache = request.NoCache
		rows[i].PrefixCached = cached
		rows[i].Temperature = cmp.Or(row.Temperature, 1) * cmp.Or(request.Temperature, 1)
	}
	outputs, err := work.Run(ctx, run, rows, &usage, m.checkWeights)
	if err != nil {
		return nil, err
	}
	usage.StateCached = outputs[0].PrefixCached
	answers, err := m.answers(request, laidOut, outputs)
	if err != nil {
		return nil, err
	}
	for i, answer := range answers {
		answers[i] = answer.Tempered(request.Temperature)
	}
	return &model.Result{Answers: answers, Usage: usage}, nil
}

// RowPerQuestion is the [Answers] of a layout with a row for each question in each of its [orders.Of].
func RowPerQuestion(request *model.Request, rows []model.Row, outputs []model.Output) ([]model.Answer, error) {
	means := make([]model.Answer, len(request.Questions))
	for i, q := range request.Questions {
		var answers []model.Answer
		for _, order := range orders.Of(q, request.Orders) {
			q.OptionOrder = order
			answer, err := model.NewAnswer(q, outputs[0].Logits, cmp.Or(rows[0].Temperature, 1))
			if err != nil {
				return nil, err
			}
			answers = append(answers, answer)
			rows, outputs = rows[1:], outputs[1:]
		}
		means[i] = orders.Mean(answers, request.Orders)
	}
	return means, nil
}

func (m *qwenModel) checkWeights() error {
	for _, file := range m.files {
		if err := file.Check(); err != nil {
			return err
		}
	}
	return nil
}
