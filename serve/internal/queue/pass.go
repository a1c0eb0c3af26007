package queue

import (
	"context"
	"fmt"
	"slices"

	"gavel/model"
)

// pass is one call of a model's Run, with rows from one job or from several.
type pass struct {
	model  Model
	shares []share
	rows   []model.Row
	tokens int
	cancel context.CancelFunc
}

// share is one job's part of a pass.
type share struct {
	job                  *job
	pieces, rows, tokens int
}

// newPass takes the first job's next piece, whatever its size, and fills the
// budget with more of its pieces and then with short rows of the other jobs. A
// long row keeps the device busy by itself, and would only delay the others.
func newPass(jobs []*job, budget int) *pass {
	lead := jobs[0]
	p := &pass{model: lead.model}
	p.take(lead, max(budget, lead.pieces[0].tokens), max(budget, lead.pieces[0].tokens))
	if lead.mixes() {
		for _, j := range jobs[1:] {
			if j.model == lead.model && j.mixes() {
				p.take(j, budget, budget/4)
			}
		}
	}
	return p
}

// take adds j's next pieces of up to longest tokens, while the pass is within budget.
func (p *pass) take(j *job, budget, longest int) {
	s := share{job: j}
	for _, next := range j.pieces {
		if next.tokens > longest || p.tokens+s.tokens+next.tokens > budget {
			break
		}
		s.pieces, s.rows, s.tokens = s.pieces+1, s.rows+next.rows, s.tokens+next.tokens
	}
	if s.pieces > 0 {
		j.pass = p
		p.shares = append(p.shares, s)
		p.rows = append(p.rows, j.rest()[:s.rows]...)
		p.tokens += s.tokens
	}
}

// wanted reports whether any of the pass's clients is still there.
func (p *pass) wanted() bool {
	return slices.ContainsFunc(p.shares, func(s share) bool { return s.job.err == nil })
}

func (p *pass) run(ctx context.Context) ([]model.Output, error) {
	outputs, err := p.model.Run(ctx, p.rows)
	if err == nil && len(outputs) != len(p.rows) {
		return nil, fmt.Errorf("the model gave %d outputs for %d rows", len(outputs), len(p.rows))
	}
	return outputs, err
}

// computed counts the tokens that did not come from a cache.
func (p *pass) computed(outputs []model.Output) int {
	tokens := p.tokens
	for i, row := range p.rows {
		if outputs[i].PrefixCached && !Continues(p.rows, i) {
			tokens -= len(row.Prefix)
		}
	}
	return tokens
}
