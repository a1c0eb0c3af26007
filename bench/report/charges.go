package report

import (
	"gavel/bench/cost"
	"gavel/bench/internal/record"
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
}

type breakEven struct {
	Machine string      `json:"machine"`
	API     string      `json:"api"`
	Load    record.Load `json:"load"`
	cost.BreakEven
}

func (c *charges) isMachine() bool { return c.Basis == byServerTime || c.Basis == byThroughput }

func (r *result) price(utilizations []float64) {
	if r.Valid == 0 {
		return
	}
	if dollars, basis := r.billed(); basis != "" {
		r.Cost = &charges{Basis: basis, Per1000: []per1000{r.per1000(0, dollars*1000/float64(r.Attempts))}}
		return
	}
	// Requests that overlap share the machine, so their server times cannot be added up.
	switch serial := r.Load == record.Serial; {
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
}

// billed adds up what an API charged. The basis is empty if that is not known
// for every valid reply. A failure costs what its reply says, if anything.
func (r *result) billed() (dollars float64, basis string) {
	basis = byCharge
	for _, a := range r.attempts {
		switch {
		case a.Charge != nil:
			dollars += *a.Charge
		case r.Price.IsAPI() && a.InputTokens != nil && (a.OutputTokens != nil || r.Price.Output == 0):
			var output float64
			if a.OutputTokens != nil {
				output = *a.OutputTokens
			}
			dollars, basis = dollars+r.Price.Tokens(*a.InputTokens, output), byTokens
		case a.Outcome == record.Valid:
			return 0, ""
		}
	}
	return dollars, basis
}

func (r *result) per1000(utilization, dollars float64) per1000 {
	p := per1000{Utilization: utilization, Attempts: dollars}
	if r.Accuracy != nil && r.Accuracy.Right > 0 {
		p.Right = new(dollars / r.Accuracy.Share)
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
		for _, api := range s.Results {
			if api.Cost == nil || api.Cost.isMachine() || api.Cost.Per1000[0].Attempts == 0 || paired[api.Target] {
				continue
			}
			paired[api.Target] = true
			s.BreakEvens = append(s.BreakEvens, breakEven{
				machine.Target, api.Target, machine.Load, machine.Price.BreakEven(machine.Cost.Seconds, api.Cost.Per1000[0].Attempts),
			})
		}
	}
}
