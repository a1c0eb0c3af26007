package report

import (
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/target/cost"
)

// The bases of a cost.
const (
	byCharge     = "reported charge"
	byTokens     = "tokens"
	byServerTime = "server time"
	byThroughput = "throughput"
)

type charges struct {
	Basis string `json:"basis"`
	// Seconds is a machine's time for one attempt.
	Seconds float64 `json:"machine_seconds,omitempty"`
	// Per1000 has one entry for an API, and one for each utilization for a machine.
	Per1000 []per1000 `json:"dollars_per_1000"`
}

type per1000 struct {
	Utilization float64  `json:"utilization,omitempty"`
	Attempts    float64  `json:"attempts"`
	Right       *float64 `json:"right_answers"`
	// Monthly is there if a number of requests a month was given.
	Monthly *cost.Bill `json:"monthly,omitempty"`
}

// at is the cost at the report's utilization number i. An API has one for all.
func (c *charges) at(i int) per1000 { return c.Per1000[min(i, len(c.Per1000)-1)] }

func (c *charges) isMachine() bool { return c.Basis == byServerTime || c.Basis == byThroughput }

// price leaves the cost unknown behind a fallback, whose part no reply gives.
func (r *result) price() {
	if r.Valid == 0 || r.Fallback != nil {
		return
	}
	// Requests that overlap share the machine, so their server times cannot be added up.
	serial := r.Load == record.Serial
	switch billed := perThousand(r.attempts, r.bill); {
	case billed != nil:
		r.Cost = &charges{Basis: byCharge}
		r.Cost.Per1000 = []per1000{r.per1000(0, *billed)}
		r.Total = new(0.0)
		for i, a := range slices.Concat(r.attempts, r.uncounted) {
			dollars, isKnown := r.bill(a)
			*r.Total += dollars
			if isKnown && a.Charge == nil && i < r.Attempts {
				r.Cost.Basis = byTokens
			}
		}
	case r.Price.IsMachine() && serial && r.Server != nil:
		r.rent(byServerTime, r.Server.Mean/1000)
	case r.Price.IsMachine() && !serial && r.Throughput != nil:
		r.rent(byThroughput, 1 / *r.Throughput)
	}
}

func (r *result) rent(basis string, seconds float64) {
	r.Cost = &charges{Basis: basis, Seconds: seconds}
	for _, utilization := range r.section.options.Utilizations {
		r.Cost.Per1000 = append(r.Cost.Per1000, r.per1000(utilization, r.Price.Machine(seconds, utilization)))
	}
	r.Total = new(r.Price.Machine(seconds, 1) * float64(r.Attempts) / 1000)
}

// bill is what an API took for an attempt. It includes any router's part, even where the rest is unknown.
func (r *result) bill(a attempt) (dollars float64, isKnown bool) {
	routing, _ := r.routerCost(a)
	dollars, isKnown = record.Bill(a.Reply, r.Price)
	return dollars + routing, isKnown
}

// perThousand is nil if no attempt has a cost, or a valid one has none. A failure costs what it says, if anything.
func perThousand(attempts []attempt, costOf func(attempt) (float64, bool)) *float64 {
	total, anyIsKnown := 0.0, false
	for _, a := range attempts {
		dollars, isKnown := costOf(a)
		if !isKnown && a.IsValid() {
			return nil
		}
		total += dollars
		anyIsKnown = anyIsKnown || isKnown
	}
	if !anyIsKnown {
		return nil
	}
	return new(total * 1000 / float64(len(attempts)))
}

// totalOf is nil unless every result has a total.
func totalOf(results []*result) (total *float64) {
	for _, r := range results {
		if r.Total == nil {
			return nil
		}
		total = new(orZero(total) + *r.Total)
	}
	return total
}

// costOf is what 1,000 attempts like a would cost at the first utilization, if that can be told.
func (r *result) costOf(a attempt) (dollars float64, isKnown bool) {
	switch orZero(r.Cost).Basis {
	case byServerTime:
		return r.Price.Machine(orZero(a.ServerMS)/1000, r.Cost.at(0).Utilization), isTimed(a) && a.IsValid()
	case byCharge, byTokens:
		dollars, _ = r.bill(a)
		return 1000 * dollars, true
	}
	return 0, false
}

