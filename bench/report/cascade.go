package report

import (
	"cmp"
	"crypto/sha256"
	"math"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
)

const (
	// leastInHalf is the fewest rows to choose a threshold on, and the fewest to check it on.
	leastInHalf = 10
	curveSteps  = 100
)

// cascade is what `serve --fallback` would have done with two results: the first
// answers every question, and sends on those of which it is unsure.
type cascade struct {
	Load     record.Load `json:"load"`
	First    string      `json:"first"`
	Fallback string      `json:"fallback"`
	// Better is the one of the two whose accuracy is to be kept.
	Better string `json:"better"`
	// Threshold is the lowest that keeps it on one half of the rows, or nil.
	Threshold *float64 `json:"threshold"`
	// Holds says that the other half shows no loss beyond chance at it.
	Holds bool `json:"holds"`
	// Chosen is the first half, and Checked the other.
	Chosen  *half `json:"chosen_on"`
	Checked *half `json:"checked_on"`
	// Curve is over all rows.
	Curve []operatingPoint `json:"curve"`
	// Fitted is over all rows too, at the first target's own thresholds, if it has any.
	Fitted *operatingPoint `json:"at_fitted_thresholds,omitempty"`
	Text   prose           `json:"text"`

	first, fallback, better *result
	rows                    []sharedRow
}

// operatingPoint is the cascade at one threshold.
type operatingPoint struct {
	Threshold float64  `json:"threshold"`
	Accuracy  accuracy `json:"accuracy"`
	// Questions is the share of them that is sent on, and Requests the share with such a question.
	Questions float64 `json:"questions_sent_on"`
	Requests  float64 `json:"requests_sent_on"`
	// Per1000 has an entry for each utilization, or one between APIs. It is nil unless both have a cost.
	Per1000 []per1000 `json:"dollars_per_1000"`
}

// half compares the cascade with the better target on the same rows.
type half struct {
	Rows int `json:"rows"`
	operatingPoint
	Better accuracy `json:"better_accuracy"`
	// Ahead and Behind count the rows on which the cascade has more and fewer right
	// answers. P is the exact test of that split.
	Ahead  int     `json:"ahead"`
	Behind int     `json:"behind"`
	P      float64 `json:"p"`
}

// sharedRow is a labelled item that both results attempted.
type sharedRow struct {
	stats.Request
	// rank is equal for copies of a request.
	rank        [sha256.Size]byte
	betterRight int
}

func (s *section) findCascade(results []*result) {
	first, fallback, better := s.pickCascade(results)
	if first == nil || s.reference != nil {
		return
	}
	c := &cascade{
		Load: first.Load, First: first.Target, Fallback: fallback.Target, Better: better.Target,
		first: first, fallback: fallback, better: better,
	}
	c.pairRows()
	choosing, checking := splitRows(c.rows)
	if min(len(choosing), len(checking)) < leastInHalf {
		s.note("A cascade is priced from %d different labelled rows that both targets attempted.", 2*leastInHalf)
		return
	}
	for step := range curveSteps + 1 {
		c.Curve = append(c.Curve, c.at(c.rows, ratio(step, curveSteps)))
	}
	if slices.ContainsFunc(decisionsOf(first.attempts), hasThreshold) {
		c.Fitted = new(c.at(c.rows, stats.OwnThresholds))
	}
	if threshold, found := stats.CheapestThreshold(requestsOf(choosing)); found {
		c.Threshold, c.Chosen, c.Checked = &threshold, c.newHalf(choosing, threshold), c.newHalf(checking, threshold)
		c.Holds = !c.Checked.loses() || c.Checked.P >= significance || c.Checked.Behind <= c.Checked.Ahead
	}
	c.explain()
	s.Cascades = append(s.Cascades, c)
}

// pickCascade pairs the most accurate result with the cheapest other one. The cheaper
// goes first, or without costs the less accurate, and it must give probabilities.
// With a log, the result that agrees most goes first, and falls back on the log.
func (s *section) pickCascade(results []*result) (first, fallback, better *result) {
	// A server with a fallback is a cascade already.
	answering := where(results, func(r *result) bool { return hasAnswered(r) && !hasFallback(r) })
	ranked := where(accuracyScale.rank(answering), hasCalibration)
	switch {
	case len(ranked) == 0:
		return nil, nil, nil
	case s.Logged != nil:
		return ranked[0], s.Logged, s.Logged
	}
	// Of equally accurate targets, the costlier or the later is the one to do without.
	byPrice := costScale(0)
	cheapestFirst := append(byPrice.rank(answering), byPrice.lacking(answering)...)
	costliestFirst := slices.Clone(cheapestFirst)
	slices.Reverse(costliestFirst)
	better = accuracyScale.rank(costliestFirst)[0]
	for _, other := range cheapestFirst {
		first, fallback = other, better
		if hasCost(other) && hasCost(better) && byPrice.figure(better) < byPrice.figure(other) {
			first, fallback = better, other
		}
		if other != better && hasCalibration(first) {
			return first, fallback, better
		}
	}
	return nil, nil, nil
}

