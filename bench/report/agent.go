package report

import (
	"gavel/bench/internal/record"
	"gavel/target/cost"
)

// agentFigures stand beside the accuracy of an agent, which is that of its final choice.
type agentFigures struct {
	// FirstChoice and FirstToFinal leave out the attempts whose first turn touched SeveralAtFirst databases.
	FirstChoice    *accuracy `json:"first_choice_accuracy"`
	SeveralAtFirst int       `json:"several_at_first"`
	FirstToFinal   *shift    `json:"first_to_final"`
	// Corrected and Spoiled count attempts, where a shift counts questions.
	Corrected int `json:"corrected"`
	Spoiled   int `json:"spoiled"`

	// SQL is over the questions that have a gold query. Both needs the right database too.
	SQL         *accuracy              `json:"sql_accuracy"`
	Both        *accuracy              `json:"database_and_sql_accuracy"`
	SQLVerdicts map[record.Verdict]int `json:"sql_verdicts"`
	// SQLChanged counts the questions whose query is right in some repeats only.
	SQLChanged *int `json:"sql_changed_between_repeats"`

	// The means are over all attempts.
	Turns     float64 `json:"mean_turns"`
	ToolCalls float64 `json:"mean_tool_calls"`
	// AsText is the share of the calls that were recovered from text.
	AsText      *float64 `json:"share_of_calls_as_text"`
	FailedCalls int      `json:"failed_calls"`
	CutResults  int      `json:"cut_results"`
	AtLimit     int      `json:"at_limit"`

	// Billed and Listed are the agent's own dollars for 1,000 attempts: as the provider
	// reported them, and at the target's price with nothing cached.
	Billed      *float64 `json:"billed_dollars_per_1000"`
	Listed      *float64 `json:"list_dollars_per_1000"`
	CachedShare *float64 `json:"share_of_input_cached"`

	// OnHard has the same figures on the questions that are tagged so.
	OnHard  *agentFigures `json:"on_hard,omitempty"`
	Routing *routing      `json:"router,omitempty"`
}

// newAgentFigures returns nil for no attempts.
func newAgentFigures(attempts []record.Attempt, price cost.Price) *agentFigures {
	if len(attempts) == 0 {
		return nil
	}
	f := &agentFigures{SQLVerdicts: map[record.Verdict]int{}}
	f.measureChoices(attempts)
	f.measureSQL(attempts)
	f.measureWork(attempts)
	f.Billed = perThousand(attempts, func(a record.Attempt) (float64, bool) { return deref(a.Charge) })
	f.Listed = perThousand(attempts, func(a record.Attempt) (float64, bool) { return record.ListPrice(a.Reply, price) })
	return f
}

// firstChoice is the database of the first turn that touched any. An agent that touched
// none has its answer, if any, as its first choice too.
func firstChoice(a record.Attempt) (alias string, isSingle bool) {
	if visits := a.Episode.Visits(); len(visits) > 0 {
		return visits[0][0], len(visits[0]) == 1
	}
	return a.Decisions[0].Answer, true
}

func firstIsRight(a record.Attempt) bool {
	first, _ := firstChoice(a)
	return first == *a.Expected
}

func hasGoldSQL(a record.Attempt) bool   { return a.Episode != nil && a.Episode.Verdict != "" }
func finalIsRight(a record.Attempt) bool { return a.Decisions[0].Right() }
func sqlIsRight(a record.Attempt) bool   { return a.Episode.Verdict == record.SQLRight }

func (f *agentFigures) measureChoices(attempts []record.Attempt) {
	single := where(attempts, func(a record.Attempt) bool {
		_, isSingle := firstChoice(a)
		return isSingle
	})
	f.FirstChoice = accuracyBy(single, firstIsRight)
	f.SeveralAtFirst = len(attempts) - len(single)
	f.FirstToFinal = newShift(sharesBy(single, firstIsRight), sharesBy(single, finalIsRight))
	f.Corrected = len(where(single, func(a record.Attempt) bool { return !firstIsRight(a) && finalIsRight(a) }))
	f.Spoiled = len(where(single, func(a record.Attempt) bool { return firstIsRight(a) && !finalIsRight(a) }))
}

func (f *agentFigures) measureSQL(attempts []record.Attempt) {
	scored := where(attempts, hasGoldSQL)
	f.SQL = accuracyBy(scored, sqlIsRight)
	f.Both = accuracyBy(scored, func(a record.Attempt) bool { return sqlIsRight(a) && finalIsRight(a) })
	for _, a := range scored {
		f.SQLVerdicts[a.Episode.Verdict]++
	}
	valid := where(scored, isValid)
	items := byItem(valid)
	for item, share := range sharesBy(valid, sqlIsRight) {
		if len(items[item]) > 1 {
			tally(&f.SQLChanged, share > 0 && share < 1)
		}
	}
}

func (f *agentFigures) measureWork(attempts []record.Attempt) {
	var calls []record.Call
	var turns int
	var input, cached float64
	for _, a := range attempts {
		calls = append(calls, a.Episode.Calls...)
		turns += a.Episode.Turns
		if orZero(a.InputTokens) > 0 {
			input += *a.InputTokens
			cached += a.Episode.CachedTokens
		}
		if a.Episode.Limit != "" {
			f.AtLimit++
		}
	}
	f.Turns, f.ToolCalls = ratio(turns, len(attempts)), ratio(len(calls), len(attempts))
	f.FailedCalls = len(where(calls, func(c record.Call) bool { return c.Failed }))
	f.CutResults = len(where(calls, func(c record.Call) bool { return c.Cut }))
	if len(calls) > 0 {
		f.AsText = new(ratio(len(where(calls, func(c record.Call) bool { return c.AsText })), len(calls)))
	}
	if input > 0 {
		f.CachedShare = new(cached / input)
	}
}

// perThousand is nil if no attempt has a cost, or a valid one has none. A failure costs what it says, if anything.
func perThousand(attempts []record.Attempt, costOf func(record.Attempt) (float64, bool)) *float64 {
	var total *float64
	for _, a := range attempts {
		if dollars, isKnown := costOf(a); isKnown {
			total = new(orZero(total) + 1000*dollars/float64(len(attempts)))
		} else if a.Outcome == record.Valid {
			return nil
		}
	}
	return total
}

// sharesBy has each question's share of right attempts.
func sharesBy(attempts []record.Attempt, isRight func(record.Attempt) bool) map[string]float64 {
	return meansByItem(attempts, func(a record.Attempt) (float64, bool) {
		if isRight(a) {
			return 1, true
		}
		return 0, true
	})
}