func (r *result) per1000(utilization, dollars float64) per1000 {
	p := per1000{Utilization: utilization, Attempts: dollars}
	if right := orZero(r.Accuracy).Right; right > 0 {
		p.Right = new(dollars * float64(len(where(r.attempts, isLabelled))) / float64(right))
	}
	if monthly := r.section.options.Monthly; monthly > 0 {
		p.Monthly = new(r.monthlyBill(monthly, p))
	}
	return p
}

// monthlyBill is for so many requests, at p's price or utilization.
func (r *result) monthlyBill(requests float64, p per1000) cost.Bill {
	if r.Cost.isMachine() {
		return r.Price.MonthlyRent(requests, r.Cost.Seconds, p.Utilization)
	}
	return cost.Bill{Dollars: requests * p.Attempts / 1000}
}

func describeBill(b cost.Bill) string {
	if b.Machines == 0 {
		return b.Amount()
	}
	return b.Amount() + " with " + counted(int(b.Machines), "machine")
}

func (p per1000) shownUtilization() string {
	if p.Utilization == 0 {
		return none
	}
	return plain.Percent(p.Utilization)
}

func (p per1000) atUse() string {
	if p.Utilization == 0 {
		return ""
	}
	return " at " + plain.Percent(p.Utilization) + " use"
}

// utilizationsOf returns the report's, as percentages, if any of the results is priced as a machine.
func utilizationsOf(results []*result) []string {
	if !slices.ContainsFunc(results, isMachine) {
		return nil
	}
	return each(results[0].section.options.Utilizations, plain.Percent)
}

type breakEven struct {
	Machine string      `json:"machine"`
	API     string      `json:"api"`
	Load    record.Load `json:"load"`
	cost.BreakEven
	// LessAccurate names one of the two, unless they are level or have no labels.
	LessAccurate string `json:"less_accurate,omitempty"`

	text prose
}

func (b breakEven) String() string { return string(b.text) }

// findBreakEvens pairs each machine with each API, at the API's lightest load.
func (s *section) findBreakEvens() {
	isAPI := func(r *result) bool { return hasCost(r) && !isMachine(r) && r.Cost.at(0).Attempts > 0 }
	apis := groupBy(where(s.withLog(s.Results), isAPI), func(r *result) string { return r.Target })
	for _, machine := range where(s.Results, isMachine) {
		for _, loads := range apis {
			s.BreakEvens = append(s.BreakEvens, s.newBreakEven(machine, loads[0]))
		}
	}
}

// newBreakEven also says where the cheaper side is the less accurate.
func (s *section) newBreakEven(machine, api *result) breakEven {
	b := breakEven{Machine: machine.Target, API: api.Target, Load: machine.Load}
	b.BreakEven = machine.Price.BreakEven(machine.Cost.Seconds, api.Cost.at(0).Attempts)
	b.text.add("%s is cheaper than %s %s.", machine.label, b.API, b.BreakEven)
	ranked := accuracyScale.rank([]*result{machine, api})
	// A log agrees with itself, and may be no more right for that.
	if api == s.Logged || len(ranked) < 2 || accuracyScale.shown(machine) == accuracyScale.shown(api) {
		return b
	}
	better, worse := ranked[0], ranked[1]
	b.LessAccurate = worse.Target
	switch machineCanWin := b.Utilization <= 1; {
	case worse == machine && !machineCanWin:
		return b
	case worse == machine:
		b.text.add("From there,")
	case machineCanWin:
		b.text.add("Below that,")
	}
	b.text.add("%s is the cheaper but the %s, at %s against %s. That gap %s.", worse.Target, s.terms.worse,
		accuracyScale.shown(worse), accuracyScale.shown(better), s.byAccuracy().gap(better, worse).reading)
	return b
}
