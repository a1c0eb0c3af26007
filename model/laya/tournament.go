package laya

import (
	"slices"

	"gavel/model"
)

const (
	// maxGroupSize is upstream's size for the groups of a tournament.
	maxGroupSize = 16
	// maxWidenedOptions bounds the options of a row that exceeds head_max_len, since the
	// model reads very many badly even when they fit.
	maxWidenedOptions = 64
)

// schedule lays out the rounds of a tournament. A row has forOptions tokens for options, in
// which any two of them must fit. It returns the sizes of each round's groups, and the
// largest head that each row can have: the winners are not known yet, so each group's
// longest option stands in for its winner.
func schedule(h head, forOptions, headMaxLen int) (rounds [][]int, heads []head) {
	if tokensIn(h.options) <= forOptions && (len(h.options) <= maxWidenedOptions || !h.exceeds(headMaxLen)) {
		return [][]int{{len(h.options)}}, []head{h}
	}
	for entrants := h.options; len(entrants) > 1; {
		var sizes []int
		var winners [][]int32
		for _, group := range fewestGroups(entrants, forOptions) {
			sizes = append(sizes, len(group))
			winners = append(winners, slices.MaxFunc(group, func(a, b []int32) int { return len(a) - len(b) }))
			if len(group) > 1 {
				heads = append(heads, head{kind: h.kind, instructions: h.instructions, options: group})
			}
		}
		rounds = append(rounds, sizes)
		entrants = winners
	}
	return rounds, heads
}

// fewestGroups splits options into runs of at most forOptions tokens, whose
// numbers of options differ by one at most.
func fewestGroups(options [][]int32, forOptions int) [][][]int32 {
	n := len(options)
	var groups [][][]int32
	for count := (n + maxGroupSize - 1) / maxGroupSize; ; count++ {
		groups = groups[:0]
		for i := range count {
			groups = append(groups, options[i*n/count:(i+1)*n/count])
		}
		if !slices.ContainsFunc(groups, func(group [][]int32) bool { return tokensIn(group) > forOptions }) {
			return groups
		}
	}
}

// tournament is a knockout among a question's options, over one window of the state.
type tournament struct {
	plan  *plan
	state []int32
	// entrants are the options that play the next round.
	entrants []int
	round    int
	played   []match
}

// match is one group of options in one row.
type match struct {
	tournament *tournament
	options    []int
	// index is the winner's place among the next round's entrants.
	index         int
	probabilities []float64
}

func (t *tournament) over() bool { return t.round == len(t.plan.rounds) }

// nextRound returns matches that must all be settled before it is called again.
// An option that is alone in its group goes through without a row.
func (t *tournament) nextRound() (matches []match) {
	sizes := t.plan.rounds[t.round]
	waiting := t.entrants
	t.entrants = make([]int, len(sizes))
	t.round++
	for index, size := range sizes {
		t.entrants[index] = waiting[0]
		if size > 1 || t.over() {
			matches = append(matches, match{tournament: t, options: waiting[:size], index: index})
		}
		waiting = waiting[size:]
	}
	return matches
}

// question is the tournament's, with only the match's options.
func (m match) question() model.Question {
	full := m.tournament.plan.question
	q := model.Question{ID: full.ID, Type: full.Type}
	for _, option := range m.options {
		q.Options = append(q.Options, full.Options[option])
	}
	return q
}

func (m match) settle(probabilities []float64) {
	m.probabilities = probabilities
	m.tournament.entrants[m.index] = m.options[m.winner()]
	m.tournament.played = append(m.tournament.played, m)
}

func (m match) winner() int { return slices.Index(m.probabilities, slices.Max(m.probabilities)) }

// probabilities works back from the final. An option that lost gets the weight
// of the one that beat it, times its ratio to that one in their row. No ratio is
// above 1, so the winner of the final stays the most probable.
func (t *tournament) probabilities() []float64 {
	weights := make([]float64, len(t.plan.order))
	weights[t.entrants[0]] = 1
	for _, m := range slices.Backward(t.played) {
		winner := m.winner()
		weight := weights[m.options[winner]]
		for slot, option := range m.options {
			weights[option] = weight * (m.probabilities[slot] / m.probabilities[winner])
		}
	}
	sum := 0.0
	for _, weight := range weights {
		sum += weight
	}
	for i := range weights {
		weights[i] /= sum
	}
	return weights
}
