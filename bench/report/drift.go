package report

import (
	"fmt"
	"math"
	"slices"

	"gavel/internal/plain"
	"gavel/internal/stats"
)

// What faithful means.
const (
	minQuestions   = 1000
	minUnsureShare = 0.25
	// maxChangedPerMille is a whole number so that 3 of 1,000 is exactly on the limit.
	maxChangedPerMille = 3
	maxMeanMove        = 0.01
	maxP99Move         = 0.08

	sharpTemperature = 0.5
)

// The verdicts.
const (
	faithful    = "faithful"
	notFaithful = "not faithful"
	noVerdict   = "no verdict"
)

var faithfulMeans = fmt.Sprintf("Faithful means: on at least %s distinct questions, "+
	"%s of them with a top probability under %g, the same answer on %g%% (ties within %g left out), "+
	"a mean move of at most %g and a p99 of at most %g, both as answered and at temperature %g.",
	plain.Count(minQuestions), plain.Percent(minUnsureShare), stats.Sure, 100-maxChangedPerMille/10.0, stats.Tie,
	maxMeanMove, maxP99Move, sharpTemperature)

// drift compares a result's probabilities with the reference's.
type drift struct {
	// Verdict covers both temperatures. Reason says why it is not "faithful".
	Verdict    string `json:"verdict"`
	Reason     string `json:"reason,omitempty"`
	AsAnswered moves  `json:"as_answered"`
	Sharpened  moves  `json:"at_temperature_0.5"`
	// Rounded says that one side's probabilities have four decimals or fewer.
	Rounded bool `json:"rounded"`
	// Copies counts the requests that are left out because they repeat an earlier one.
	Copies int `json:"copies"`
}

// moves are the figures at one temperature.
type moves struct {
	stats.Drift
	// WithinLimits is about the figures alone, however few or easy the questions.
	WithinLimits bool `json:"within_limits"`
}

func (s *section) measureDrift() {
	if s.reference == nil {
		return
	}
	theirs := s.reference.distributions()
	copies := findCopies(s.reference.attempts, theirs)
	for _, r := range s.Results {
		ours := r.distributions()
		// What the reference refused cannot be held against a candidate.
		missing := len(theirs) + max(0, s.reference.Planned-s.reference.Attempts)
		var pairs []stats.Pair
		byTopic := map[topic][]stats.Pair{}
		for _, a := range s.reference.attempts {
			if ours[a.Item] == nil || !slices.EqualFunc(theirs[a.Item], ours[a.Item], sameLength) {
				continue
			}
			missing--
			if copies[a.Item] {
				continue
			}
			for i, p := range theirs[a.Item] {
				pair := stats.Pair{Reference: p, Candidate: ours[a.Item][i]}
				pairs = append(pairs, pair)
				if i < len(a.Decisions) {
					t := s.topicOf(&a.Decisions[i])
					byTopic[t] = append(byTopic[t], pair)
				}
			}
		}
		if len(pairs) == 0 {
			continue
		}
		r.Drift = &drift{Rounded: isRounded(theirs) || isRounded(ours), Copies: len(copies)}
		r.Drift.AsAnswered = r.Drift.compare(pairs, 1)
		r.Drift.Sharpened = r.Drift.compare(pairs, sharpTemperature)
		r.Drift.Verdict, r.Drift.Reason = r.Drift.judge(missing)
		for _, q := range r.Questions {
			if own := byTopic[q.topic]; own != nil {
				q.Drift = new(r.Drift.compare(own, 1).Drift)
			}
		}
	}
}

func sameLength(p, q []float64) bool { return len(p) == len(q) }

func (d *drift) compare(pairs []stats.Pair, temperature float64) moves {
	var floor float64
	if d.Rounded {
		floor = stats.RoundedFloor
	}
	m := moves{Drift: stats.NewDrift(pairs, temperature, floor)}
	fewChanged := 1000*m.ClearChanged <= maxChangedPerMille*m.Clear
	m.WithinLimits = fewChanged && m.MeanMove <= maxMeanMove && m.P99Move <= maxP99Move
	return m
}

// judge takes the number of the reference's requests that have nothing to be compared with.
func (d *drift) judge(missing int) (verdict, reason string) {
	m := d.AsAnswered
	switch {
	case missing > 0:
		return noVerdict, plain.Count(missing) + " of the requests have no probabilities to compare"
	case m.Questions < minQuestions:
		return noVerdict, fmt.Sprintf("it takes %s distinct questions, and there are %s",
			plain.Count(minQuestions), plain.Count(m.Questions))
	case float64(m.Unsure) < minUnsureShare*float64(m.Questions):
		return noVerdict, fmt.Sprintf("the questions are too easy, with only %s under a top probability of %g",
			plain.Count(m.Unsure), stats.Sure)
	case !m.WithinLimits:
		return notFaithful, "over the limits as answered"
	case !d.Sharpened.WithinLimits:
		return notFaithful, fmt.Sprintf("over the limits at temperature %g", sharpTemperature)
	}
	return faithful, ""
}

// findCopies marks the answered items that repeat an earlier request. Where a file
// has no digests, the same probabilities show a copy, unless they are rounded.
func findCopies(attempts []attempt, distributions map[string][][]float64) map[string]bool {
	copies, seen := map[string]bool{}, map[string]bool{}
	rounded := isRounded(distributions)
	for _, a := range attempts {
		identity := a.Digest
		if identity == "" && !rounded {
			identity = fmt.Sprint(a.Options, distributions[a.Item])
		}
		if identity == "" || distributions[a.Item] == nil {
			continue
		}
		if seen[identity] {
			copies[a.Item] = true
		}
		seen[identity] = true
	}
	return copies
}

// distributions returns, by item, the first reply that has probabilities for all of its questions.
func (r *result) distributions() map[string][][]float64 {
	isBlank := func(p []float64) bool { return len(p) == 0 || slices.Max(p) == 0 }
	found := map[string][][]float64{}
	for _, a := range r.valid {
		if all := a.Distributions(); found[a.Item] == nil && !slices.ContainsFunc(all, isBlank) {
			found[a.Item] = all
		}
	}
	return found
}

func isRounded(distributions map[string][][]float64) bool {
	hasMoreDigits := func(p float64) bool { return math.Abs(p*1e4-math.Round(p*1e4)) > 1e-6 }
	for _, all := range distributions {
		if slices.ContainsFunc(slices.Concat(all...), hasMoreDigits) {
			return false
		}
	}
	return true
}
