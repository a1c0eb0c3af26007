package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strings"

	"gavel/bench/internal/plot"
	"gavel/internal/plain"
	"gavel/target/cost"
)

// headlineThreshold is the one that a finding quotes, unless the local model has its own.
const headlineThreshold = 0.9

func (s *logSummary) document() document {
	title := series(s.Files) + ": " + counted(s.Calls, "call")
	tables := []table{s.questionTable(), s.thresholdTable(), s.confusionTable(), s.surestTable()}
	d := document{
		Findings: []findingList{{title, s.findings()}},
		Parts: []part{{
			Title: title, Tables: where(tables, hasRows), Panels: s.panels, Paths: func() []table { return nil },
		}},
		Runs: []runText{{Heading: series(s.Files) + ": a log of " + describeLog(s.CallLog)}},
	}
	if s.Bill.Dollars != nil {
		d.Footer = cost.LeftOut
	}
	return d
}

func (s *logSummary) localTitle() string { return cmp.Or(series(s.LocalModels), "The local model") }

func (s *logSummary) findings() []finding {
	bill := finding{Title: "Bill", Text: s.Bill.explain(s.CallLog)}
	a := s.All.Agreement
	if a == nil {
		findings := []finding{{Title: "Agreement", Text: "Unknown, as no call has a local answer beside the logged " +
			"one. Replay the log with gavel bench MODEL --workload LOG, or serve with --shadow."}}
		if s.Unshadowed < s.Calls || s.All.ByFallback == 0 {
			return append(findings, bill)
		}
		// The usage of such a log is the local model's, and leaves the fallback's out.
		share := percent(ratio(s.All.ByFallback, s.All.Asked))
		return append(findings, finding{Title: "Fallback", Text: "It answered " + share + " of the questions."})
	}
	agreement := fmt.Sprintf("%s gives the logged answer to %s of %s. The 95%% interval is %s.",
		s.localTitle(), percent(a.Share), counted(a.Of, "question"), a.interval())
	if skipped := s.Calls - s.Compared; skipped > 0 {
		agreement += fmt.Sprintf(" It skipped %s of %s, which the bills below take to be like the others.",
			plain.Count(skipped), counted(s.Calls, "call"))
	}
	if s.Refused > 0 {
		agreement += " It refused or failed " + counted(s.Refused, "call") + ", which count as sent on."
	}
	if s.Unshadowed > 0 {
		agreement += " Left out: " + counted(s.Unshadowed, "call") + " served with no shadow."
	}
	return []finding{{Title: "Agreement", Text: agreement}, bill, {Title: "Cascade", Text: s.explainCascade()}}
}

func (s *logSummary) explainCascade() string {
	p := s.All.at(headlineThreshold)
	setting := "With --fallback-below " + tick(headlineThreshold)
	if s.All.Fitted != nil {
		p, setting = *s.All.Fitted, "At its fitted thresholds"
	}
	text := fmt.Sprintf("%s, it would send on %s of the questions, and %s of all answers would agree.",
		setting, percent(p.Questions), percent(p.Agreement.Share))
	switch {
	case p.Total != nil:
		text += fmt.Sprintf(" The bill would be %s, of which %s for the fallback.",
			dollars(*p.Total), dollars(*p.Fallback))
	case p.Fallback != nil && !s.LocalPrice.IsMachine():
		text += fmt.Sprintf(" The fallback would cost %s; for the machine, add --price %s,hourly=DOLLARS.",
			dollars(*p.Fallback), localName)
	case p.Fallback != nil:
		text += fmt.Sprintf(" The fallback would cost %s. The log has no times by which to price the machine.",
			dollars(*p.Fallback))
	}
	return text
}

func (t *questionTally) at(threshold float64) shadowPoint {
	return t.Curve[int(math.Round(threshold*curveSteps))]
}

func (s *logSummary) name(t *questionTally) string {
	var topics []topic
	for _, other := range s.Questions {
		topics = append(topics, other.topic)
	}
	return t.nameAmong(topics)
}

// tallies end with the total, if there is more than one question.
func (s *logSummary) tallies() []*questionTally {
	if len(s.Questions) < 2 {
		return s.Questions
	}
	return append(s.Questions[:len(s.Questions):len(s.Questions)], s.All)
}

