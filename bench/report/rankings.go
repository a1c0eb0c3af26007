package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/internal/stats"
)

// fewestPairs is the least at which a sign test can get under significance.
const fewestPairs = 6

// scale orders results by one figure.
type scale struct {
	// figure is nil where it is unknown.
	figure       func(*result) *float64
	show         func(float64) string
	higherIsBest bool
}

// ranking is a scale on which a finding names a leader.
type ranking struct {
	scale
	superlative, subject, unit string
	// missing says why no result has the figure.
	missing string
	// sample is an attempt's part in the figure, if it has one.
	sample func(*result, record.Attempt) (float64, bool)
	// isSum says that the mean gap is tested, and not who is ahead more often.
	isSum bool
	// caveats are sentences on the ranked results, of which any may be empty.
	caveats func(ranked []*result) []string
}

var (
	accuracyScale = scale{field(func(r *result) *accuracy { return r.Accuracy }, shareOf), percent, true}
	answeredScale = scale{field(func(r *result) *accuracy { return r.Answered }, shareOf), percent, true}
	medianScale   = scale{field(clientOf, func(s stats.Spread) float64 { return s.Median }), milliseconds, false}
	meanScale     = scale{field(clientOf, meanOf), milliseconds, false}

	byAccuracy = ranking{
		scale: accuracyScale, missing: "no question that was asked has a label",
		sample: func(_ *result, a record.Attempt) (float64, bool) { return countRight(a) }, caveats: accuracyCaveats,
	}
	bySpeed = ranking{
		scale: medianScale, superlative: "Fastest", subject: "Speed", unit: " for the median reply",
		missing: "no reply was valid", caveats: speedCaveats,
		sample: func(_ *result, a record.Attempt) (float64, bool) { return a.ClientMS, isValid(a) },
	}
	byCost = ranking{
		scale: costScale(0), superlative: "Cheapest", subject: "Cost", unit: " per 1,000 attempts",
		missing: "no target has both a price and a reply to apply it to",
		sample:  (*result).costOf, isSum: true, caveats: costCaveats,
	}
)

func shareOf(a accuracy) float64       { return a.Share }
func meanOf(s stats.Spread) float64    { return s.Mean }
func chargesOf(r *result) *charges     { return r.Cost }
func clientOf(r *result) *stats.Spread { return r.Client }
func milliseconds(ms float64) string   { return figure(ms) + " ms" }

func field[T any](part func(*result) *T, of func(T) float64) func(*result) *float64 {
	return func(r *result) *float64 {
		if value := part(r); value != nil {
			return new(of(*value))
		}
		return nil
	}
}

// costScale is at the report's utilization number i.
func costScale(i int) scale {
	return scale{field(chargesOf, func(c charges) float64 { return c.at(i).Attempts }), plain.Dollars, false}
}

// lead is above 0 if a is the better figure.
func (s scale) lead(a, b float64) float64 {
	if s.higherIsBest {
		return a - b
	}
	return b - a
}

func (s scale) shown(r *result) string { return s.show(*s.figure(r)) }

// rank returns the results that have the figure, the best first.
func (s scale) rank(results []*result) []*result {
	ranked := where(results, func(r *result) bool { return s.figure(r) != nil })
	slices.SortStableFunc(ranked, func(a, b *result) int {
		return cmp.Compare(0, s.lead(*s.figure(a), *s.figure(b)))
	})
	return ranked
}

// upset returns the result that leads on this scale, if it is visibly ahead of ranked[0].
func (s scale) upset(ranked []*result) *result {
	if len(ranked) == 0 || s.figure(ranked[0]) == nil {
		return nil
	}
	if best := s.rank(ranked)[0]; s.shown(best) != s.shown(ranked[0]) {
		return best
	}
	return nil
}

