package report

import (
	"fmt"
	"slices"
	"strings"

	"gavel/internal/plain"
	"gavel/target/cost"
)

// monthlyBill is for so many requests, at p's price or utilization.
func (r *result) monthlyBill(requests float64, p per1000) cost.Bill {
	if r.Cost.isMachine() {
		return r.Price.MonthlyRent(requests, r.Cost.Seconds, p.Utilization)
	}
	return cost.Bill{Dollars: requests * p.Attempts / 1000}
}

// monthlyFinding may name another target than the cheapest attempt does, since a machine is rented whole.
func monthlyFinding(results []*result, missing string) finding {
	f := finding{Load: results[0].Load, Title: "Monthly bill", Text: "Unknown, as " + missing + "."}
	bills := scale{figure: field(chargesOf, func(c charges) float64 { return c.at(0).Monthly.Dollars })}
	ranked := bills.rank(results)
	if len(ranked) == 0 {
		return f
	}
	var parts []string
	var utilization float64
	for _, r := range ranked {
		p := r.Cost.at(0)
		parts = append(parts, r.Target+" "+describeBill(*p.Monthly))
		utilization = max(utilization, p.Utilization)
		if *bills.figure(r) == *bills.figure(ranked[0]) {
			f.Leaders = append(f.Leaders, r.Target)
		}
	}
	f.Text = fmt.Sprintf("For %s requests: %s.", plain.Number(ranked[0].monthly, 0), strings.Join(parts, "; "))
	if utilization > 0 {
		f.Text += " Machines are rented whole, and kept at " + plain.Percent(utilization) + " utilization or less."
	}
	others := where(results, func(r *result) bool { return r.Cost == nil })
	if len(others) > 0 {
		f.Text += " Unknown for " + series(targetsOf(others)) + "."
	}
	return f
}

func (s *section) monthlyTable() table {
	results := s.withLog(s.Results)
	if !slices.ContainsFunc(results, func(r *result) bool { return r.Cost != nil && r.monthly > 0 }) {
		return table{}
	}
	title := "Monthly bill for " + plain.Number(results[0].monthly, 0) + " requests"
	header := []string{"utilization at most", "machines", "a month"}
	return s.tabulateRows(title, results, header, func(r *result) (rows [][]string) {
		if r.Cost == nil {
			return [][]string{{none, unknown, unknown}}
		}
		for _, p := range r.Cost.Per1000 {
			rows = append(rows, []string{p.shownUtilization(), p.Monthly.MachineCount(), p.Monthly.Amount()})
		}
		return rows
	})
}
