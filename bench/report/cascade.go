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
	// Chosen is that half, and Checked the other.
	Chosen  *half `json:"chosen_on"`
	Checked *half `json:"checked_on"`
	// Curve is over all rows.
	Curve []operatingPoint `json:"curve"`
	Text  string           `json:"text"`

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
	// rank is equal for copies of a request.
	rank        [sha256.Size]byte
	betterRight int
}

func (s *section) findCascades() {
	if s.reference() != nil {
		return
	}
	for _, results := range s.byLoad() {
		c := pickCascade(results)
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
func pickCascade(results []*result) *cascade {
	byPrice := costScale(0)
	answering := where(results, func(r *result) bool { return r.Answered != nil })
	if len(answering) < 2 {
		return nil
	}
	// Of equally accurate targets, the dearer or the later is the one to do without.
	cheapestFirst := append(byPrice.rank(answering), where(answering, func(r *result) bool { return r.Cost == nil })...)
	dearestFirst := slices.Clone(cheapestFirst)
	slices.Reverse(dearestFirst)
	better := accuracyScale.rank(dearestFirst)[0]
	for _, other := range cheapestFirst {
		first, fallback := other, better
		if other.Cost != nil && better.Cost != nil && *byPrice.figure(better) < *byPrice.figure(other) {
			first, fallback = better, other
		}
		if other != better && first.Calibration != nil {
			return &cascade{Load: first.Load, First: first.Target, Fallback: fallback.Target, Better: better.Target, first: first, fallback: fallback, better: better}
		}
	}
	return nil
}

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
		if _, labelled := a.Tally(); !shared || labelled == 0 || len(a.Decisions) != len(b.Decisions) {
			continue
		}
		row := pairedRow{Weight: c.fallback.weightOf(b), rank: sha256.Sum256([]byte(cmp.Or(a.Digest, item)))}
		if row.betterRight, _ = a.Tally(); c.better == c.fallback {
			row.betterRight, _ = b.Tally()
		}
		for i, d := range a.Decisions {
			// As in the server, a failure is not sent on, and the first answer stands if the fallback fails.
			relay := stats.Relay{Confidence: math.Inf(1), Labelled: d.Label != nil, Right: d.Right(), RightIfSent: d.Right()}
			if d.Answered && len(d.Probabilities) > 0 {
				relay.Confidence = slices.Max(d.Probabilities)
			}
			if other := b.Decisions[i]; other.Answered {
				relay.RightIfSent = other.Right()
			}
			row.Relays = append(row.Relays, relay)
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
		requests, betterRight = append(requests, row.Request), betterRight+row.betterRight
	}
	return requests, betterRight
}

func (c *cascade) measure(choosing, checking []pairedRow) {
	c.requests, _ = requestsOf(slices.Concat(choosing, checking))
	for step := range curveSteps + 1 {
		c.Curve = append(c.Curve, c.at(c.requests, float64(step)/curveSteps))
	}
	if threshold, found := stats.CheapestThreshold(requestsOf(choosing)); found {
		c.Threshold, c.Chosen, c.Checked = &threshold, c.newHalf(choosing, threshold), c.newHalf(checking, threshold)
	}
}

func (c *cascade) newHalf(rows []pairedRow, threshold float64) *half {
	requests, betterRight := requestsOf(rows)
	h := &half{Rows: len(rows), operatingPoint: c.at(requests, threshold)}
	h.Better = newAccuracy(betterRight, h.Accuracy.Of, h.Accuracy.Of)
	for _, row := range rows {
		if right, _ := row.At(threshold); right > row.betterRight {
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
		sum := per1000{Utilization: max(own.Utilization, other.Utilization), Attempts: own.Attempts + fared.Weight*other.Attempts}
		if fared.Right > 0 {
			sum.Right = new(sum.Attempts * float64(len(requests)) / float64(fared.Right))
		}
		if own.Monthly != nil {
			part := c.fallback.monthlyBill(fared.Weight*c.fallback.monthly, other)
			sum.Monthly = &cost.Bill{Dollars: own.Monthly.Dollars + part.Dollars, Machines: own.Monthly.Machines + part.Machines}
		}
		p.Per1000 = append(p.Per1000, sum)
	}
	return p
}