func (s *logSummary) questionTable() table {
	t := table{Title: "By question", Header: []string{"question", "asked"}, TextColumns: 1}
	if s.Compared > 0 {
		t.Title = "Agreement by question"
		t.Header = append(t.Header, "compared", "agreed", "agreement", "95% interval")
	} else {
		t.Header = append(t.Header, "answered by a fallback")
	}
	for _, q := range s.tallies() {
		row := []string{s.name(q), plain.Count(q.Asked)}
		if a := q.Agreement; s.Compared > 0 {
			row = append(row, plain.Count(orZero(a).Of), orNone(a, countOfRight), orNone(a, sharePercent),
				orNone(a, accuracy.interval))
		} else {
			row = append(row, percent(ratio(q.ByFallback, q.Asked)))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (s *logSummary) thresholdTable() table {
	if s.Compared == 0 {
		return table{}
	}
	t := table{Title: "Falling back below each threshold", TextColumns: 1, Header: []string{
		"threshold", "agreement", "95% interval", "of those kept", "questions sent on", "calls sent on",
		"fallback's bill",
	}}
	first := s.All.Curve[0]
	use := atUse(per1000{Utilization: s.options.Utilizations[0]})
	if first.Total != nil {
		t.Header = append(t.Header, "with the machine"+use)
	}
	if first.Monthly != nil {
		t.Header = append(t.Header, "a month", "machines")
	}
	add := func(name string, p shadowPoint) {
		row := []string{
			name, percent(p.Agreement.Share), p.Agreement.interval(), orNone(p.Kept, sharePercent),
			percent(p.Questions), percent(p.Calls), known(p.Fallback, dollars),
		}
		if p.Total != nil {
			row = append(row, dollars(*p.Total))
		}
		if p.Monthly != nil {
			row = append(row, p.Monthly.Amount(), p.Monthly.MachineCount())
		}
		t.Rows = append(t.Rows, row)
	}
	for _, threshold := range shownThresholds {
		add(tick(threshold), s.All.at(threshold))
	}
	if s.All.Fitted != nil {
		add(asFitted, *s.All.Fitted)
	}
	return t
}

func (s *logSummary) confusionTable() table {
	t := table{
		Title: "Commonest disagreements", Header: []string{"question", "logged", "local", "times"}, TextColumns: 3,
	}
	for _, q := range s.Questions {
		for _, row := range confusionRows(q.Disagreements) {
			t.Rows = append(t.Rows, append([]string{s.name(q)}, row...))
		}
	}
	return t
}

func (s *logSummary) surestTable() table {
	t := table{
		Title:  "The disagreements of which it was surest; --wrong-rows FILE lists all",
		Header: []string{"id", "question", "logged", "local", "probability"}, TextColumns: 4,
	}
	for _, row := range s.Surest {
		probability := threeDecimals(*row.Probability)
		t.Rows = append(t.Rows, []string{row.ID, row.Question, row.Expected, row.Answered, probability})
	}
	return t
}

func (s *logSummary) panels() []panel {
	if s.Compared == 0 {
		return nil
	}
	draw := func(title string, format func(float64) string, alone float64, of func(shadowPoint) float64) chart {
		c := thresholdChart{
			Title: strings.ToUpper(title[:1]) + title[1:] + " against the threshold",
			y:     plot.Axis{Title: title, Format: format}, alone: alone, fromZero: title != agreementTerms.accuracy,
		}
		for _, p := range s.All.Curve {
			c.points = append(c.points, plot.Point{X: p.Threshold, Y: of(p)})
		}
		if s.All.Fitted == nil {
			c.chosen = &plot.Point{X: headlineThreshold, Y: of(s.All.at(headlineThreshold))}
		}
		return c.draw(
			legendEntry{"s0 d0", s.localTitle() + ", then the fallback"},
			legendEntry{"s1 d1", "the fallback alone"})
	}
	charts := []chart{
		draw(agreementTerms.accuracy, plain.Percent, 1, func(p shadowPoint) float64 { return p.Agreement.Share }),
		draw("calls sent on", plain.Percent, 1, func(p shadowPoint) float64 { return p.Calls }),
	}
	if s.Bill.Dollars != nil {
		fallback := func(p shadowPoint) float64 { return *p.Fallback }
		charts = append(charts, draw("fallback's bill", dollarTick, *s.Bill.Dollars, fallback))
	}
	return []panel{{Charts: charts}}
}

// writeCSV has a row for each question and threshold.
func (s *logSummary) writeCSV(w io.Writer) error {
	rows := [][]string{shadowRow("", "", shadowPoint{}).names}
	for _, q := range append([]*questionTally{s.All}, s.Questions...) {
		for _, p := range q.Curve {
			rows = append(rows, shadowRow(s.name(q), csvNumber(p.Threshold), p).cells)
		}
		if q.Fitted != nil {
			rows = append(rows, shadowRow(s.name(q), asFitted, *q.Fitted).cells)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func shadowRow(question, threshold string, p shadowPoint) *csvRow {
	row := &csvRow{}
	row.text("question", question)
	row.text("threshold", threshold)
	row.count("compared", &p.Agreement.Of)
	row.optional("agreement", &p.Agreement.Share)
	row.number("agreement_of_kept", p.Kept != nil, orZero(p.Kept).Share)
	row.optional("questions_sent_on", &p.Questions)
	row.optional("calls_sent_on", &p.Calls)
	row.optional("fallback_usd", p.Fallback)
	row.optional("total_usd", p.Total)
	row.number("usd_a_month", p.Monthly != nil, orZero(p.Monthly).Dollars)
	return row
}
