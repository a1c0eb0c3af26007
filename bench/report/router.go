package report

import (
	"fmt"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
)

// routing is what a router did for an agent.
type routing struct {
	Name      string `json:"name"`
	Shortlist int    `json:"shortlist"`
	// Accuracy is that of the router's own answer, and Listed how often its list had the right database.
	Accuracy *accuracy `json:"accuracy"`
	Listed   *accuracy `json:"shortlist_accuracy"`
	// Dollars are the router's own, for 1,000 attempts.
	Dollars *float64 `json:"dollars_per_1000"`
	// Without names the same agent with no router, from which Effect is measured.
	Without string `json:"without"`
	Effect  *shift `json:"effect"`

	without *result
}

// router is the one in front of a result's agent.
type router struct {
	record.Target
	shortlist int
	// utilization is the report's first, at which a router's machine is priced.
	utilization float64
}

// costOf is what the router's part in an attempt cost.
func (r *router) costOf(a record.Attempt) (dollars float64, isKnown bool) {
	if r == nil || a.Episode.Router == nil {
		return 0, false
	}
	reply := *a.Episode.Router
	dollars, isKnown = record.Bill(reply, r.Price)
	if !isKnown && r.Price.IsMachine() && reply.ServerMS != nil && reply.SentOn == 0 {
		return r.Price.Machine(*reply.ServerMS/1000, r.utilization) / 1000, true
	}
	return dollars, isKnown
}

func (r *result) measureRouting(without *result) {
	r.Routing = &routing{
		Name: r.router.Name, Shortlist: r.router.shortlist, Without: without.Target, without: without,
		Accuracy: accuracyBy(r.attempts, func(a record.Attempt) bool {
			return slices.Equal(orZero(a.Episode.Router).Answers, []string{*a.Expected})
		}),
		Listed: accuracyBy(r.attempts, func(a record.Attempt) bool {
			return slices.Contains(a.Episode.Offered, *a.Expected)
		}),
		Dollars: perThousand(r.attempts, r.router.costOf),
		Effect:  newShift(sharesBy(without.attempts, finalIsRight), sharesBy(r.attempts, finalIsRight)),
	}
}

// routed lists the results that can be compared with their twins.
func routed(results []*result) []*result {
	return where(results, func(r *result) bool { return isAgent(r) && r.Routing != nil && r.Routing.Effect != nil })
}

func wholeCost(r *result) string {
	return known(r.Cost, func(c charges) string { return plain.Dollars(c.at(0).Attempts) })
}

func (s *section) routerTables() []table {
	sides := table{Title: "Without and with the router", TextColumns: 1, Header: []string{
		"target", "accuracy", "SQL right", "turns", "tool calls", "median ms", "cost per 1,000",
		"the router's part", "router right", "in its list",
	}}
	for _, with := range routed(s.Results) {
		row := func(r *result, router ...string) []string {
			return append([]string{
				s.label(r), percent(r.Accuracy.Share), known(r.SQL, sharePercent),
				figure(r.Turns), figure(r.ToolCalls), known(r.Client, median), wholeCost(r),
			}, router...)
		}
		by := with.Routing
		sides.Rows = append(sides.Rows,
			row(by.without, none, none, none),
			row(with, known(by.Dollars, plain.Dollars), percent(by.Accuracy.Share), percent(by.Listed.Share)))
	}
	header := shiftHeader("without", "with", "better", "worse")
	effect := s.tabulate("The router's effect on accuracy", routed(s.Results), header, func(r *result) []string {
		return r.Routing.Effect.cells()
	})
	return []table{sides, effect}
}

func routerFindings(results []*result) (findings []finding) {
	for _, with := range routed(results) {
		by, without := with.Routing, with.Routing.without
		text := fmt.Sprintf("Behind %s, %s is at %s, against %s alone. %s It takes %s turns against %s",
			by.Name, without.Target, percent(by.Effect.To), percent(by.Effect.From), by.Effect.reading(),
			figure(with.Turns), figure(without.Turns))
		if with.Cost != nil && without.Cost != nil {
			text += fmt.Sprintf(", and 1,000 attempts cost %s against %s", wholeCost(with), wholeCost(without))
		}
		findings = append(findings, finding{Load: with.Load, Title: "Router", P: &by.Effect.P, Text: text + "."})
	}
	return findings
}

func (s *section) annotateRouters() {
	for _, r := range routed(s.Results) {
		name := r.Routing.Name
		switch {
		case r.Cost == nil:
		case r.Routing.Dollars == nil:
			s.note("The cost of %s leaves out the router, %s, which has no price to apply.", r.Target, name)
		case r.Cost.isMachine():
			s.note("The cost of %s is its machine's alone. Add the router's part if %s runs on another.",
				r.Target, name)
		}
	}
}
