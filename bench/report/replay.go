package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/target/cost"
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

// explain is a sentence on the bill.
func (b logBill) explain(log record.CallLog) string {
	calls := counted(log.Metered, "call")
	if log.Metered < log.Calls {
		calls += " with a usage, of " + plain.Count(log.Calls) + ","
	}
	switch {
	case log.Metered == 0:
		return "The log's bill is unknown, as its replies have no usage."
	case b.Dollars == nil:
		return explainUnpriced(log, calls)
	case log.Usage.Charge != nil:
		return fmt.Sprintf("The log's %s were charged %s.", calls, dollars(*b.Dollars))
	}
	return fmt.Sprintf("The log's %s came to %s, at %s.", calls, dollars(*b.Dollars), b.Price)
}

func explainUnpriced(log record.CallLog, calls string) string {
	text := "The log's bill is unknown; add --price " + logName + ",input-price=DOLLARS."
	jev, _ := cost.Preset("jev")
	if amount, isKnown := record.ListPrice(log.Usage.Reply(), jev); isKnown {
		text += fmt.Sprintf(" At hosted Jev's price, its %s would come to %s.", calls, dollars(amount))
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
func (s *section) addLog(options Options) {
	if s.Log == nil {
		return
	}
	s.LogBill = new(newLogBill(*s.Log, options.Prices))
	calls := map[string]record.Attempt{}
	for _, r := range s.Results {
		for _, a := range r.attempts {
			calls[a.Item] = asLogged(a)
		}
	}
	attempts := inOrder(slices.Collect(maps.Values(calls)))
	if s.Log.Metered > 0 {
		attempts = where(attempts, func(a record.Attempt) bool { return a.Logged != record.Usage{} })
	}
	s.Logged = &result{
		Target: logName, Load: record.Serial, Price: s.LogBill.Price, Planned: len(attempts),
		attempts: attempts, terms: s.terms(), monthly: options.Monthly,
	}
	s.Logged.measure(s.Workload)
	s.Logged.Client = nil // A log has no times.
	s.Logged.price(options.Utilizations)
}

func asLogged(a record.Attempt) record.Attempt {
	logged := record.Attempt{
		Key: record.Key{Item: a.Item}, ID: a.ID, Digest: a.Digest, Logged: a.Logged, Reply: a.Logged.Reply(),
	}
	for _, d := range a.Decisions {
		logged.Decisions = append(logged.Decisions, record.Decision{
			Question: d.Question, Truth: d.Truth, Answered: d.Label != nil, Answer: orZero(d.Label),
		})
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

// logFindings set the log's bill beside what the same number of calls costs on each target.
func (s *section) logFindings(results []*result) []finding {
	calls := s.Log.Calls
	if s.Log.Metered > 0 {
		calls = s.Log.Metered
	}
	sentences := []string{s.LogBill.explain(*s.Log)}
	for _, r := range results {
		if r.Cost == nil {
			sentences = append(sentences, "The bill on "+r.Target+" is unknown"+r.whyNoCost()+".")
			continue
		}
		var bills []string
		for _, p := range r.Cost.Per1000 {
			bills = append(bills, dollars(p.Attempts*float64(calls)/1000)+atUse(p))
		}
		sentences = append(sentences, fmt.Sprintf("On %s they cost %s.", r.Target, series(bills)))
	}
	load := results[0].Load
	return []finding{
		{Load: load, Title: "Bill", Text: strings.Join(sentences, " ")},
		{Load: load, Title: "Log", Text: describeLog(*s.Log)},
	}
}

// whyNoCost is the next step, if a price is all that is missing.
func (r *result) whyNoCost() string {
	if r.Fallback != nil || r.Price != (cost.Price{}) {
		return ""
	}
	return "; give it --hourly PRICE, which is 0 for a machine that is paid for"
}
