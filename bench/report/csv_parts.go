package report

import (
	"encoding/json"
	"fmt"
	"slices"

	"gavel/internal/stats"
)

// questionCells are those that tell a question's row from its result's, or that both have.
func (r *csvRow) questionCells(name string, m metrics) {
	r.text("question", name)
	var counts []byte
	if m.Matrix != nil {
		counts, _ = json.Marshal(m.Matrix) // Strings and integers always encode.
	}
	r.text("confusion_matrix", string(counts))
	p := orZero(m.Published)
	r.optional("gold_brier", p.GoldBrier)
	r.optional("top_brier", p.TopBrier)
	r.optional("ece_15", p.ECE15)
	r.optional("score_mae", p.ScoreMAE)
}

// questionRow has one question's figures under the columns of its result's row.
func (s *section) questionRow(r *result, q *questionResult, columns []string) []string {
	row := &csvRow{}
	row.identity(s.Name, r)
	row.metrics(q.metrics)
	row.answered(q.metrics)
	row.questionCells(s.name(q.topic), q.metrics)
	if q.Drift != nil {
		row.count("drift_questions", &q.Drift.Questions)
		row.moves("", true, *q.Drift)
	}
	cells := make([]string, len(columns))
	for i, name := range row.names {
		if at := slices.Index(columns, name); at >= 0 {
			cells[at] = row.cells[i]
		}
	}
	return cells
}

func (r *csvRow) moves(suffix string, isKnown bool, d stats.Drift) {
	r.number("unsure"+suffix, isKnown, float64(d.Unsure))
	r.number("changed"+suffix, isKnown, float64(d.Changed))
	r.number("clear"+suffix, isKnown, float64(d.Clear))
	r.number("clear_changed"+suffix, isKnown, float64(d.ClearChanged))
	r.number("mean_move"+suffix, isKnown, d.MeanMove)
	r.number("p99_move"+suffix, isKnown, d.P99Move)
	r.number("largest_move"+suffix, isKnown, d.LargestMove)
	r.optional("logit_rms"+suffix, d.LogitRMS)
}

// cascade fills the row of a cascade's first target, from the rows that checked it.
func (r *csvRow) cascade(s *section, of *result, whole *summary) {
	c := s.cascadeFrom(of)
	h, isKnown := deref(c.Checked)
	r.text("cascade_fallback", c.Fallback)
	r.optional("cascade_threshold", c.Threshold)
	r.number("cascade_checked_rows", isKnown, float64(h.Rows))
	r.number("cascade_accuracy", isKnown, h.Accuracy.Share)
	r.number("cascade_better_accuracy", isKnown, h.Better.Share)
	r.number("cascade_p", isKnown, h.P)
	r.number("cascade_questions_sent_on", isKnown, h.Questions)
	r.number("cascade_requests_sent_on", isKnown, h.Requests)
	for i, utilization := range whole.Utilizations {
		name := fmt.Sprintf("cascade_usd_per_1000_attempts_at_%g", utilization)
		r.number(name, h.Per1000 != nil, priceAt(h.Per1000, i).Attempts)
	}
	r.bills("cascade_", h.Per1000, whole)
}

func (r *csvRow) bills(prefix string, prices []per1000, whole *summary) {
	if whole.Monthly == 0 {
		return
	}
	for i, utilization := range whole.Utilizations {
		bill, isKnown := deref(priceAt(prices, i).Monthly)
		r.number(fmt.Sprintf("%susd_a_month_at_%g", prefix, utilization), isKnown, bill.Dollars)
		r.number(fmt.Sprintf("%smachines_at_%g", prefix, utilization), isKnown, bill.Machines)
	}
}

// priceAt is zero where there are no prices.
func priceAt(prices []per1000, i int) per1000 {
	if len(prices) == 0 {
		return per1000{}
	}
	return charges{Per1000: prices}.at(i)
}

// cascadeFrom returns the cascade in which a result goes first, or the zero value.
func (s *section) cascadeFrom(first *result) cascade {
	for _, c := range s.Cascades {
		if c.first == first {
			return *c
		}
	}
	return cascade{}
}
