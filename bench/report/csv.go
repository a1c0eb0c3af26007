package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/stats"
)

// writeCSV writes one row for each result, and under it one for each of several
// questions. Unknown figures are left empty.
func (s *summary) writeCSV(w io.Writer) error {
	var rows [][]string
	hasDrift := slices.ContainsFunc(s.Sections, func(section *section) bool { return section.Reference != "" })
	for _, section := range s.Sections {
		for _, r := range section.withLog(section.Results) {
			row := newCSVRow(section.Name, r, s.Utilizations)
			if hasDrift {
				row.drift(section.Reference, r)
			}
			row.last(section, r, s)
			if rows == nil {
				rows = append(rows, row.names)
			}
			rows = append(rows, row.cells)
			for _, q := range r.Questions {
				rows = append(rows, section.questionRow(r, q, row.names))
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

type csvRow struct{ names, cells []string }

func newCSVRow(workload string, r *result, utilizations []float64) *csvRow {
	row := &csvRow{}
	row.identity(workload, r)
	row.count("attempts", &r.Attempts)
	row.count("valid", &r.Valid)
	row.count("service_errors", &r.ServiceErrors)
	row.count("rate_limited", &r.RateLimited)
	row.count("bad_format", &r.BadFormat)
	row.count("cut", r.Cut)
	row.count("changed_between_repeats", r.Changed)
	row.metrics(r.metrics)

	row.optional("mean_input_tokens", r.InputTokens)
	row.spread("client", r.Client)
	row.spread("server", r.Server)
	row.spread("overhead", r.Overhead)
	row.optional("replies_per_second", r.Throughput)

	v := orZero(r.Versus)
	row.text("first_target", v.First)
	row.optional("client_speed", v.ClientSpeed)
	row.optional("server_speed", v.ServerSpeed)
	row.number("better", v.P != nil, float64(v.Better))
	row.number("worse", v.P != nil, float64(v.Worse))
	row.optional("p", v.P)

	charged, priced := deref(r.Cost)
	row.text("cost_basis", charged.Basis)
	for i, utilization := range utilizations {
		p := priceAt(charged.Per1000, i)
		row.number(fmt.Sprintf("usd_per_1000_attempts_at_%g", utilization), priced, p.Attempts)
		row.optional(fmt.Sprintf("usd_per_1000_right_at_%g", utilization), p.Right)
	}
	return row
}

func (r *csvRow) identity(workload string, of *result) {
	r.text("workload", workload)
	r.text("target", of.Target)
	r.number("concurrency", of.Load.Concurrency > 0, float64(of.Load.Concurrency))
	r.number("rate", of.Load.Rate > 0, of.Load.Rate)
}

func (r *csvRow) metrics(m metrics) {
	a, labelled := deref(m.Accuracy)
	r.number("right", labelled, float64(a.Right))
	r.number("accuracy", labelled, a.Share)
	r.number("accuracy_low", labelled, a.Low)
	r.number("accuracy_high", labelled, a.High)

	c, calibrated := deref(m.Calibration)
	r.number("ece", calibrated, c.ECE)
	r.number("brier", calibrated, c.Brier)
	for i, threshold := range stats.Thresholds {
		var above stats.Above
		if calibrated {
			above = c.Above[i]
		}
		r.number(fmt.Sprintf("answers_from_%g", threshold), calibrated, float64(above.Count))
		r.optional(fmt.Sprintf("accuracy_from_%g", threshold), above.Accuracy)
	}
}

func (r *csvRow) answered(m metrics) {
	a, isKnown := deref(m.Answered)
	r.number("answered", isKnown, float64(a.Of))
	r.number("accuracy_answered", isKnown, a.Share)
}

func (r *csvRow) drift(reference string, of *result) {
	resident, measured := deref(of.Resident)
	r.add("resident_bytes", measured, strconv.FormatInt(resident, 10))
	r.optional("rechecked", of.Rechecked)
	r.text("drift_reference", reference)
	d, isKnown := deref(of.Drift)
	r.number("drift_questions", isKnown, float64(d.AsAnswered.Questions))
	r.moves("", isKnown, d.AsAnswered.Drift)
	r.text("verdict", d.Verdict)
	r.moves("_at_temperature_0.5", isKnown, d.Sharpened.Drift)
	r.text("reason", d.Reason)
}

// last has the columns that follow even drift's, as programs may count from the left.
func (r *csvRow) last(s *section, of *result, whole *summary) {
	r.answered(of.metrics)
	r.text("models", strings.Join(of.Models, ", "))
	var breakEvens []string
	for _, b := range s.BreakEvens {
		if b.machine == of {
			breakEvens = append(breakEvens, s.explain(b))
		}
	}
	r.text("break_even", strings.Join(breakEvens, " "))
	r.questionCells("", of.metrics)
	r.bills("", orZero(of.Cost).Per1000, whole)
	r.cascade(s, of, whole)
	r.ofWorkloads(of, whole)

	r.text("measure", s.Measure)
	r.count("unlabelled_rows", &of.Unlabelled)
	r.accuracy("sure", of.Sure)
	r.accuracy("whole_rows", of.AllRight)
	r.number("questions_sent_on", of.Fallback != nil, orZero(of.Fallback).Questions)
	r.optional("total_usd", of.Total)
	var scores []string
	for _, p := range of.Repeats {
		scores = append(scores, known(p.Accuracy, func(a accuracy) string { return csvNumber(a.Share) }))
	}
	r.text("accuracy_by_repeat", strings.Join(scores, " "))
	c := s.cascadeFrom(of)
	r.add("cascade_holds", c.Threshold != nil, strconv.FormatBool(c.Holds))
	r.shift("versus_descriptions", orZero(cmp.Or(of.NamesVersusDescriptions, of.BothVersusDescriptions)).shift)
	onHard := orZero(orZero(of.agentFigures).OnHard)
	r.accuracy("hard_first_choice", onHard.FirstChoice)
	r.accuracy("hard_sql", onHard.SQL)
}

// add leaves the cell empty if it is not known.
func (r *csvRow) add(name string, isKnown bool, cell string) {
	if !isKnown {
		cell = ""
	}
	r.names = append(r.names, name)
	r.cells = append(r.cells, cell)
}

// csvText keeps a spreadsheet from reading the value as a formula.
func csvText(value string) string {
	value = plain.Line(value)
	if strings.IndexAny(strings.TrimSpace(value), "=+-@") == 0 {
		return "'" + value
	}
	return value
}

func csvNumber(value float64) string { return strconv.FormatFloat(value, 'g', 8, 64) }

func (r *csvRow) text(name, value string) { r.add(name, true, csvText(value)) }

func (r *csvRow) number(name string, isKnown bool, value float64) {
	r.add(name, isKnown, csvNumber(value))
}

func (r *csvRow) optional(name string, value *float64) { r.number(name, value != nil, orZero(value)) }

func (r *csvRow) count(name string, value *int) { r.number(name, value != nil, float64(orZero(value))) }

func (r *csvRow) spread(name string, value *stats.Spread) {
	spread, isKnown := deref(value)
	r.number(name+"_mean_ms", isKnown, spread.Mean)
	r.number(name+"_median_ms", isKnown, spread.Median)
	r.number(name+"_p95_ms", isKnown, spread.P95)
	r.number(name+"_p99_ms", isKnown, spread.P99)
}

func deref[T any](pointer *T) (value T, ok bool) { return orZero(pointer), pointer != nil }
