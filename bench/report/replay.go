package report

import (
	"cmp"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

// logName stands for whoever gave a log's answers, in tables and in [Options.Prices].
const logName = "log"

// logBill is what a log's usage comes to.
type logBill struct {
	Price cost.Price `json:"price"`
	// Dollars are for all calls that gave their usage.
	Dollars *float64 `json:"dollars"`
}

func newLogBill(log record.CallLog, prices map[string]cost.Price) logBill {
	b := logBill{Price: logPrice(log.Models, prices)}
	if dollars, isKnown := record.Bill(log.Usage.Reply(), b.Price); isKnown {
		b.Dollars = &dollars
	}
	return b
}

// logPrice is the one given, or else hosted Jev's, unless the replies name another model.
func logPrice(models []string, prices map[string]cost.Price) cost.Price {
	if price, given := prices[logName]; given {
		return price
	}
	if slices.ContainsFunc(models, func(name string) bool { return !strings.Contains(strings.ToLower(name), "jev") }) {
		return cost.Price{}
	}
	jev, _ := cost.Preset("jev")
	return jev
}

func (b logBill) explain(log record.CallLog) (text prose) {
	calls := counted(log.Metered, "call")
	if log.Metered < log.Calls {
		calls += " with a usage, of " + plain.Count(log.Calls) + ","
	}
	switch {
	case log.Metered == 0:
		text.add("The log's bill is unknown, as its replies have no usage.")
	case b.Dollars == nil:
		text.add("The log's bill is unknown; add --price %s,input-price=DOLLARS.", logName)
		if amount, isKnown := record.ListPrice(log.Usage.Reply(), logPrice(nil, nil)); isKnown {
			text.add("At hosted Jev's price, its %s would come to %s.", calls, dollars(amount))
		}
	case log.Usage.Charge != nil:
		text.add("The log's %s were charged %s.", calls, dollars(*b.Dollars))
	default:
		text.add("The log's %s came to %s, at %s.", calls, dollars(*b.Dollars), b.Price)
	}
	return text
}

// describeLog is a sentence on what a log holds.
func describeLog(log record.CallLog) string {
	text := counted(log.Calls, "answered call")
	if len(log.Models) > 0 {
		text += ", by " + series(log.Models)
	}
	text += ". Left out: " + counted(log.Failed, "failed call")
	if log.Unread > 0 {
		text += ", and " + counted(log.Unread, "line") + " with no call that could be used"
	}
	return text + "."
}

// addLog makes a result of the replayed calls as they were logged, so that they are priced beside the targets.
func (s *section) addLog() {
	if s.Log == nil {
		return
	}
	s.LogBill = new(newLogBill(*s.Log, s.options.Prices))
	replayed := slices.Concat(each(s.Results, func(r *result) []attempt { return r.attempts })...)
	calls := each(byItem(inOrder(replayed)), func(replays []attempt) attempt { return asLogged(replays[0]) })
	if s.Log.Metered > 0 {
		calls = where(calls, func(a attempt) bool { return a.Logged != record.Usage{} })
	}
	s.Logged = &result{
		Target: logName, Load: record.Serial, Price: s.LogBill.Price, Planned: len(calls), section: s, attempts: calls,
	}
	s.Logged.measure(s.Workload)
	s.Logged.Client = nil // A log has no times.
	s.Logged.price()
}

func asLogged(a attempt) attempt {
	logged := &record.Attempt{Item: a.Item, ID: a.ID, Digest: a.Digest, Logged: a.Logged, Reply: a.Logged.Reply()}
	for _, d := range a.Decisions {
		d.Answered, d.Answer, d.Probabilities, d.Note = d.Label != nil, orZero(d.Label), nil, endpoint.Note{}
		logged.Decisions = append(logged.Decisions, d)
	}
	return logged
}

// withLog returns the results, and the log if there is one.
func (s *section) withLog(results []*result) []*result {
	if s.Logged == nil {
		return results
	}
	return append(slices.Clone(results), s.Logged)
}

// billFinding sets the log's bill beside what the same number of calls costs on each target.
func (s *section) billFinding(results []*result) finding {
	f := finding{Title: "Bill", Text: s.LogBill.explain(*s.Log)}
	calls := float64(cmp.Or(s.Log.Metered, s.Log.Calls))
	for _, r := range results {
		switch {
		case hasCost(r):
			bills := each(r.Cost.Per1000, func(p per1000) string { return dollars(p.Attempts*calls/1000) + p.atUse() })
			f.Text.add("On %s they cost %s.", r.Target, series(bills))
		case hasFallback(r) || r.Price != cost.Price{}:
			f.Text.add("The bill on %s is unknown.", r.Target)
		default:
			f.Text.add("The bill on %s is unknown; give it --hourly PRICE, which is 0 for a machine that is paid for.",
				r.Target)
		}
	}
	return f
}
