package report

import (
	"cmp"
	"fmt"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/target/cost"
)

// section holds everything that was measured on the same questions.
type section struct {
	record.Workload
	// Measure is what the figures named accuracy are: that, or agreement with a log.
	Measure string `json:"measure"`
	// LogBill is for a whole log, and Logged is its replayed calls as if they were a target's.
	LogBill *logBill `json:"log_bill,omitempty"`
	Logged  *result  `json:"as_logged,omitempty"`
	// Reference names the result from which drift is measured, if any.
	Reference  string      `json:"drift_reference,omitempty"`
	Findings   []finding   `json:"findings"`
	Results    []*result   `json:"results"`
	BreakEvens []breakEven `json:"break_even"`
	// Cascades has at most one for each load.
	Cascades []*cascade `json:"cascades"`
	Notes    []string   `json:"notes"`

	options Options
	terms   terms
	// loads are the results at each, the lightest first.
	loads     [][]*result
	reference *result
	// topics are the questions that have figures of their own. byType says that they are whole types.
	topics []topic
	byType bool
}

// terms are the words for items, and for how answers compare with labels.
type terms struct{ item, accuracy, best, worse, right, expected string }

func newSection(w record.Workload, options Options) *section {
	t := terms{"question", "accuracy", "Most accurate", "less accurate", "right", "expected"}
	switch {
	case w.Log != nil: // Its labels are a model's answers, and may be wrong.
		t = terms{"call", "agreement", "Highest agreement", "lower in agreement", "agreed", "logged"}
	case w.ByQuestion():
		t.item = "row"
	}
	return &section{Workload: w, Measure: t.accuracy, options: options, terms: t}
}

// analyse works out what takes more than one result.
func (s *section) analyse(sections []*section) {
	s.addLog()
	s.arrange()
	s.contrastOptions(sections)
	s.measureQuestions()
	s.measureDrift()
	s.findBreakEvens()
	for _, results := range s.loads {
		for _, r := range results[1:] {
			r.Versus = newVersus(results[0], r)
		}
		s.findCascade(results)
		s.conclude(results)
	}
	s.annotate()
}

// arrange sorts the results by load, and gives each its label and its look.
func (s *section) arrange() {
	slices.SortStableFunc(s.Results, func(a, b *result) int {
		return cmp.Or(cmp.Compare(a.Load.Rate, b.Load.Rate), cmp.Compare(a.Load.Concurrency, b.Load.Concurrency))
	})
	s.loads = groupBy(s.Results, func(r *result) record.Load { return r.Load })
	var targets []string
	for _, r := range s.withLog(s.Results) {
		targets = appendNew(targets, r.Target)
		r.class = seriesClass(slices.Index(targets, r.Target))
		r.label = r.Target
		if r != s.Logged && s.hasLoads() {
			r.label += ", " + r.Load.String()
		}
		if s.reference == nil && s.Reference != "" && r.Target == s.Reference {
			s.reference = r
		}
	}
}

func (s *section) has(test func(*result) bool) bool { return slices.ContainsFunc(s.Results, test) }

// hasLoads is false where there is only the default, which goes without saying.
func (s *section) hasLoads() bool {
	return s.has(func(r *result) bool { return r.Load != record.Serial })
}

// peers are the results at the same load. The others are compared with the first.
func (r *result) peers() []*result {
	return where(r.section.Results, func(other *result) bool { return other.Load == r.Load })
}

func (s *section) addTo(d *document) {
	title := fmt.Sprintf("%s: %s %ss", s.Name, plain.Count(s.Items), s.terms.item)
	p := &part{Title: title, Credit: s.Credit, Notes: s.Notes}
	d.Parts = append(d.Parts, p)
	for _, results := range s.loads {
		load := results[0].Load
		list := findingList{title, where(s.Findings, func(f finding) bool { return f.Load == load })}
		for _, c := range where(s.Cascades, func(c *cascade) bool { return c.Load == load }) {
			list.Items = append(list.Items, finding{Title: "Cascade", Text: c.Text})
		}
		charts := panel{Charts: s.charts(results)}
		if s.hasLoads() {
			list.Title += ", " + load.String()
			charts.Title = load.String()
		}
		d.Findings, p.Panels = append(d.Findings, list), append(p.Panels, charts)
	}

	priced := s.withLog(s.Results)
	if slices.ContainsFunc(priced, hasCost) {
		d.Footer = cost.LeftOut
	} else {
		priced = nil
	}
	agents := where(s.Results, isAgent)
	if s.reference != nil {
		p.tabulate(s.Results, movesRow, sharpenedRow, verdictRow, precisionRow)
		p.tabulate(priced, monthlyRows)
	} else {
		p.tabulate(s.Results, accuracyRow)
		for _, contrast := range optionsContrasts {
			p.tabulate(s.Results, contrast.row)
		}
		p.tabulate(agents, choiceRow, sqlRow, hardRow, workRow, agentCostRow)
		p.tabulate(where(agents, isRouted), routerRows, routerEffectRow)
		p.tabulate(s.Results, repeatRows, changeRows, pairedRow, speedRow, latencyRow)
		p.tabulate(priced, costRows, monthlyRows)
		for _, c := range where(s.Cascades, (*cascade).isNeeded) {
			c.tabulate(p)
		}
		p.tabulate(s.Results, calibrationRow, confusionRows)
	}
	s.tabulateQuestions(p)
	var paths part
	paths.tabulate(agents, pathRows)
	p.Paths = paths.Tables
}
