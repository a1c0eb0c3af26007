package pointer

import (
	"cmp"
	"context"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/work"
)

// Answer hands all rows to run at once, so that the state is prefilled once.
func (m *pointerModel) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	rows, usage, err := m.layout(request)
	if err != nil {
		return nil, err
	}
	cached := false
	for i, row := range rows {
		// Where a state was cut to several lengths, each is a prefix of its own.
		if i == 0 || len(row.Prefix) != len(rows[i-1].Prefix) {
			cached = !request.NoCache && m.cache.contains(m.keyOf(row.Prefix))
		}
		rows[i].NoCache = request.NoCache
		rows[i].PrefixCached = cached
		rows[i].Temperature = m.temperature(row.Type) * cmp.Or(request.Temperature, 1)
	}
	outputs, err := work.Run(ctx, run, rows, &usage, m.checkWeights)
	if err != nil {
		return nil, err
	}
	usage.StateCached = outputs[0].PrefixCached
	result := &model.Result{Answers: make([]model.Answer, len(request.Questions)), Usage: usage}
	for i, q := range request.Questions {
		var answers []model.Answer
		for _, order := range orders.Of(q, request.Orders) {
			q.OptionOrder = order
			answer, err := model.NewAnswer(q, outputs[0].Logits, m.temperature(q.Type))
			if err != nil {
				return nil, err
			}
			answers = append(answers, answer)
			outputs = outputs[1:]
		}
		result.Answers[i] = orders.Mean(answers, request.Orders).Tempered(request.Temperature)
	}
	return result, nil
}

func (m *pointerModel) checkWeights() error {
	for _, file := range m.files {
		if err := file.Check(); err != nil {
			return err
		}
	}
	return nil
}
