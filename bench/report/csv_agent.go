package report

import "slices"

// ofWorkloads adds the columns of hard, paired and agents' workloads, if the report has any such.
func (r *csvRow) ofWorkloads(of *result, whole *summary) {
	has := func(test func(*section) bool) bool { return slices.ContainsFunc(whole.Sections, test) }
	if has(func(s *section) bool { return s.Hard != nil }) {
		r.accuracy("hard", of.Hard)
	}
	if has(func(s *section) bool { return s.Pair != nil }) {
		r.shift("versus_random", orZero(of.VersusRandom).shift)
	}
	if has((*section).IsAgent) {
		r.agent(of.agentFigures)
	}
}

func (r *csvRow) agent(figures *agentFigures) {
	f, isKnown := deref(figures)
	count := func(name string, n int) { r.number(name, isKnown, float64(n)) }
	r.accuracy("first_choice", f.FirstChoice)
	count("several_at_first", f.SeveralAtFirst)
	count("corrected", f.Corrected)
	count("spoiled", f.Spoiled)
	r.shift("first_to_final", orZero(f.FirstToFinal))
	r.accuracy("sql", f.SQL)
	r.accuracy("database_and_sql", f.Both)
	r.count("sql_changed_between_repeats", f.SQLChanged)
	r.number("mean_turns", isKnown, f.Turns)
	r.number("mean_tool_calls", isKnown, f.ToolCalls)
	r.optional("share_of_calls_as_text", f.AsText)
	count("failed_calls", f.FailedCalls)
	count("cut_results", f.CutResults)
	count("at_limit", f.AtLimit)
	r.optional("billed_usd_per_1000", f.Billed)
	r.optional("list_usd_per_1000", f.Listed)
	r.optional("share_of_input_cached", f.CachedShare)

	by := orZero(f.Routing)
	r.text("router", by.Name)
	r.accuracy("router", by.Accuracy)
	r.accuracy("shortlist", by.Listed)
	r.optional("router_usd_per_1000", by.Dollars)
	r.shift("router_effect", orZero(by.Effect))
}

func (r *csvRow) accuracy(prefix string, value *accuracy) {
	a, isKnown := deref(value)
	r.number(prefix+"_of", isKnown, float64(a.Of))
	r.number(prefix+"_accuracy", isKnown, a.Share)
}

// shift takes the zero value as unknown.
func (r *csvRow) shift(prefix string, s shift) {
	isKnown := s.Questions > 0
	r.number(prefix+"_difference", isKnown, s.To-s.From)
	r.number(prefix+"_low", isKnown, s.Low)
	r.number(prefix+"_high", isKnown, s.High)
	r.number(prefix+"_p", isKnown, s.P)
}
