package laya

import (
	"slices"

	"gavel/model"
)

// windows cuts a state into parts of one size that overlap by half, so that any
// passage of up to half that size lies whole in one of them.
type windows struct {
	state []int32
	size  int
}

func (w windows) stride() int { return max(w.size/2, 1) }

func (w windows) count() int { return 1 + (len(w.state)-w.size+w.stride()-1)/w.stride() }

// at returns a window. The last one overlaps more, so that it ends with the state.
func (w windows) at(index int) []int32 {
	return w.state[min(index*w.stride(), len(w.state)-w.size):][:w.size]
}

// start opens a tournament for each window.
func (p *plan) start() []*tournament {
	p.tournaments = make([]*tournament, p.windows.count())
	for i := range p.tournaments {
		p.tournaments[i] = &tournament{plan: p, state: p.windows.at(i), entrants: p.order}
	}
	return p.tournaments
}

// answer is that of one window: for a noul the one where the statement is
// likeliest to hold, and otherwise the most confident. The first wins a tie.
func (p *plan) answer() model.Answer {
	confidence := slices.Max[[]float64]
	if p.question.Type == model.Noul {
		confidence = func(probabilities []float64) float64 { return probabilities[1] }
	}
	best := p.tournaments[0].probabilities()
	for _, t := range p.tournaments[1:] {
		probabilities := t.probabilities()
		if confidence(probabilities) > confidence(best) {
			best = probabilities
		}
	}
	return model.Answer{ID: p.question.ID, Type: p.question.Type, Options: p.question.Options, Probabilities: best}
}
