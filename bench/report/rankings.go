package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"gavel/internal/plain"
	"gavel/internal/stats"
)

// fewestPairs is the least at which a sign test can get under significance.
const fewestPairs = 6

// scale orders the results that have a figure.
type scale struct {
	has    func(*result) bool
	figure func(*result) float64
	show   func(float64) string
	// best is 1 where the highest figure is, and -1 where the lowest is.
	best float64
}

var (
	accuracyScale = scale{hasAccuracy, func(r *result) float64 { return r.Accuracy.Share }, percent, 1}
	answeredScale = scale{hasAnswered, func(r *result) float64 { return r.Answered.Share }, percent, 1}
	medianScale   = scale{hasTimes, func(r *result) float64 { return r.Client.Median }, milliseconds, -1}
	meanScale     = scale{hasTimes, func(r *result) float64 { return r.Client.Mean }, milliseconds, -1}
)

// costScale is at the report's utilization number i.
func costScale(i int) scale {
	return scale{hasCost, func(r *result) float64 { return r.Cost.at(i).Attempts }, plain.Dollars, -1}
}

func (s scale) shown(r *result) string {
	if !s.has(r) {
		return unknown
	}
	return s.show(s.figure(r))
}

// rank returns the results that have the figure, the best first.
func (s scale) rank(results []*result) []*result {
	ranked := where(results, s.has)
	slices.SortStableFunc(ranked, func(a, b *result) int { return cmp.Compare(s.best*s.figure(b), s.best*s.figure(a)) })
	return ranked
}

func (s scale) lacking(results []*result) []*result {
	return where(results, func(r *result) bool { return !s.has(r) })
}

// upset returns the result that leads on this scale, if it is visibly ahead of the first.
func (s scale) upset(results ...*result) *result {
	if len(results) == 0 || !s.has(results[0]) {
		return nil
	}
	if best := s.rank(results)[0]; s.shown(best) != s.shown(results[0]) {
		return best
	}
	return nil
}

// ranking is a scale on which a finding names a leader.
type ranking struct {
	scale
	superlative, subject, unit string
	// missing says why no result has the figure.
	missing string
	// sample is an attempt's part in the figure, if it has one.
	sample func(*result, attempt) (float64, bool)
	// isSum says that the mean gap is tested, and not who is ahead more often.
	isSum bool
	// qualify adds what the ranking alone would hide.
	qualify func(text *prose, ranked []*result)
}

func (s *section) byAccuracy() ranking {
	return ranking{
		scale: accuracyScale, superlative: s.terms.best, subject: capital(s.terms.accuracy),
		missing: "no question that was asked has a label", qualify: qualifyAccuracy,
		sample: func(_ *result, a attempt) (float64, bool) { return countRight(a) },
	}
}

var bySpeed = ranking{
	scale: medianScale, superlative: "Fastest", subject: "Speed", unit: " for the median reply",
	missing: "no reply was valid", qualify: qualifySpeed,
	sample: func(_ *result, a attempt) (float64, bool) { return a.ClientMS, a.IsValid() },
}

func (s *section) byCost() ranking {
	missing := "no target has both a price and a reply to apply it to"
	if s.has(hasFallback) {
		missing = "a server does not say what its fallback costs"
	}
	return ranking{
		scale: costScale(0), superlative: "Cheapest", subject: "Cost", unit: " per 1,000 attempts",
		missing: missing, qualify: qualifyCost, sample: (*result).costOf, isSum: true,
	}
}

// gap is a leader's over a rival, read from the questions that both were asked. p is nil without a test.
type gap struct {
	rival, reading string
	p              *float64
}

func (c ranking) gap(leader, rival *result) gap {
	samples := func(r *result) map[string]float64 {
		return meansByItem(r.attempts, func(a attempt) (float64, bool) { return c.sample(r, a) })
	}
	ours, theirs := samples(leader), samples(rival)
	paired := stats.NewPaired(theirs, ours)
	switch {
	case len(ours) == 0 || len(theirs) == 0:
		return gap{rival.Target, unpaired, nil}
	case paired.Questions < fewestPairs:
		return gap{rival.Target, tooFew, nil}
	}
	rise, p := float64(paired.Better-paired.Worse), paired.P
	if c.isSum {
		rise, p = floats.Sum(paired.Gains), stats.PairedT(paired.Gains)
	}
	switch {
	case p >= significance:
		return gap{rival.Target, byChance, &p}
	case c.best*rise < 0:
		return gap{rival.Target, reversed, &p}
	}
	return gap{rival.Target, beyondChance, &p}
}

