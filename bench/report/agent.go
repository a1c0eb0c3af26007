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

func newAgentFigures(attempts []attempt, price cost.Price) *agentFigures {
	f := &agentFigures{SQLVerdicts: map[record.Verdict]int{}}
	single := where(attempts, hasFirstChoice)
	f.FirstChoice = accuracyBy(single, firstIsRight)
	f.SeveralAtFirst = len(attempts) - len(single)
	f.FirstToFinal = newShift(meansByItem(single, firstShare), meansByItem(single, shareRight))
	f.Corrected, f.Spoiled = len(where(single, isCorrected)), len(where(single, isSpoiled))

	scored := where(attempts, hasGoldSQL)
	f.SQL = accuracyBy(scored, sqlIsRight)
	f.Both = accuracyBy(scored, func(a attempt) bool { return sqlIsRight(a) && finalIsRight(a) })
	for _, a := range scored {
		f.SQLVerdicts[a.Episode.Verdict]++
	}
	for _, repeats := range byItem(where(scored, attempt.IsValid)) {
		if len(repeats) > 1 {
			tally(&f.SQLChanged, len(groupBy(repeats, sqlIsRight)) > 1)
		}
	}

	f.measureWork(attempts)
	f.Billed = perThousand(attempts, func(a attempt) (float64, bool) { return orZero(a.Charge), a.Charge != nil })
	f.Listed = perThousand(attempts, func(a attempt) (float64, bool) { return record.ListPrice(a.Reply, price) })
	return f
}

// firstChoices are the databases of the first turn that touched any. An agent that touched
// none has its answer, if any, as its first choice too.
func firstChoices(a attempt) []string {
	if visits := a.Episode.Visits(); len(visits) > 0 {
		return visits[0]
	}
	return []string{a.Decisions[0].Answer}
}

func hasFirstChoice(a attempt) bool { return len(firstChoices(a)) == 1 }
func firstIsRight(a attempt) bool   { return firstChoices(a)[0] == *a.Expected }
func finalIsRight(a attempt) bool   { return a.Decisions[0].Right() }
func isCorrected(a attempt) bool    { return hasFirstChoice(a) && !firstIsRight(a) && finalIsRight(a) }
func isSpoiled(a attempt) bool      { return hasFirstChoice(a) && firstIsRight(a) && !finalIsRight(a) }
func hasGoldSQL(a attempt) bool     { return a.Episode != nil && a.Episode.Verdict != "" }
func sqlIsRight(a attempt) bool     { return a.Episode.Verdict == record.SQLRight }

func firstShare(a attempt) (float64, bool) {
	if firstIsRight(a) {
		return 1, true
	}
	return 0, true
}

func (f *agentFigures) measureWork(attempts []attempt) {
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
	}
	f.Turns, f.ToolCalls = ratio(turns, len(attempts)), ratio(len(calls), len(attempts))
	f.AtLimit = len(where(attempts, func(a attempt) bool { return a.Episode.Limit != "" }))
	f.FailedCalls = len(where(calls, func(c record.Call) bool { return c.Failed }))
	f.CutResults = len(where(calls, func(c record.Call) bool { return c.Cut }))
	if len(calls) > 0 {
		f.AsText = new(ratio(len(where(calls, func(c record.Call) bool { return c.AsText })), len(calls)))
	}
	if input > 0 {
		f.CachedShare = new(cached / input)
	}
}
