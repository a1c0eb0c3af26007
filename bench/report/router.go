package report

import (
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/target/cost"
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
	price   cost.Price
}

// isRouted reports whether a result can be compared with its twin.
func isRouted(r *result) bool { return isAgent(r) && r.Routing != nil && r.Routing.Effect != nil }

func (r *result) measureRouting(h record.Header, without *result) {
	chose := func(a attempt) bool { return slices.Equal(orZero(a.Episode.Router).Answers, []string{*a.Expected}) }
	listed := func(a attempt) bool { return slices.Contains(a.Episode.Offered, *a.Expected) }
	r.Routing = &routing{
		Name: h.Router.Name, Shortlist: h.Settings.Shortlist, price: h.Router.Price,
		Accuracy: accuracyBy(r.attempts, chose), Listed: accuracyBy(r.attempts, listed),
		Without: without.Target, without: without,
		Effect: newShift(meansByItem(without.attempts, shareRight), meansByItem(r.attempts, shareRight)),
	}
	r.Routing.Dollars = perThousand(r.attempts, r.routerCost)
}

// routerCost is that of any router's part in an attempt. Its machine is priced at the first utilization.
func (r *result) routerCost(a attempt) (dollars float64, isKnown bool) {
	if !isAgent(r) || r.Routing == nil || a.Episode.Router == nil {
		return 0, false
	}
	reply, price := *a.Episode.Router, r.Routing.price
	dollars, isKnown = record.Bill(reply, price)
	if !isKnown && price.IsMachine() && reply.ServerMS != nil && reply.SentOn == 0 {
		return price.Machine(*reply.ServerMS/1000, r.section.options.Utilizations[0]) / 1000, true
	}
	return dollars, isKnown
}

func routerRows(p *part, with *result) {
	by := with.Routing
	for _, r := range []*result{by.without, with} {
		t := p.rowOf(r, "Without and with the router")
		t.percent("accuracy", r.Accuracy.Share)
		t.add("SQL right", known(r.SQL, accuracy.percent))
		t.add("turns", figure(r.Turns))
		t.add("tool calls", figure(r.ToolCalls))
		t.add("median ms", known(r.Client, median))
		t.add("cost per 1,000", costScale(0).shown(r))
		t.maskIf(r != with, none)
		t.add("the router's part", known(by.Dollars, plain.Dollars))
		t.percent("router right", by.Accuracy.Share)
		t.percent("in its list", by.Listed.Share)
	}
}

func routerEffectRow(p *part, r *result) {
	p.rowOf(r, "The router's effect on accuracy").shift(*r.Routing.Effect, "without", "with", "better", "worse")
}

func routerFinding(with *result) finding {
	effect, without := with.Routing.Effect, with.Routing.without
	f := finding{Title: "Router", P: &effect.P}
	f.Text.add("Behind %s, %s is at %s, against %s alone. %s",
		with.Routing.Name, without.Target, percent(effect.To), percent(effect.From), effect.reading())
	price := ""
	if hasCost(with) && hasCost(without) {
		price = ", and 1,000 attempts cost " + costScale(0).shown(with) + " against " + costScale(0).shown(without)
	}
	f.Text.add("It takes %s turns against %s%s.", figure(with.Turns), figure(without.Turns), price)
	return f
}