// decide names the leader among results of one load. To lead, it must be ahead of
// every rival, so the largest p-value needs no correction for their number.
func (c ranking) decide(results []*result) finding {
	f := finding{Title: c.superlative}
	if len(results) == 1 {
		f.Title = c.subject
	}
	ranked := c.rank(results)
	if len(ranked) == 0 {
		f.Text.add("Unknown, as %s.", c.missing)
		return f
	}
	leader, at := ranked[0], c.shown(ranked[0])+c.unit
	level := where(ranked, func(r *result) bool { return c.shown(r) == c.shown(leader) })
	f.Leaders = targetsOf(level)
	gaps := each(ranked[len(level):], func(rival *result) gap { return c.gap(leader, rival) })
	switch {
	case len(ranked) == 1:
		f.Text.add("%s is at %s.", leader.Target, at)
	case len(level) > 1:
		f.Text.add("%s are level, at %s.", series(f.Leaders), at)
	case allRead(gaps, beyondChance, unpaired):
		f.Text.add("%s, at %s, against %s for %s.", leader.Target, at, c.shown(ranked[1]), ranked[1].Target)
	default:
		f.Text.add("No clear leader. %s is at %s, against %s for %s.",
			leader.Target, at, c.shown(ranked[1]), ranked[1].Target)
	}
	if len(level) == 1 && len(gaps) > 0 && allRead(gaps, byChance, beyondChance) {
		f.P = new(slices.Max(each(gaps, gap.pValue)))
	}
	for _, alike := range groupBy(gaps, func(g gap) string { return g.reading }) {
		f.Text.add("%s.", describeGaps(alike, f.Leaders, len(ranked)))
	}
	c.qualify(&f.Text, ranked)
	for _, r := range level {
		if r.Attempts < r.Planned {
			f.Text.add("%s has made only %s of %s attempts.", r.Target, plain.Count(r.Attempts), plain.Count(r.Planned))
		}
		if isUnfaithful(r) {
			f.Text.add("%s is not faithful.", r.Target)
		}
	}
	f.Text.addUnknown(c.lacking(results))
	return f
}

func (g gap) pValue() float64 { return *g.p }

func allRead(gaps []gap, readings ...string) bool {
	return !slices.ContainsFunc(gaps, func(g gap) bool { return !slices.Contains(readings, g.reading) })
}

// describeGaps takes some that read alike, and names their ends where those are in doubt.
func describeGaps(gaps []gap, leaders []string, ranked int) string {
	text := "The gap"
	if len(gaps) > 1 {
		text = "Each gap"
	}
	if len(leaders) > 1 {
		text += " from " + leaders[0]
	}
	if ranked > 2 {
		text += " to " + series(each(gaps, func(g gap) string { return g.rival }))
	}
	text += " " + gaps[0].reading
	if gaps[0].p != nil {
		text += pValues(each(gaps, gap.pValue)...)
	}
	return text
}

func (p *prose) addUnknown(results []*result) {
	if len(results) > 0 {
		p.add("Unknown for %s.", series(targetsOf(results)))
	}
}

func (p *prose) addFailures(r *result, effect string) {
	if r.Valid < r.Attempts {
		p.add("%s failed %s of %s attempts, and failures %s.",
			r.Target, plain.Count(r.Attempts-r.Valid), plain.Count(r.Attempts), effect)
	}
}

func qualifyAccuracy(text *prose, ranked []*result) {
	leader, other := ranked[0], answeredScale.upset(ranked...)
	switch {
	case len(ranked) == 1:
		text.add("The 95%% interval is %s.", leader.Accuracy.interval())
		text.addFailures(leader, "count as wrong")
	case other != nil:
		text.add("Over answered requests alone, %s leads, at %s against %s.",
			other.Target, answeredScale.shown(other), answeredScale.shown(leader))
	default:
		text.addFailures(ranked[1], "count as wrong")
	}
}

func qualifySpeed(text *prose, ranked []*result) {
	text.add("%s", medianAgainstMean(ranked))
	text.addFailures(ranked[0], "are not timed")
}

// medianAgainstMean is empty unless the two name different targets as the fastest.
func medianAgainstMean(results []*result) string {
	ranked := medianScale.rank(results)
	other := meanScale.upset(ranked...)
	if other == nil {
		return ""
	}
	span := func(r *result) string {
		times := each(r.valid, clientMS)
		return fmt.Sprintf("%s took %s to %s", r.Target, figure(slices.Min(times)), milliseconds(slices.Max(times)))
	}
	return fmt.Sprintf("By the mean, %s is the fastest, at %s against %s for %s. "+
		"A few extreme replies move a mean but not a median: %s, and %s.",
		other.Target, meanScale.shown(other), meanScale.shown(ranked[0]), ranked[0].Target,
		span(ranked[0]), span(other))
}

func qualifyCost(text *prose, ranked []*result) {
	leader := ranked[0]
	for i, utilization := range utilizationsOf(ranked) {
		at := costScale(i)
		if i == 0 {
			text.add("Machines are at %s utilization.", utilization)
		} else if other := at.upset(ranked...); other != nil {
			text.add("At %s, %s is the cheapest, at %s against %s.",
				utilization, other.Target, at.shown(other), at.shown(leader))
		}
	}
	if other := accuracyScale.upset(ranked...); other != nil {
		text.add("%s is %s than %s, at %s against %s.", leader.Target, leader.section.terms.worse, other.Target,
			accuracyScale.shown(leader), accuracyScale.shown(other))
	}
}
