package report

import (
	"cmp"
	"crypto/sha256"
	"math"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
	"gavel/target/cost"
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
	Text   string          `json:"text"`

	first, fallback, better *result
	requests                []stats.Request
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

// pairedRow is a labelled item that both results attempted.
type pairedRow struct {
	stats.Request
	// fitted is the request with a confidence of 0 where the server was unsure, and of 1 elsewhere.
	fitted stats.Request
	// rank is equal for copies of a request.
	rank        [sha256.Size]byte
	betterRight int
}

func (s *section) findCascades() {
	if s.reference() != nil {
		return
	}
	for _, results := range s.byLoad() {
		c := s.pickCascade(results)
		if c == nil {
			continue
		}
		choosing, checking := splitRows(c.pairRows())
		if min(len(choosing), len(checking)) < leastInHalf {
			s.note("A cascade is priced from %d different labelled rows that both targets attempted.", 2*leastInHalf)
			continue
		}
		c.measure(choosing, checking)
		c.Text = c.explain()
		s.Cascades = append(s.Cascades, c)
	}
}

// pickCascade pairs the most accurate result with the cheapest other one. The cheaper
// goes first, or without costs the less accurate, and it must give probabilities.
// With a log, the result that agrees most goes first, and falls back on the log.
func (s *section) pickCascade(results []*result) *cascade {
	// A server with a fallback is a cascade already.
	answering := where(results, func(r *result) bool { return r.Answered != nil && r.Fallback == nil })
	if s.Logged != nil {
		ranked := where(accuracyScale.rank(answering), func(r *result) bool { return r.Calibration != nil })
		if len(ranked) == 0 {
			return nil
		}
		return newCascade(ranked[0], s.Logged, s.Logged)
	}
	if len(answering) < 2 {
		return nil
	}
	// Of equally accurate targets, the costlier or the later is the one to do without.
	byPrice := costScale(0)
	cheapestFirst := append(byPrice.rank(answering), where(answering, func(r *result) bool { return r.Cost == nil })...)
	costliestFirst := slices.Clone(cheapestFirst)
	slices.Reverse(costliestFirst)
	better := accuracyScale.rank(costliestFirst)[0]
	for _, other := range cheapestFirst {
		first, fallback := other, better
		if other.Cost != nil && better.Cost != nil && *byPrice.figure(better) < *byPrice.figure(other) {
			first, fallback = better, other
		}
		if other != better && first.Calibration != nil {
			return newCascade(first, fallback, better)
		}
	}
	return nil
}

func newCascade(first, fallback, better *result) *cascade {
	return &cascade{
		Load: first.Load, First: first.Target, Fallback: fallback.Target, Better: better.Target,
		first: first, fallback: fallback, better: better,
	}
}

// isNeeded is false where the cheaper target is the more accurate too.
func (c *cascade) isNeeded() bool { return c.better != c.first }

// firstAttempts leaves out repeats, which are no new rows.
func (r *result) firstAttempts() map[string]record.Attempt {
	attempts := map[string]record.Attempt{}
	for _, a := range r.attempts {
		if earlier, seen := attempts[a.Item]; !seen || a.Repeat < earlier.Repeat {
			attempts[a.Item] = a
		}
	}
	return attempts
}

func (c *cascade) pairRows() (rows []pairedRow) {
	fallbacks := c.fallback.firstAttempts()
	for item, a := range c.first.firstAttempts() {
		b, shared := fallbacks[item]
		if !shared || !isLabelled(a) || len(a.Decisions) != len(b.Decisions) {
			continue
		}
		row := pairedRow{Weight: c.fallback.weightOf(b), rank: sha256.Sum256([]byte(cmp.Or(a.Digest, item)))}
		row.fitted.Weight = row.Weight
		row.betterRight, _ = a.Tally()
		if c.better == c.fallback {
			row.betterRight, _ = b.Tally()
		}
		for i, d := range a.Decisions {
			// As in the server, a failure is not sent on, and the first answer stands if the fallback fails.
			relay := stats.Relay{
				Confidence: math.Inf(1), Labelled: d.Label != nil, Right: d.Right(), RightIfSent: d.Right(),
			}
			if d.Answered && len(d.Probabilities) > 0 {
				relay.Confidence = slices.Max(d.Probabilities)
			}
			if other := b.Decisions[i]; other.Answered {
				relay.RightIfSent = other.Right()
			}
			row.Relays = append(row.Relays, relay)
			relay.Confidence = 1
			if d.Unsure {
				relay.Confidence = 0
			}
			row.fitted.Relays = append(row.fitted.Relays, relay)
		}
		rows = append(rows, row)
	}
	return rows
}

// weightOf is an attempt's own cost where that is known: the unsure requests may be the long ones.
func (r *result) weightOf(a record.Attempt) float64 {
	if r.Cost == nil {
		return 1
	}
	if dollars, isKnown := r.costOf(a); isKnown {
		return dollars
	}
	return r.Cost.at(0).Attempts
}

// splitRows halves the rows by a hash, which neither the answers nor the order of
// the run can sway. Copies of a request stay together.
func splitRows(rows []pairedRow) (choosing, checking []pairedRow) {
	slices.SortFunc(rows, func(a, b pairedRow) int {
		return cmp.Or(slices.Compare(a.rank[:], b.rank[:]), cmp.Compare(a.Weight, b.Weight))
	})
	middle := len(rows) / 2
	for middle > 0 && middle < len(rows) && rows[middle].rank == rows[middle-1].rank {
		middle++
	}
	return rows[:middle], rows[middle:]
}

func requestsOf(rows []pairedRow) (requests []stats.Request, betterRight int) {
	for _, row := range rows {
		requests = append(requests, row.Request)
		betterRight += row.betterRight
	}
	return requests, betterRight
}

func (c *cascade) measure(choosing, checking []pairedRow) {
	var fitted []stats.Request
	for _, row := range slices.Concat(choosing, checking) {
		c.requests = append(c.requests, row.Request)
		fitted = append(fitted, row.fitted)
	}
	for step := range curveSteps + 1 {
		c.Curve = append(c.Curve, c.at(c.requests, ratio(step, curveSteps)))
	}
	if slices.ContainsFunc(decisionsOf(c.first.attempts), func(d decision) bool { return d.Threshold > 0 }) {
		c.Fitted = new(c.at(fitted, 1))
		c.Fitted.Threshold = 0
	}
	threshold, found := stats.CheapestThreshold(requestsOf(choosing))
	if !found {
		return
	}
	c.Threshold = &threshold
	c.Chosen, c.Checked = c.newHalf(choosing, threshold), c.newHalf(checking, threshold)
	c.Holds = !c.Checked.loses() || c.Checked.P >= significance || c.Checked.Behind <= c.Checked.Ahead
}

func (h *half) loses() bool { return h.Accuracy.Right < h.Better.Right }

func (c *cascade) newHalf(rows []pairedRow, threshold float64) *half {
	requests, betterRight := requestsOf(rows)
	h := &half{Rows: len(rows), operatingPoint: c.at(requests, threshold)}
	h.Better = newAccuracy(betterRight, h.Accuracy.Of, h.Accuracy.Of)
	alone, cascaded := map[int]float64{}, map[int]float64{}
	for i, row := range rows {
		right, _ := row.At(threshold)
		alone[i], cascaded[i] = float64(row.betterRight), float64(right)
	}
	paired := stats.NewPaired(alone, cascaded)
	h.Ahead, h.Behind, h.P = paired.Better, paired.Worse, paired.P
	return h
}

// at charges the fallback's whole price for a request with any question sent on. A
// run cannot show what a part of one costs, and the state is read either way.
func (c *cascade) at(requests []stats.Request, threshold float64) operatingPoint {
	fared := stats.NewCascade(requests, threshold)
	p := operatingPoint{
		Threshold: threshold, Accuracy: newAccuracy(fared.Right, fared.Labelled, fared.Labelled),
		Questions: fared.Questions, Requests: fared.Requests,
	}
	if c.first.Cost == nil || c.fallback.Cost == nil {
		return p
	}
	for i := range max(len(c.first.Cost.Per1000), len(c.fallback.Cost.Per1000)) {
		own, other := c.first.Cost.at(i), c.fallback.Cost.at(i)
		sum := per1000{
			Utilization: max(own.Utilization, other.Utilization), Attempts: own.Attempts + fared.Weight*other.Attempts,
		}
		if fared.Right > 0 {
			sum.Right = new(sum.Attempts * float64(len(requests)) / float64(fared.Right))
		}
		if own.Monthly != nil {
			part := c.fallback.monthlyBill(fared.Weight*c.fallback.monthly, other)
			sum.Monthly = &cost.Bill{
				Dollars: own.Monthly.Dollars + part.Dollars, Machines: own.Monthly.Machines + part.Machines,
			}
		}
		p.Per1000 = append(p.Per1000, sum)
	}
	return p
}
