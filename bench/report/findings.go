package report

import (
	"cmp"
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
	Text prose    `json:"text"`
}

// conclude adds the findings on the results of one load.
func (s *section) conclude(results []*result) {
	add := func(findings ...finding) {
		for _, f := range findings {
			f.Load = results[0].Load
			s.Findings = append(s.Findings, f)
		}
	}
	// These come first, as they say whose the other figures are.
	add(each(where(results, hasFallback), fallbackFinding)...)
	if slices.Contains(results, s.reference) && len(results) > 1 {
		add(s.verdicts(results))
	}
	add(s.byAccuracy().decide(results), bySpeed.decide(results))
	if s.Log == nil {
		add(s.byCost().decide(results))
	} else {
		add(s.billFinding(results), finding{Title: "Log", Text: prose(describeLog(*s.Log))})
	}
	add(each(where(results, couldExplore), exploringFinding)...)
	add(each(where(results, isRouted), routerFinding)...)
	for _, contrast := range optionsContrasts {
		add(each(where(results, contrast.applies), contrast.conclude)...)
	}
	if s.options.Monthly > 0 {
		add(s.monthlyFinding(s.withLog(results)))
	}
}

func fallbackFinding(r *result) finding {
	f, use := finding{Title: "Fallback"}, r.Fallback
	fallback := cmp.Or(series(use.AnsweredBy), "its fallback")
	if use.Failed > 0 {
		fallback += ", which failed on " + plain.Count(use.Failed)
	}
	f.Text.add("%s sent %s of its questions on to %s.", r.Target, percent(use.Questions), fallback)
	f.Text.add("Its figures are those of the two together, and its cost is unknown.")
	f.Text.add("To price the pair, bench the model and its fallback as two targets.")
	return f
}

// monthlyFinding may name another target than the cheapest attempt does, since a machine is rented whole.
func (s *section) monthlyFinding(results []*result) finding {
	f := finding{Title: "Monthly bill"}
	bills := scale{hasCost, func(r *result) float64 { return r.Cost.at(0).Monthly.Dollars }, dollars, -1}
	ranked := bills.rank(results)
	if len(ranked) == 0 {
		f.Text.add("Unknown, as %s.", s.byCost().missing)
		return f
	}
	f.Leaders = targetsOf(where(ranked, func(r *result) bool { return bills.figure(r) == bills.figure(ranked[0]) }))
	parts := each(ranked, func(r *result) string { return r.Target + " " + describeBill(*r.Cost.at(0).Monthly) })
	f.Text.add("For %s requests: %s.", plain.Number(s.options.Monthly, 0), strings.Join(parts, "; "))
	if utilizations := utilizationsOf(ranked); utilizations != nil {
		f.Text.add("Machines are rented whole, and kept at %s utilization or less.", utilizations[0])
	}
	f.Text.addUnknown(bills.lacking(results))
	return f
}
