package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
)

func hasChoices(r *result) bool { return isAgent(r) && r.FirstToFinal != nil }

// couldExplore is false behind a list of one, where there is nothing to change its mind about.
func couldExplore(r *result) bool {
	return hasChoices(r) && (r.Routing == nil || r.Routing.Shortlist > 1)
}

func exploringFinding(r *result) finding {
	e := r.FirstToFinal
	f := finding{Title: "Exploring", P: &e.P}
	f.Text.add("%s goes from %s at its first choice to %s at its last: %s corrected, %s spoiled. %s",
		r.Target, percent(e.From), percent(e.To), plain.Count(e.Better), plain.Count(e.Worse), e.reading())
	return f
}

func choiceBars(c *chart, results []*result) {
	c.Caption = "Accuracy, without the attempts whose first turn touched several databases."
	for _, r := range results {
		c.barLabel(r)
		c.bar(r, "first", r.FirstToFinal.From, percent(r.FirstToFinal.From))
		c.bar(r, "final", r.FirstToFinal.To, percent(r.FirstToFinal.To))
	}
}

func choiceRow(p *part, r *result) {
	t := p.rowOf(r, "First against final choice")
	t.shift(orZero(r.FirstToFinal), "first", "final", "corrected", "spoiled")
	t.count("several at first", r.SeveralAtFirst)
}

func sqlRow(p *part, r *result) {
	if r.SQL == nil {
		return
	}
	t := p.rowOf(r, "SQL, by equal sets of rows")
	t.count("attempts", r.SQL.Of)
	t.count("right", r.SQL.Right)
	t.accuracy("accuracy", *r.SQL)
	t.percent("with the right database", r.Both.Share)
	t.count("other rows", r.SQLVerdicts[record.SQLWrong])
	t.count("failed", r.SQLVerdicts[record.SQLFailed])
	t.count("missing", r.SQLVerdicts[record.SQLMissing])
	t.count("gold failed", r.SQLVerdicts[record.GoldFailed])
	t.addOptional("changed on repeat", known(r.SQLChanged, plain.Count))
}

func hardRow(p *part, r *result) {
	if r.OnHard == nil {
		return
	}
	t := p.rowOf(r, "The hard questions alone")
	t.count("attempts", r.Hard.Of)
	t.add("first choice", known(r.OnHard.FirstChoice, accuracy.percent))
	t.accuracy("final choice", *r.Hard)
	t.count("corrected", r.OnHard.Corrected)
	t.count("spoiled", r.OnHard.Spoiled)
	t.add("SQL right", known(r.OnHard.SQL, accuracy.percent))
	t.add("mean turns", figure(r.OnHard.Turns))
}

func workRow(p *part, r *result) {
	t := p.rowOf(r, "Work, over all attempts")
	t.add("mean turns", figure(r.Turns))
	t.add("mean tool calls", figure(r.ToolCalls))
	t.add("calls as text", orNone(r.AsText, percent))
	t.count("failed calls", r.FailedCalls)
	t.count("cut results", r.CutResults)
	t.count("at a limit", r.AtLimit)
}

func agentCostRow(p *part, r *result) {
	if r.Billed == nil && r.Listed == nil {
		return
	}
	t := p.rowOf(r, "The agent's own cost of 1,000 attempts")
	t.add("as billed", known(r.Billed, plain.Dollars))
	t.add("at list price, uncached", known(r.Listed, plain.Dollars))
	t.add("input cached", known(r.CachedShare, percent))
}

// pathRows show each attempt's way through the databases. They are too long for a terminal.
func pathRows(p *part, r *result) {
	for _, a := range inOrder(r.attempts) {
		name, expected := a.ID, *a.Expected
		if r.Repeats != nil {
			name += ", pass " + strconv.Itoa(a.Repeat+1)
		}
		if i := slices.Index(r.section.Options, expected); i >= 0 && i < len(r.section.Databases) {
			expected += " (" + r.section.Databases[i] + ")"
		}
		t := p.row("Paths of "+r.label, "question", name)
		t.text("right database", expected)
		t.text("path", pathOf(a.Episode))
		t.text("final", cmp.Or(a.Decisions[0].Answer, none))
		t.text("routing", fateOf(a))
		t.text("SQL", cmp.Or(spaced(a.Episode.Verdict), none))
		t.count("turns", a.Episode.Turns)
		t.count("tool calls", len(a.Episode.Calls))
	}
}

func spaced[T ~string](name T) string { return strings.ReplaceAll(string(name), "_", " ") }

// pathOf joins the databases of one turn with a plus, and leaves out the turns that stayed.
func pathOf(e *record.Episode) string {
	steps := each(e.Visits(), func(turn []string) string { return strings.Join(turn, " + ") })
	if e.Offered != nil {
		steps = slices.Insert(steps, 0, "router: "+strings.Join(e.Offered, ", "))
	}
	return cmp.Or(strings.Join(slices.Compact(steps), " → "), none)
}

func fateOf(a attempt) string {
	switch {
	case !a.IsValid():
		return spaced(a.Outcome)
	case isCorrected(a):
		return "corrected"
	case isSpoiled(a):
		return "spoiled"
	case finalIsRight(a):
		return "right"
	}
	return "wrong"
}
