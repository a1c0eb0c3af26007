package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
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
func meansByItem(attempts []record.Attempt, figure func(record.Attempt) (float64, bool)) map[string]float64 {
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

func shareRight(a record.Attempt) (float64, bool) {
	right, labelled := a.Tally()
	return float64(right) / float64(labelled), labelled > 0
}

func countRight(a record.Attempt) (float64, bool) {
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

func points(difference float64) string { return fmt.Sprintf("%+.1f", 100*difference) }

func (s shift) interval() string { return points(s.Low) + " to " + points(s.High) }

func shiftHeader(from, to, better, worse string) []string {
	return []string{"questions", from, to, "points", "95% interval", better, worse, "exact p"}
}

// cells follow shiftHeader.
func (s shift) cells() []string {
	return []string{
		plain.Count(s.Questions), percent(s.From), percent(s.To), points(s.To - s.From), s.interval(),
		plain.Count(s.Better), plain.Count(s.Worse), pValue(s.P),
	}
}

// reading is a sentence on the size of the gap, and whether it could be chance.
func (s shift) reading() string {
	return fmt.Sprintf("The gap, %s points (95%% interval %s), %s.", points(s.To-s.From), s.interval(), chance(s.P))
}

// chance completes "The gap ...".
func chance(p float64) string {
	if p < significance {
		return beyondChance + pValues(p)
	}
	return byChance + pValues(p)
}

func pValue(p float64) string { return strconv.FormatFloat(p, 'g', 2, 64) }

// pValues sums up those that are on one side of significance.
func pValues(ps ...float64) string {
	if len(ps) == 0 {
		return ""
	}
	low, high := slices.Min(ps), slices.Max(ps)
	switch {
	case high < 0.001:
		return " (p < 0.001)"
	case pValue(low) == pValue(high):
		return " (p = " + pValue(high) + ")"
	case high < significance:
		return " (p ≤ " + pValue(high) + ")"
	default:
		return " (p ≥ " + pValue(low) + ")"
	}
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

// first returns the result against which r is compared, which may be r.
func (s *section) first(r *result) *result {
	return s.Results[slices.IndexFunc(s.Results, func(other *result) bool { return other.Load == r.Load })]
}

func (s *section) compare() {
	for _, r := range s.Results {
		if first := s.first(r); first != r {
			r.Versus = newVersus(first, r)
		}
	}
}

func newVersus(first, r *result) *versus {
	paired := stats.NewPaired(meansByItem(first.attempts, countRight), meansByItem(r.attempts, countRight))
	v := &versus{
		First: first.Target, ClientSpeed: speed(first.Client, r.Client), ServerSpeed: speed(first.Server, r.Server),
		Better: paired.Better, Worse: paired.Worse,
	}
	theirItems := byItem(first.attempts)
	for item, attempts := range byItem(r.attempts) {
		if theirItems[item] == nil {
			continue
		}
		v.Shared++
		ours, theirs := where(attempts, isValid), where(theirItems[item], isValid)
		if len(ours) > 0 && len(theirs) > 0 && !slices.Equal(ours[0].Answers, theirs[0].Answers) {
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

func (s *section) pairedTable() table {
	unit := s.unit()
	title := strings.ToUpper(unit[:1]) + unit[1:] + " by " + unit
	header := []string{"against", unit + "s", "other answer", "better", "worse", "exact p"}
	compared := where(s.Results, func(r *result) bool { return r.Versus != nil })
	t := s.tabulate(title, compared, header, func(r *result) []string {
		v := r.Versus
		row := []string{v.First, plain.Count(v.Shared), plain.Count(v.Different)}
		if v.P == nil {
			return append(row, none, none, none)
		}
		return append(row, plain.Count(v.Better), plain.Count(v.Worse), pValue(*v.P))
	})
	t.TextColumns = 2
	return t
}
