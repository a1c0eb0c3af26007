package laya

import (
	"context"
	"slices"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/work"
	"gavel/model/queueing"
)

// Answer holds a tournament for each question, in each order of its options, over each
// window of the state. For most questions that is one tournament of one row.
func (m *laya) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	r, err := m.newPlanner(request)
	if err != nil {
		return nil, err
	}
	plans := make([][]*plan, len(request.Questions))
	var total queueing.Plan
	for i, q := range request.Questions {
		if err := work.CheckSoFar(request, total.Tokens); err != nil {
			return nil, err
		}
		plans[i], err = r.plans(q, orders.Of(q, request.Orders))
		if err != nil {
			return nil, err
		}
		addWork(&total, plans[i])
	}
	if err := work.Check(request, total.Rows, total.Tokens); err != nil {
		return nil, err
	}
	queueing.Declare(ctx, total)
	var tournaments []*tournament
	for _, p := range slices.Concat(plans...) {
		tournaments = append(tournaments, p.start()...)
	}
	for len(tournaments) > 0 {
		if err := m.playRound(ctx, r, tournaments, run); err != nil {
			return nil, err
		}
		tournaments = slices.DeleteFunc(tournaments, (*tournament).over)
	}

	result := &model.Result{Answers: make([]model.Answer, len(plans)), Usage: r.usage}
	for i, q := range request.Questions {
		if slices.ContainsFunc(plans[i], func(p *plan) bool { return p.widened }) {
			result.Usage.Widened = append(result.Usage.Widened, q.ID)
		}
		answers := make([]model.Answer, len(plans[i]))
		for order, p := range plans[i] {
			answers[order] = p.answer()
		}
		result.Answers[i] = orders.Mean(answers, request.Orders).Tempered(request.Temperature)
	}
	return result, nil
}

func addWork(total *queueing.Plan, plans []*plan) {
	for _, p := range plans {
		windows := p.windows.count()
		total.Rows += windows * len(p.rowLengths)
		for _, length := range p.rowLengths {
			total.Tokens += windows * length
			total.Longest = max(total.Longest, length)
		}
	}
}

// playRound computes the next round of all tournaments in one call of run.
func (m *laya) playRound(ctx context.Context, r *planner, tournaments []*tournament, run model.Runner) error {
	var rows []model.Row
	var matches []match
	for _, t := range tournaments {
		for _, match := range t.nextRound() {
			h := t.plan.head.pick(match.options)
			row := m.rows.row(h, t.state)
			row.Temperature = m.config.temperatureFor(row.Type, len(match.options)) * r.temperature
			if r.overflow == model.OverflowTruncate {
				row.Tokens = row.Tokens[:min(len(row.Tokens), r.maxLen)]
			} else if h.exceeds(r.headMaxLen) || len(row.Tokens) > r.maxLen {
				t.plan.widened = true
			}
			rows = append(rows, row)
			matches = append(matches, match)
		}
	}
	outputs, err := work.Run(ctx, run, rows, &r.usage, m.tensors.Check)
	if err != nil {
		return err
	}
	for i, match := range matches {
		q := match.question()
		answer, err := model.NewAnswer(q, outputs[i].Logits, m.config.temperatureFor(q.Type, len(q.Options)))
		if err != nil {
			return err
		}
		match.settle(answer.Probabilities)
	}
	return nil
}