// gap reads a's lead over b from the questions that both were asked. P is nil without a test.
func (c ranking) gap(a, b *result) (reading string, p *float64) {
	ours, theirs := c.samples(a), c.samples(b)
	if len(ours) == 0 || len(theirs) == 0 {
		return unpaired, nil
	}
	paired := stats.NewPaired(theirs, ours)
	if paired.Questions < fewestPairs {
		return tooFew, nil
	}
	rise := float64(paired.Better - paired.Worse)
	p = &paired.P
	if c.isSum {
		rise = floats.Sum(paired.Gains)
		p = new(stats.PairedT(paired.Gains))
	}
	switch {
	case *p >= significance:
		return byChance, p
	case c.lead(rise, 0) < 0:
		return reversed, p
	default:
		return beyondChance, p
	}
}

func (c ranking) samples(r *result) map[string]float64 {
	return meansByItem(r.attempts, func(a record.Attempt) (float64, bool) { return c.sample(r, a) })
}

func accuracyCaveats(ranked []*result) []string {
	leader := ranked[0]
	if len(ranked) == 1 {
		return []string{"The 95% interval is " + leader.Accuracy.interval() + ".", failures(leader, "count as wrong")}
	}
	if other := answeredScale.upset(ranked); other != nil {
		return []string{fmt.Sprintf("Over answered requests alone, %s leads, at %s against %s.",
			other.Target, answeredScale.shown(other), answeredScale.shown(leader))}
	}
	return []string{failures(ranked[1], "count as wrong")}
}

func speedCaveats(ranked []*result) []string {
	return []string{medianAgainstMean(ranked), failures(ranked[0], "are not timed")}
}

func failures(r *result, effect string) string {
	if r.Valid == r.Attempts {
		return ""
	}
	return fmt.Sprintf("%s failed %s of %s attempts, and failures %s.",
		r.Target, plain.Count(r.Attempts-r.Valid), plain.Count(r.Attempts), effect)
}

// medianAgainstMean is empty unless the two name different targets as the fastest.
func medianAgainstMean(results []*result) string {
	ranked := medianScale.rank(results)
	other := meanScale.upset(ranked)
	if other == nil {
		return ""
	}
	span := func(r *result) string {
		var times []float64
		for _, a := range where(r.attempts, isValid) {
			times = append(times, a.ClientMS)
		}
		return fmt.Sprintf("%s took %s to %s", r.Target, figure(slices.Min(times)), milliseconds(slices.Max(times)))
	}
	return fmt.Sprintf("By the mean, %s is the fastest, at %s against %s for %s. "+
		"A few extreme replies move a mean but not a median: %s, and %s.",
		other.Target, meanScale.shown(other), meanScale.shown(ranked[0]), ranked[0].Target,
		span(ranked[0]), span(other))
}

func costCaveats(ranked []*result) (sentences []string) {
	leader := ranked[0]
	for n, utilization := range utilizationsOf(ranked) {
		at := costScale(n)
		other := at.upset(ranked)
		if n == 0 {
			sentences = append(sentences, "Machines are at "+utilization+" utilization.")
		} else if other != nil {
			sentences = append(sentences, fmt.Sprintf("At %s, %s is the cheapest, at %s against %s.",
				utilization, other.Target, at.shown(other), at.shown(leader)))
		}
	}
	if other := accuracyScale.upset(ranked); other != nil {
		sentences = append(sentences, fmt.Sprintf("%s is %s than %s, at %s against %s.",
			leader.Target, leader.terms.worse, other.Target, accuracyScale.shown(leader), accuracyScale.shown(other)))
	}
	return sentences
}

// utilizationsOf returns the report's, as percentages, if any of the results is priced as a machine.
func utilizationsOf(results []*result) (shares []string) {
	rented := where(results, func(r *result) bool { return r.Cost != nil && r.Cost.isMachine() })
	if len(rented) == 0 {
		return nil
	}
	for _, p := range rented[0].Cost.Per1000 {
		shares = append(shares, plain.Percent(p.Utilization))
	}
	return shares
}
