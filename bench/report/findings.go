package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
)

// finding answers one of the questions with which a reader opens a report.
type finding struct {
	Load  record.Load `json:"load"`
	Title string      `json:"title"`
	// Leaders has several targets if they are level, and none if nothing is known.
	Leaders []string `json:"leaders"`
	// P is the largest p-value of a sole leader's gaps, if all were tested.
	P    *float64 `json:"p"`
	Text string   `json:"text"`
}

// byLoad splits the results, which are sorted by load.
func (s *section) byLoad() (groups [][]*result) {
	for i, r := range s.Results {
		if i == 0 || r.Load != s.Results[i-1].Load {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

func (s *section) conclude() {
	accuracy, price := byAccuracy, byCost
	accuracy.superlative, accuracy.subject = s.terms().best, s.terms().title
	if s.has(hasFallback) {
		price.missing = "a server does not say what its fallback costs"
	}
	for _, results := range s.byLoad() {
		s.Findings = append(s.Findings, fallbackFindings(results)...)
		if slices.Contains(results, s.reference()) && len(results) > 1 {
			s.Findings = append(s.Findings, s.verdicts(results))
		}
		s.Findings = append(s.Findings, accuracy.decide(results), bySpeed.decide(results))
		if s.Log == nil {
			s.Findings = append(s.Findings, price.decide(results))
		} else {
			s.Findings = append(s.Findings, s.logFindings(results)...)
		}
		s.Findings = slices.Concat(s.Findings, agentFindings(results), optionsFindings(results))
		if results[0].monthly > 0 {
			s.Findings = append(s.Findings, monthlyFinding(s.withLog(results), price.missing))
		}
	}
}

func hasFallback(r *result) bool { return r.Fallback != nil }

// fallbackFindings come first, as they say whose the other figures are.
func fallbackFindings(results []*result) (findings []finding) {
	for _, r := range where(results, hasFallback) {
		use := r.Fallback
		text := fmt.Sprintf("%s sent %s of its questions on to %s", r.Target, percent(use.Questions),
			cmp.Or(series(use.AnsweredBy), "its fallback"))
		if use.Failed > 0 {
			text += ", which failed on " + plain.Count(use.Failed)
		}
		text += ". Its figures are those of the two together, and its cost is unknown. " +
			"To price the pair, bench the model and its fallback as two targets."
		findings = append(findings, finding{Load: r.Load, Title: "Fallback", Text: text})
	}
	return findings
}

func (s *section) verdicts(results []*result) finding {
	f := finding{Load: results[0].Load, Title: "Verdict against " + s.Reference}
	var drifted, reasons []string
	unjudged := map[string][]string{}
	for _, r := range results {
		d := orZero(r.Drift)
		switch {
		case r == s.reference():
		case d.Verdict == faithful:
			f.Leaders = append(f.Leaders, r.Target)
		case d.Verdict == notFaithful:
			drifted = append(drifted, r.Target+" ("+d.Reason+")")
		default:
			reason := cmp.Or(d.Reason, "there are no probabilities to compare")
			unjudged[reason] = append(unjudged[reason], r.Target)
			reasons = appendNew(reasons, reason)
		}
	}
	var sentences []string
	if f.Leaders != nil {
		sentences = append(sentences, "Faithful: "+series(f.Leaders)+".")
	}
	if drifted != nil {
		sentences = append(sentences, "Not faithful: "+series(drifted)+".")
	}
	for _, reason := range reasons {
		sentences = append(sentences, fmt.Sprintf("No verdict on %s: %s.", series(unjudged[reason]), reason))
	}
	f.Text = strings.Join(sentences, " ")
	return f
}

// decide names the leader among results of one load, and tests its gap to each other one.
func (c ranking) decide(results []*result) finding {
	f := finding{Load: results[0].Load, Title: c.superlative}
	if len(results) == 1 {
		f.Title = c.subject
	}
	ranked := c.rank(results)
	if len(ranked) == 0 {
		f.Text = "Unknown, as " + c.missing + "."
		return f
	}
	leader := ranked[0]
	level := where(ranked, func(r *result) bool { return c.shown(r) == c.shown(leader) })
	f.Leaders = targetsOf(level)
	gaps, p, isClear := c.weigh(level, ranked[len(level):])
	at := c.shown(leader) + c.unit
	var opening string
	switch {
	case len(ranked) == 1:
		opening = fmt.Sprintf("%s is at %s.", leader.Target, at)
	case len(level) > 1:
		opening = fmt.Sprintf("%s are level, at %s.", series(f.Leaders), at)
	case isClear:
		opening = fmt.Sprintf("%s, at %s, against %s for %s.", leader.Target, at, c.shown(ranked[1]), ranked[1].Target)
	default:
		opening = fmt.Sprintf("No clear leader. %s is at %s, against %s for %s.",
			leader.Target, at, c.shown(ranked[1]), ranked[1].Target)
	}
	if len(level) == 1 {
		f.P = p
	}
	sentences := append([]string{opening}, gaps...)
	sentences = append(sentences, c.caveats(ranked)...)
	for _, r := range level {
		if r.Attempts < r.Planned {
			sentences = append(sentences, fmt.Sprintf("%s has made only %s of %s attempts.",
				r.Target, plain.Count(r.Attempts), plain.Count(r.Planned)))
		}
		if orZero(r.Drift).Verdict == notFaithful {
			sentences = append(sentences, r.Target+" is not faithful.")
		}
	}
	others := where(results, func(r *result) bool { return c.figure(r) == nil })
	if len(others) > 0 {
		sentences = append(sentences, "Unknown for "+series(targetsOf(others))+".")
	}
	f.Text = strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
	return f
}

// weigh says which of the first leader's gaps could be chance. To lead, it must be
// ahead of every rival, so the largest p-value needs no correction for their number.
func (c ranking) weigh(leaders, rivals []*result) (sentences []string, largest *float64, isClear bool) {
	var readings []string
	against, ps := map[string][]string{}, map[string][]float64{}
	for _, rival := range rivals {
		reading, p := c.gap(leaders[0], rival)
		against[reading] = append(against[reading], rival.Target)
		readings = appendNew(readings, reading)
		if p != nil {
			ps[reading] = append(ps[reading], *p)
		}
	}
	for _, reading := range readings {
		subject := "The gap"
		if len(against[reading]) > 1 {
			subject = "Each gap"
		}
		if len(leaders) > 1 {
			subject += " from " + leaders[0].Target
		}
		if len(leaders)+len(rivals) > 2 {
			subject += " to " + series(against[reading])
		}
		sentences = append(sentences, subject+" "+reading+pValues(ps[reading]...)+".")
	}
	all := slices.Concat(ps[byChance], ps[beyondChance])
	if len(all) > 0 && len(all) == len(rivals) {
		largest = new(slices.Max(all))
	}
	return sentences, largest, len(against[beyondChance])+len(against[unpaired]) == len(rivals)
}

func targetsOf(results []*result) (names []string) {
	for _, r := range results {
		names = append(names, r.Target)
	}
	return names
}

// series lists names as a sentence does.
func series(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
