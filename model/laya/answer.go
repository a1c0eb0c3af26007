package laya

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/work"
	"gavel/model/queueing"
)

// Answer reads each question in each order, and each order over each window of
// the state. One such reading is a contest. Most questions are a single contest
// of a single row.
func (m *laya) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	r, err := m.read(request)
	if err != nil {
		return nil, err
	}
	plans := make([][]*plan, len(request.Questions))
	var total queueing.Plan
	for i, q := range request.Questions {
		if err := work.CheckSoFar(request, total.Tokens); err != nil {
			return nil, err
		}
		if plans[i], err = r.plans(q, orders.Of(q, request.Orders)); err != nil {
			return nil, err
		}
		addWork(&total, plans[i])
	}
	if err := work.Check(request, total.Rows, total.Tokens); err != nil {
		return nil, err
	}
	queueing.Declare(ctx, total)
	var contests []*contest
	for _, p := range slices.Concat(plans...) {
		contests = append(contests, p.start()...)
	}
	for len(contests) > 0 {
		if err := m.playRound(ctx, r, contests, run); err != nil {
			return nil, err
		}
		contests = slices.DeleteFunc(contests, (*contest).over)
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

func (m *laya) read(request *model.Request) (*reading, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	if request.State.Kind == model.Null {
		return nil, &model.UnsupportedError{Field: "state", Reason: `Laya cannot read null; send "" for an empty state`}
	}
	if request.MaxLen > m.positions {
		return nil, &model.UnsupportedError{Field: "max_len", Reason: fmt.Sprintf("this encoder has %d positions", m.positions)}
	}
	forState, forQuestions := m.allowances(request)
	state, err := m.rows.encode(render(request.State), forState)
	if err != nil {
		return nil, err
	}
	return &reading{
		rows: m.rows, state: state, keepEnd: request.State.Kind == model.Array, overflow: request.Overflow,
		maxLen: cmp.Or(request.MaxLen, m.config.MaxLen), headMaxLen: cmp.Or(request.HeadMaxLen, m.config.HeadMaxLen),
		temperature: cmp.Or(request.Temperature, 1), positions: m.positions, usage: model.Usage{StateTokens: len(state)},
		allowance: forQuestions, parallel: m.config.parallel(),
	}, nil
}

// allowances bound the tokenizing, except where the usage must say how much was cut.
func (m *laya) allowances(request *model.Request) (forState, forQuestions *work.Allowance) {
	all := work.AllowanceOf(request)
	switch request.Overflow {
	case model.OverflowTruncate:
		return &work.Allowance{}, &work.Allowance{}
	case model.OverflowWindows:
		return all, all
	case model.OverflowError:
		limit := cmp.Or(request.MaxLen, m.config.MaxLen)
		return &work.Allowance{Refusal: model.TooLongError{What: "the state", Limit: limit, Remedy: beyondMaxLen}}, all
	}
	return &work.Allowance{Refusal: model.TooLongError{What: "the state", Limit: m.positions, Remedy: beyondPositions}}, all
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

// playRound computes the next round of all contests in one call of run.
func (m *laya) playRound(ctx context.Context, r *reading, contests []*contest, run model.Runner) error {
	var rows []model.Row
	var matches []match
	for _, c := range contests {
		for _, match := range c.nextRound() {
			h := c.plan.head.pick(match.options)
			row := m.rows.row(h, c.state)
			row.Temperature = m.config.temperatureFor(row.Type, len(match.options)) * r.temperature
			if r.overflow == model.OverflowTruncate {
				row.Tokens = row.Tokens[:min(len(row.Tokens), r.maxLen)]
			} else if h.exceeds(r.headMaxLen) || len(row.Tokens) > r.maxLen {
				c.plan.widened = true
			}
			rows, matches = append(rows, row), append(matches, match)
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
