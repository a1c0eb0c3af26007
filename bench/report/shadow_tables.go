package report

import (
	"cmp"
	"math"
	"slices"

	"gavel/internal/plain"
	"gavel/target/cost"
)

// headlineThreshold is the one that a finding quotes, unless the local model has its own.
const headlineThreshold = 0.9

func (s *logSummary) document() document {
	p := &part{Title: series(s.Files) + ": " + counted(s.Calls, "call")}
	s.tabulateQuestions(p)
	if s.All.Curve != nil {
		s.tabulateThresholds(p)
		s.tabulateDisagreements(p)
		p.Panels = []panel{{Charts: s.charts()}}
	}
	d := document{Findings: []findingList{{p.Title, s.findings()}}, Parts: []*part{p}}
	d.Runs = []runText{{Heading: series(s.Files) + ": a log of " + describeLog(s.CallLog)}}
	if s.Bill.Dollars != nil {
		d.Footer = cost.LeftOut
	}
	return d
}

func (s *logSummary) localTitle() string { return cmp.Or(series(s.LocalModels), "The local model") }

func (s *logSummary) findings() []finding {
	agreement, bill := finding{Title: "Agreement"}, finding{Title: "Bill", Text: s.Bill.explain(s.CallLog)}
	text, a := &agreement.Text, s.All.Agreement
	if a == nil {
		text.add("Unknown, as no call has a local answer beside the logged one.")
		text.add("Replay the log with gavel bench MODEL --workload LOG, or serve with --shadow.")
		// The usage of a server with a fallback is the local model's, and leaves the fallback's out.
		if s.Unshadowed >= s.Calls && s.All.ByFallback > 0 {
			bill = finding{Title: "Fallback"}
			bill.Text.add("It answered %s of the questions.", percent(ratio(s.All.ByFallback, s.All.Asked)))
		}
		return []finding{agreement, bill}
	}
	text.add("%s gives the logged answer to %s of %s.", s.localTitle(), a.percent(), counted(a.Of, "question"))
	text.add("The 95%% interval is %s.", a.interval())
	if skipped := s.Calls - s.Compared; skipped > 0 {
		text.add("It skipped %s of %s, which the bills below take to be like the others.",
			plain.Count(skipped), counted(s.Calls, "call"))
	}
	if s.Refused > 0 {
		text.add("It refused or failed %s, which count as sent on.", counted(s.Refused, "call"))
	}
	if s.Unshadowed > 0 {
		text.add("Left out: %s served with no shadow.", counted(s.Unshadowed, "call"))
	}
	return []finding{agreement, bill, {Title: "Cascade", Text: s.explainCascade()}}
}

func (s *logSummary) explainCascade() (text prose) {
	p, setting := s.All.at(headlineThreshold), "With --fallback-below "+tick(headlineThreshold)
	if s.All.Fitted != nil {
		p, setting = *s.All.Fitted, "At its fitted thresholds"
	}
	text.add("%s, it would send on %s of the questions, and %s of all answers would agree.",
		setting, percent(p.Questions), p.Agreement.percent())
	switch fallback := known(p.Fallback, dollars); {
	case p.Total != nil:
		text.add("The bill would be %s, of which %s for the fallback.", dollars(*p.Total), fallback)
	case p.Fallback != nil && !s.LocalPrice.IsMachine():
		text.add("The fallback would cost %s; for the machine, add --price %s,hourly=DOLLARS.", fallback, localName)
	case p.Fallback != nil:
		text.add("The fallback would cost %s. The log has no times by which to price the machine.", fallback)
	}
	return text
}

func (t *questionTally) at(threshold float64) shadowPoint {
	return t.Curve[int(math.Round(threshold*curveSteps))]
}

func (s *logSummary) name(t *questionTally) string {
	return t.nameAmong(each(s.Questions, func(other *questionTally) topic { return other.topic }))
}

func (s *logSummary) tabulateQuestions(p *part) {
	tallies := slices.Clip(s.Questions)
	if len(tallies) > 1 {
		tallies = append(tallies, s.All)
	}
	title := "By question"
	if s.Compared > 0 {
		title = "Agreement by question"
	}
	for _, q := range tallies {
		t := p.row(title, "question", s.name(q))
		t.count("asked", q.Asked)
		if s.Compared == 0 {
			t.percent("answered by a fallback", ratio(q.ByFallback, q.Asked))
			continue
		}
		a := orZero(q.Agreement)
		t.count("compared", a.Of)
		t.maskIf(a.Of == 0, none)
		t.count("agreed", a.Right)
		t.accuracy("agreement", a)
	}
}

func (s *logSummary) tabulateThresholds(p *part) {
	use := per1000{Utilization: s.options.Utilizations[0]}.atUse()
	add := func(name string, point shadowPoint) {
		t := p.row("Falling back below each threshold", "threshold", name)
		t.accuracy("agreement", point.Agreement)
		t.add("of those kept", orNone(point.Kept, accuracy.percent))
		t.percent("questions sent on", point.Questions)
		t.percent("calls sent on", point.Calls)
		t.add("fallback's bill", known(point.Fallback, dollars))
		t.addOptional("with the machine"+use, known(point.Total, dollars))
		t.monthly("", point.Monthly)
	}
	for _, threshold := range shownThresholds {
		add(tick(threshold), s.All.at(threshold))
	}
	if s.All.Fitted != nil {
		add(asFitted, *s.All.Fitted)
	}
}

func (s *logSummary) tabulateDisagreements(p *part) {
	for _, q := range s.Questions {
		for _, c := range q.Disagreements {
			p.row("Commonest disagreements", "question", s.name(q)).confusion("logged", "local", c)
		}
	}
	for _, row := range s.Surest {
		t := p.row("The disagreements of which it was surest; --wrong-rows FILE lists all", "id", row.ID)
		t.text("question", row.Question)
		t.text("logged", row.Expected)
		t.text("local", row.Answered)
		t.add("probability", threeDecimals(*row.Probability))
	}
}

func (s *logSummary) charts() (charts []*chart) {
	look := thresholdChart{
		thresholds: each(s.All.Curve, func(p shadowPoint) float64 { return p.Threshold }),
		cascade:    legendEntry{seriesClass(0), s.localTitle() + ", then the fallback"},
		fallback:   legendEntry{seriesClass(1), "the fallback alone"},
	}
	if s.All.Fitted == nil {
		look.chosen = new(headlineThreshold)
	}
	draw := func(name string, format func(float64) string, alone float64, of func(shadowPoint) float64) {
		charts = append(charts, look.draw(capital(name), name, format, each(s.All.Curve, of), alone))
	}
	draw("agreement", plain.Percent, 1, func(p shadowPoint) float64 { return p.Agreement.Share })
	look.fromZero = true
	draw("calls sent on", plain.Percent, 1, func(p shadowPoint) float64 { return p.Calls })
	if s.Bill.Dollars != nil {
		draw("fallback's bill", dollarTick, *s.Bill.Dollars, func(p shadowPoint) float64 { return *p.Fallback })
	}
	return charts
}
