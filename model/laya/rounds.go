package laya

import (
	"slices"

	"gavel/model"
)

const (
	// mostInGroup is upstream's size for the groups of a tournament.
	mostInGroup = 16
	// mostInWidenedRow: a row of very many options is read badly even when it
	// fits. docs/overflow.md has the measurement.
	mostInWidenedRow = 64
)

// schedule lays out rounds for options that may take room tokens of a row, in
// which any two of them must fit. It returns the sizes of each round's groups,
// and the largest head that each row can have: the winners are not known yet,
// so each group's longest option stands in for its winner.
func schedule(h head, room, budget int) (rounds [][]int, heads []head) {
	if tokensIn(h.options) <= room && (len(h.options) <= mostInWidenedRow || !h.exceeds(budget)) {
		return [][]int{{len(h.options)}}, []head{h}
	}
	for entrants := h.options; len(entrants) > 1; {
		var sizes []int
		var winners [][]int32
		for _, group := range fewestGroups(entrants, room) {
			sizes = append(sizes, len(group))
			winners = append(winners, slices.MaxFunc(group, func(a, b []int32) int { return len(a) - len(b) }))
			if len(group) > 1 {
				heads = append(heads, head{kind: h.kind, instructions: h.instructions, options: group})
			}
		}
		rounds, entrants = append(rounds, sizes), winners
	}
	return rounds, heads
}

// fewestGroups splits options into runs that each fit the room, and whose
// numbers of options differ by one at most.
func fewestGroups(options [][]int32, room int) [][][]int32 {
	n := len(options)
	var groups [][][]int32
	for count := (n + mostInGroup - 1) / mostInGroup; ; count++ {
		groups = groups[:0]
		for i := range count {
			groups = append(groups, options[i*n/count:(i+1)*n/count])
		}
		if !slices.ContainsFunc(groups, func(group [][]int32) bool { return tokensIn(group) > room }) {
			return groups
		}
	}
}

// contest narrows a question's options to one, over one window of the state.
type contest struct {
	plan  *plan
	state []int32
	// entrants are the options that play the next round.
	entrants []int
	round    int
	played   []match
}

// match is one group of options in one row.
type match struct {
	contest *contest
	options []int
	// seat is the winner's place among the next round's entrants.
	seat          int
	probabilities []float64
}

func (c *contest) over() bool { return c.round == len(c.plan.rounds) }

// nextRound returns matches that must all be settled before it is called again.
// An option that is alone in its group goes through without a row.
func (c *contest) nextRound() (matches []match) {
	sizes, waiting := c.plan.rounds[c.round], c.entrants
	c.entrants = make([]int, len(sizes))
	c.round++
	for seat, size := range sizes {
		c.entrants[seat] = waiting[0]
		if size > 1 || c.over() {
			matches = append(matches, match{contest: c, options: waiting[:size], seat: seat})
		}
		waiting = waiting[size:]
	}
	return matches
}

// question is the contest's, with only the match's options.
func (m match) question() model.Question {
	whole := m.contest.plan.question
	q := model.Question{ID: whole.ID, Type: whole.Type}
	for _, option := range m.options {
		q.Options = append(q.Options, whole.Options[option])
	}
	return q
}

func (m match) settle(probabilities []float64) {
	m.probabilities = probabilities
	m.contest.entrants[m.seat] = m.options[m.winner()]
	m.contest.played = append(m.contest.played, m)
}

func (m match) winner() int { return slices.Index(m.probabilities, slices.Max(m.probabilities)) }

// probabilities works back from the final. An option that lost gets the weight
// of the one that beat it, times its ratio to that one in their row. No ratio is
// above 1, so the winner of the final stays the most probable.
func (c *contest) probabilities() []float64 {
	weights := make([]float64, len(c.plan.order))
	weights[c.entrants[0]] = 1
	for _, m := range slices.Backward(c.played) {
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
