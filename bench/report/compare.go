package report

import (
	"fmt"
	"slices"

	"gavel/internal/stats"
)

// significance is the p-value under which a gap is not put down to chance.
const significance = 0.05

// The readings of a gap. Each completes "The gap ...".
const (
	byChance     = "could be chance"
	beyondChance = "is unlikely to be chance"
	reversed     = "goes the other way when they are compared question by question"
	tooFew       = "could be chance, as they share too few questions for a test"
	unpaired     = "cannot be tested, as a cost by throughput is a single measurement"
)

// meansByItem averages a figure over the attempts at each item that have it, because a repeat is no new question.
func meansByItem(attempts []attempt, figure func(attempt) (float64, bool)) map[string]float64 {
	means, counts := map[string]float64{}, map[string]float64{}
	for _, a := range attempts {
		if value, has := figure(a); has {
			means[a.Item] += value
			counts[a.Item]++
		}
	}
	for item, count := range counts {
		means[item] /= count
	}
	return means
}

func shareRight(a attempt) (float64, bool) {
	right, labelled := a.Tally()
	return ratio(right, labelled), labelled > 0
}

func countRight(a attempt) (float64, bool) {
	right, labelled := a.Tally()
	return float64(right), labelled > 0
}

// shift is how accuracy differs between two ways of answering the same questions.
type shift stats.Paired

// newShift takes each question's share of right answers. It returns nil if the two have no question in common.
func newShift(from, to map[string]float64) *shift {
	paired := stats.NewPaired(from, to)
	if paired.Questions == 0 {
		return nil
	}
	return (*shift)(&paired)
}

func (s shift) interval() string { return points(s.Low) + " to " + points(s.High) }

// reading is a sentence on the size of the gap, and whether it could be chance.
func (s shift) reading() string {
	return fmt.Sprintf("The gap, %s points (95%% interval %s), %s.", points(s.Difference), s.interval(), chance(s.P))
}

func (t *table) shift(s shift, from, to, better, worse string) {
	t.count("questions", s.Questions)
	t.maskIf(s.Questions == 0, none)
	t.percent(from, s.From)
	t.percent(to, s.To)
	t.add("points", points(s.Difference))
	t.add("95% interval", s.interval())
	t.count(better, s.Better)
	t.count(worse, s.Worse)
	t.add("exact p", pValue(s.P))
	t.mask = ""
}

// chance completes "The gap ...".
func chance(p float64) string {
	if p < significance {
		return beyondChance + pValues(p)
	}
	return byChance + pValues(p)
}

// pValues sums up those that are on one side of significance.
func pValues(ps ...float64) string {
	low, high := slices.Min(ps), slices.Max(ps)
	switch {
	case high < 0.001:
		return " (p < 0.001)"
	case pValue(low) == pValue(high):
		return " (p = " + pValue(high) + ")"
	case high < significance:
		return " (p ≤ " + pValue(high) + ")"
	}
	return " (p ≥ " + pValue(low) + ")"
}

// versus compares a result with the first one at the same load. The questions of
// one row count as one, since they are not independent.
type versus struct {
	First string `json:"first"`
	// ClientSpeed and ServerSpeed divide the first's mean time by this one's.
	ClientSpeed *float64 `json:"client_speed"`
	ServerSpeed *float64 `json:"server_speed"`
	// Shared counts the questions that both attempted, and Different those of
	// them to which their first valid answers differ.
	Shared    int `json:"shared_questions"`
	Different int `json:"different_answers"`
	// Better and Worse count the questions that this one got right more often
	// and less often. P is the exact test of that split.
	Better int      `json:"better"`
	Worse  int      `json:"worse"`
	P      *float64 `json:"p"`
}

func newVersus(first, r *result) *versus {
	paired := stats.NewPaired(meansByItem(first.attempts, countRight), meansByItem(r.attempts, countRight))
	v := &versus{
		First: first.Target, ClientSpeed: speed(first.Client, r.Client), ServerSpeed: speed(first.Server, r.Server),
		Better: paired.Better, Worse: paired.Worse,
	}
	attempted, ours, theirs := firstByItem(first.attempts), firstByItem(r.valid), firstByItem(first.valid)
	for item := range firstByItem(r.attempts) {
		if attempted[item] != nil {
			v.Shared++
		}
		if a, b := ours[item], theirs[item]; a != nil && b != nil && !slices.Equal(a.Answers, b.Answers) {
			v.Different++
		}
	}
	if r.Accuracy != nil && v.Shared > 0 {
		v.P = &paired.P
	}
	return v
}

func speed(first, this *stats.Spread) *float64 {
	if first == nil || this == nil || this.Mean <= 0 {
		return nil
	}
	return new(first.Mean / this.Mean)
}
