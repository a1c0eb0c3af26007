package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
)

func isAgent(r *result) bool { return r.agentFigures != nil }

func (s *section) agentTables() []table {
	tables := []table{s.choiceTable(), s.sqlTable(), s.hardTable(), s.workTable(), s.agentCostTable()}
	return append(tables, s.routerTables()...)
}

func (s *section) choiceTable() table {
	header := append(shiftHeader("first", "final", "corrected", "spoiled"), "several at first")
	return s.tabulate("First against final choice", where(s.Results, isAgent), header, func(r *result) []string {
		cells := append([]string{"0"}, slices.Repeat([]string{none}, len(header)-2)...)
		if r.FirstToFinal != nil {
			cells = r.FirstToFinal.cells()
		}
		return append(cells, plain.Count(r.SeveralAtFirst))
	})
}

func (s *section) sqlTable() table {
	verdicts := func(verdict record.Verdict) func(*result) string {
		return func(r *result) string { return plain.Count(r.SQLVerdicts[verdict]) }
	}
	scored := where(s.Results, func(r *result) bool { return isAgent(r) && r.SQL != nil })
	columns := []column{
		{"attempts", func(r *result) string { return plain.Count(r.SQL.Of) }},
		{"right", func(r *result) string { return plain.Count(r.SQL.Right) }},
		{"accuracy", func(r *result) string { return percent(r.SQL.Share) }},
		{"95% interval", func(r *result) string { return r.SQL.interval() }},
		{"with the right database", func(r *result) string { return percent(r.Both.Share) }},
		{"other rows", verdicts(record.SQLWrong)},
		{"failed", verdicts(record.SQLFailed)},
		{"missing", verdicts(record.SQLMissing)},
		{"gold failed", verdicts(record.GoldFailed)},
	}
	changed := func(r *result) *int { return r.SQLChanged }
	columns = append(columns, ifKnown(scored, "changed on repeat", changed, plain.Count)...)
	return s.tabulateColumns("SQL, by equal sets of rows", scored, columns)
}

func (s *section) hardTable() table {
	header := []string{
		"attempts", "first choice", "final choice", "95% interval", "corrected", "spoiled", "SQL right", "mean turns",
	}
	withHard := where(s.Results, func(r *result) bool { return isAgent(r) && r.OnHard != nil })
	return s.tabulate("The hard questions alone", withHard, header, func(r *result) []string {
		f := r.OnHard
		return []string{
			plain.Count(r.Hard.Of), known(f.FirstChoice, sharePercent), percent(r.Hard.Share), r.Hard.interval(),
			plain.Count(f.Corrected), plain.Count(f.Spoiled), known(f.SQL, sharePercent), figure(f.Turns),
		}
	})
}

func (s *section) workTable() table {
	header := []string{"mean turns", "mean tool calls", "calls as text", "failed calls", "cut results", "at a limit"}
	return s.tabulate("Work, over all attempts", where(s.Results, isAgent), header, func(r *result) []string {
		return []string{
			figure(r.Turns), figure(r.ToolCalls), orNone(r.AsText, percent),
			plain.Count(r.FailedCalls), plain.Count(r.CutResults), plain.Count(r.AtLimit),
		}
	})
}

func (s *section) agentCostTable() table {
	header := []string{"as billed", "at list price, uncached", "input cached"}
	priced := where(s.Results, func(r *result) bool { return isAgent(r) && (r.Billed != nil || r.Listed != nil) })
	return s.tabulate("The agent's own cost of 1,000 attempts", priced, header, func(r *result) []string {
		return []string{known(r.Billed, plain.Dollars), known(r.Listed, plain.Dollars), known(r.CachedShare, percent)}
	})
}

func agentFindings(results []*result) (findings []finding) {
	// Behind a list of one, there is nothing to change its mind about.
	for _, r := range where(results, func(r *result) bool {
		return isAgent(r) && r.FirstToFinal != nil && (r.Routing == nil || r.Routing.Shortlist > 1)
	}) {
		e := r.FirstToFinal
		findings = append(findings, finding{Load: r.Load, Title: "Exploring", P: &e.P, Text: fmt.Sprintf(
			"%s goes from %s at its first choice to %s at its last: %s corrected, %s spoiled. %s",
			r.Target, percent(e.From), percent(e.To), plain.Count(e.Better), plain.Count(e.Worse), e.reading())})
	}
	return append(findings, routerFindings(results)...)
}

func (s *section) annotateAgents() {
	for _, r := range where(s.Results, isAgent) {
		if r.SQLVerdicts[record.GoldFailed] > 0 {
			failed := where(r.attempts, func(a record.Attempt) bool { return a.Episode.Verdict == record.GoldFailed })
			s.note("A gold query that fails makes every answer wrong, as in BIRD. One is that of question %s.",
				failed[0].ID)
		}
	}
	s.annotateRouters()
}

func (v *panel) firstAgainstFinal() chart {
	c := chart{
		Title:   "First against final choice",
		Caption: "Accuracy, without the attempts whose first turn touched several databases.",
	}
	results := v.plotted(&c, func(r *result) bool { return isAgent(r) && r.FirstToFinal != nil })
	c.Canvas = v.barPairs(results, [2]string{"first", "final"}, 1, percent, func(r *result) [2]*float64 {
		return [2]*float64{&r.FirstToFinal.From, &r.FirstToFinal.To}
	})
	return c
}

// pathTables show each attempt's way through the databases. They are too long for a terminal.
func (s *section) pathTables() (tables []table) {
	for _, r := range where(s.Results, isAgent) {
		t := table{
			Title: "Paths of " + s.label(r), TextColumns: 6,
			Header: []string{"question", "right database", "path", "final", "routing", "SQL", "turns", "tool calls"},
		}
		for _, a := range inOrder(r.attempts) {
			name := a.ID
			if r.Repeats != nil {
				name += ", pass " + strconv.Itoa(a.Repeat+1)
			}
			t.Rows = append(t.Rows, []string{
				name, s.realName(*a.Expected), pathOf(a.Episode), cmp.Or(a.Decisions[0].Answer, none), fateOf(a),
				cmp.Or(spaced(a.Episode.Verdict), none),
				plain.Count(a.Episode.Turns), plain.Count(len(a.Episode.Calls)),
			})
		}
		tables = append(tables, t)
	}
	return tables
}

func (s *section) realName(alias string) string {
	if i := slices.Index(s.Options, alias); i >= 0 && i < len(s.Databases) {
		return alias + " (" + s.Databases[i] + ")"
	}
	return alias
}

func spaced[T ~string](name T) string { return strings.ReplaceAll(string(name), "_", " ") }

// pathOf joins the databases of one turn with a plus, and leaves out the turns that stayed.
func pathOf(e *record.Episode) string {
	var steps []string
	if e.Offered != nil {
		steps = append(steps, "router: "+strings.Join(e.Offered, ", "))
	}
	for _, turn := range e.Visits() {
		steps = append(steps, strings.Join(turn, " + "))
	}
	return cmp.Or(strings.Join(slices.Compact(steps), " → "), none)
}

func fateOf(a record.Attempt) string {
	_, isSingle := firstChoice(a)
	first, final := firstIsRight(a), finalIsRight(a)
	switch {
	case a.Outcome != record.Valid:
		return spaced(a.Outcome)
	case isSingle && final && !first:
		return "corrected"
	case isSingle && first && !final:
		return "spoiled"
	case final:
		return "right"
	}
	return "wrong"
}