// isNeeded is false where the cheaper target is the more accurate too.
func (c *cascade) isNeeded() bool { return c.better != c.first }

func (c *cascade) pairRows() {
	fallbacks := firstByItem(c.fallback.attempts)
	for item, a := range firstByItem(c.first.attempts) {
		b := fallbacks[item]
		if b == nil || !isLabelled(a) || len(a.Decisions) != len(b.Decisions) {
			continue
		}
		row := sharedRow{Weight: c.fallback.weightOf(b), rank: sha256.Sum256([]byte(cmp.Or(a.Digest, item)))}
		row.betterRight, _ = a.Tally()
		if c.isNeeded() {
			row.betterRight, _ = b.Tally()
		}
		for i := range a.Decisions {
			row.Relays = append(row.Relays, newRelay(&a.Decisions[i], &b.Decisions[i]))
		}
		c.rows = append(c.rows, row)
	}
}

// newRelay does as the server does: a failure is not sent on, and the first answer stands if the fallback fails.
func newRelay(first, fallback decision) stats.Relay {
	relay := stats.Relay{Confidence: math.Inf(1), Unsure: first.Unsure, Labelled: hasLabel(first), Right: first.Right()}
	if first.Answered && len(first.Probabilities) > 0 {
		relay.Confidence = slices.Max(first.Probabilities)
	}
	relay.RightIfSent = fallback.Right() || !fallback.Answered && first.Right()
	return relay
}

// weightOf is an attempt's own cost where that is known: the unsure requests may be the long ones.
func (r *result) weightOf(a attempt) float64 {
	if dollars, isKnown := r.costOf(a); isKnown {
		return dollars
	}
	return pricesOf(r)[0].Attempts
}

// splitRows halves the rows by a hash, which neither the answers nor the order of
// the run can sway. Copies of a request stay together.
func splitRows(rows []sharedRow) (choosing, checking []sharedRow) {
	slices.SortFunc(rows, func(a, b sharedRow) int {
		return cmp.Or(slices.Compare(a.rank[:], b.rank[:]), cmp.Compare(a.Weight, b.Weight))
	})
	middle := len(rows) / 2
	for middle > 0 && middle < len(rows) && rows[middle].rank == rows[middle-1].rank {
		middle++
	}
	return rows[:middle], rows[middle:]
}

func requestsOf(rows []sharedRow) (requests []stats.Request, betterRight int) {
	for _, row := range rows {
		requests = append(requests, row.Request)
		betterRight += row.betterRight
	}
	return requests, betterRight
}

func (h *half) loses() bool { return h.Accuracy.Right < h.Better.Right }

func (c *cascade) newHalf(rows []sharedRow, threshold float64) *half {
	h := &half{Rows: len(rows), operatingPoint: c.at(rows, threshold)}
	_, betterRight := requestsOf(rows)
	h.Better = *newAccuracy(betterRight, h.Accuracy.Of, h.Accuracy.Of)
	for _, row := range rows {
		if right := stats.NewCascade(threshold, row.Request).Right; right > row.betterRight {
			h.Ahead++
		} else if right < row.betterRight {
			h.Behind++
		}
	}
	h.P = stats.SignTest(h.Ahead, h.Behind)
	return h
}

// at charges the fallback's whole price for a request with any question sent on. A
// run cannot show what a part of one costs, and the state is read either way.
func (c *cascade) at(rows []sharedRow, threshold float64) operatingPoint {
	requests, _ := requestsOf(rows)
	fared := stats.NewCascade(threshold, requests...)
	sent := fared.Shares()
	p := operatingPoint{
		Threshold: max(threshold, 0), Accuracy: *newAccuracy(fared.Right, fared.Labelled, fared.Labelled),
		Questions: sent.Questions, Requests: sent.Requests,
	}
	if !hasCost(c.first) || !hasCost(c.fallback) {
		return p
	}
	for i := range max(len(c.first.Cost.Per1000), len(c.fallback.Cost.Per1000)) {
		own, other := c.first.Cost.at(i), c.fallback.Cost.at(i)
		sum := per1000{Utilization: max(own.Utilization, other.Utilization)}
		sum.Attempts = own.Attempts + sent.Weight*other.Attempts
		if fared.Right > 0 {
			sum.Right = new(sum.Attempts * float64(len(rows)) / float64(fared.Right))
		}
		if own.Monthly != nil {
			sum.Monthly = new(c.fallback.monthlyBill(sent.Weight*c.first.section.options.Monthly, other))
			sum.Monthly.Dollars += own.Monthly.Dollars
			sum.Monthly.Machines += own.Monthly.Machines
		}
		p.Per1000 = append(p.Per1000, sum)
	}
	return p
}
