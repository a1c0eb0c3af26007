package report

import (
	"fmt"

	"gavel/bench/internal/record"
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

type breakEven struct {
	Machine string      `json:"machine"`
	API     string      `json:"api"`
	Load    record.Load `json:"load"`
	cost.BreakEven
	// LessAccurate names one of the two, unless they are level or have no labels.
	LessAccurate string `json:"less_accurate,omitempty"`

	machine, api *result
}

// at is the cost at the report's utilization number i. An API has one for all.
func (c charges) at(i int) per1000 { return c.Per1000[min(i, len(c.Per1000)-1)] }

func (c *charges) isMachine() bool { return c.Basis == byServerTime || c.Basis == byThroughput }

// price leaves the cost unknown behind a fallback, whose part no reply gives.
func (r *result) price(utilizations []float64) {
	if r.Valid == 0 || r.Fallback != nil {
		return
	}
	if dollars, basis := r.billed(); basis != "" {
		r.Cost = &charges{Basis: basis}
		r.Cost.Per1000 = []per1000{r.per1000(0, dollars*1000/float64(r.Attempts))}
		for _, a := range r.uncounted {
			charge, _ := r.bill(a)
			dollars += charge
		}
		r.Total = &dollars
		return
	}
	// Requests that overlap share the machine, so their server times cannot be added up.
	serial := r.Load == record.Serial
	switch {
	case r.Price.IsMachine() && serial && r.Server != nil:
		r.Cost = &charges{Basis: byServerTime, Seconds: r.Server.Mean / 1000}
	case r.Price.IsMachine() && !serial && r.Throughput != nil:
		r.Cost = &charges{Basis: byThroughput, Seconds: 1 / *r.Throughput}
	default:
		return
	}
	for _, utilization := range utilizations {
		r.Cost.Per1000 = append(r.Cost.Per1000, r.per1000(utilization, r.Price.Machine(r.Cost.Seconds, utilization)))
	}
	r.Total = new(r.Price.Machine(r.Cost.Seconds, 1) * float64(r.Attempts) / 1000)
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

// billed adds up what an API charged. The basis is empty if that is not known
// for every valid reply. A failure costs what its reply says, if anything.
func (r *result) billed() (dollars float64, basis string) {
	basis = byCharge
	for _, a := range r.attempts {
		charge, by := r.bill(a)
		if by == "" && a.Outcome == record.Valid {
			return 0, ""
		}
		dollars += charge
		if by == byTokens {
			basis = byTokens
		}
	}
	return dollars, basis
}

// bill includes any router's part.
func (r *result) bill(a record.Attempt) (dollars float64, basis string) {
	routing, _ := r.router.costOf(a)
	dollars, isKnown := record.Bill(a.Reply, r.Price)
	switch {
	case !isKnown:
		return routing, ""
	case a.Charge != nil:
		return dollars + routing, byCharge
	default:
		return dollars + routing, byTokens
	}
}

// costOf is what 1,000 attempts like a would cost at the first utilization, if that can be told.
func (r *result) costOf(a record.Attempt) (dollars float64, isKnown bool) {
	switch r.Cost.Basis {
	case byThroughput:
		return 0, false
	case byServerTime:
		ms, timed := deref(a.ServerMS)
		return r.Price.Machine(ms/1000, r.Cost.at(0).Utilization), timed && a.Outcome == record.Valid
	default:
		dollars, _ = r.bill(a)
		return 1000 * dollars, true
	}
}

func (r *result) per1000(utilization, dollars float64) per1000 {
	p := per1000{Utilization: utilization, Attempts: dollars}
	if r.Accuracy != nil && r.Accuracy.Right > 0 {
		p.Right = new(dollars * float64(len(where(r.attempts, isLabelled))) / float64(r.Accuracy.Right))
	}
	if r.monthly > 0 {
		p.Monthly = new(r.monthlyBill(r.monthly, p))
	}
	return p
}

// findBreakEvens pairs each machine with each API, at the API's lightest load.
func (s *section) findBreakEvens() {
	for _, machine := range s.Results {
		if machine.Cost == nil || !machine.Cost.isMachine() {
			continue
		}
		paired := map[string]bool{}
		for _, api := range s.withLog(s.Results) {
			if api.Cost == nil || api.Cost.isMachine() || api.Cost.Per1000[0].Attempts == 0 || paired[api.Target] {
				continue
			}
			paired[api.Target] = true
			b := breakEven{
				Machine: machine.Target, API: api.Target, Load: machine.Load, machine: machine, api: api,
				BreakEven: machine.Price.BreakEven(machine.Cost.Seconds, api.Cost.Per1000[0].Attempts),
			}
			switch {
			case api == s.Logged: // It agrees with itself, and may be no more right for that.
			case accuracyScale.upset([]*result{machine, api}) != nil:
				b.LessAccurate = b.Machine
			case accuracyScale.upset([]*result{api, machine}) != nil:
				b.LessAccurate = b.API
			}
			s.BreakEvens = append(s.BreakEvens, b)
		}
	}
}

// explain gives a break-even, and says where the cheaper side is the less accurate.
func (s *section) explain(b breakEven) string {
	text := fmt.Sprintf("%s is cheaper than %s %s.", s.label(b.machine), b.API, b.BreakEven)
	worse, better := b.api, b.machine
	volume := ""
	machineCanWin := b.Utilization <= 1
	switch {
	case b.LessAccurate == b.Machine && machineCanWin:
		worse, better = b.machine, b.api
		volume = "From there, "
	case b.LessAccurate != b.API:
		return text
	case machineCanWin:
		volume = "Below that, "
	}
	reading, _ := byAccuracy.gap(better, worse)
	return fmt.Sprintf("%s %s%s is the cheaper but the %s, at %s against %s. That gap %s.",
		text, volume, worse.Target, worse.terms.worse, accuracyScale.shown(worse), accuracyScale.shown(better), reading)
}
