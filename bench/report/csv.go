package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/stats"
)

// writeCSV writes one row for each result, with unknown figures left empty.
func (s *summary) writeCSV(w io.Writer) error {
	var rows [][]string
	hasDrift := slices.ContainsFunc(s.Sections, func(section *section) bool { return section.Reference != "" })
	for _, section := range s.Sections {
		for _, r := range section.Results {
			row := newCSVRow(section.Name, r, s.Utilizations)
			if hasDrift {
				row.drift(section.Reference, r)
			}
			row.last(section, r)
			if rows == nil {
				rows = append(rows, row.names)
			}
			rows = append(rows, row.cells)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

type csvRow struct{ names, cells []string }

func newCSVRow(workload string, r *result, utilizations []float64) *csvRow {
	row := &csvRow{}
	row.text("workload", workload)
	row.text("target", r.Target)
	row.number("concurrency", r.Load.Concurrency > 0, float64(r.Load.Concurrency))
	row.number("rate", r.Load.Rate > 0, r.Load.Rate)
	row.count("attempts", &r.Attempts)
	row.count("valid", &r.Valid)
	row.count("service_errors", &r.ServiceErrors)
	row.count("rate_limited", &r.RateLimited)
	row.count("bad_format", &r.BadFormat)
	row.count("cut", r.Cut)
	row.count("changed_between_repeats", r.Changed)

	a, labelled := deref(r.Accuracy)
	row.number("right", labelled, float64(a.Right))
	row.number("accuracy", labelled, a.Share)
	row.number("accuracy_low", labelled, a.Low)
	row.number("accuracy_high", labelled, a.High)

	c, calibrated := deref(r.Calibration)
	row.number("ece", calibrated, c.ECE)
	row.number("brier", calibrated, c.Brier)
	for i, threshold := range stats.Thresholds {
		var above stats.Above
		if calibrated {
			above = c.Above[i]
		}
		row.number(fmt.Sprintf("answers_from_%g", threshold), calibrated, float64(above.Count))
		row.optional(fmt.Sprintf("accuracy_from_%g", threshold), above.Accuracy)
	}

	row.optional("mean_input_tokens", r.InputTokens)
	row.spread("client", r.Client)
	row.spread("server", r.Server)
	row.spread("overhead", r.Overhead)
	row.optional("replies_per_second", r.Throughput)

	v, _ := deref(r.Versus)
	row.text("first_target", v.First)
	row.optional("client_speed", v.ClientSpeed)
	row.optional("server_speed", v.ServerSpeed)
	row.number("better", v.P != nil, float64(v.Better))
	row.number("worse", v.P != nil, float64(v.Worse))
	row.optional("p", v.P)

	charged, priced := deref(r.Cost)
	row.text("cost_basis", charged.Basis)
	for i, utilization := range utilizations {
		var p per1000
		if priced {
			p = charged.at(i)
		}
		row.number(fmt.Sprintf("usd_per_1000_attempts_at_%g", utilization), priced, p.Attempts)
		row.optional(fmt.Sprintf("usd_per_1000_right_at_%g", utilization), p.Right)
	}
	return row
}

func (r *csvRow) drift(reference string, of *result) {
	resident, measured := deref(of.Resident)
	r.names, r.cells = append(r.names, "resident_bytes"), append(r.cells, "")
	if measured {
		r.cells[len(r.cells)-1] = strconv.FormatInt(resident, 10)
	}
	r.optional("rechecked", of.Rechecked)
	r.text("drift_reference", reference)
	d, isKnown := deref(of.Drift)
	r.number("drift_questions", isKnown, float64(d.AsAnswered.Questions))
	for i, j := range []judged{d.AsAnswered, d.Sharpened} {
		suffix := []string{"", "_at_temperature_0.5"}[i]
		r.number("unsure"+suffix, isKnown, float64(j.Unsure))
		r.number("changed"+suffix, isKnown, float64(j.Changed))
		r.number("clear"+suffix, isKnown, float64(j.Clear))
		r.number("clear_changed"+suffix, isKnown, float64(j.ClearChanged))
		r.number("mean_move"+suffix, isKnown, j.MeanMove)
		r.number("p99_move"+suffix, isKnown, j.P99Move)
		r.number("largest_move"+suffix, isKnown, j.LargestMove)
		r.optional("logit_rms"+suffix, j.LogitRMS)
		r.text("verdict"+suffix, j.Verdict)
	}
}

// last has the columns that follow even drift's, as programs may count from the left.
func (r *csvRow) last(s *section, of *result) {
	a, isKnown := deref(of.Answered)
	r.number("answered", isKnown, float64(a.Of))
	r.number("accuracy_answered", isKnown, a.Share)
	r.text("models", strings.Join(of.Models, ", "))
	var breakEvens []string
	for _, b := range s.BreakEvens {
		if b.machine == of {
			breakEvens = append(breakEvens, s.explain(b))
		}
	}
	r.text("break_even", strings.Join(breakEvens, " "))
}

// text keeps a spreadsheet from reading the value as a formula.
func (r *csvRow) text(name, value string) {
	value = plain.Line(value)
	if strings.IndexAny(strings.TrimSpace(value), "=+-@") == 0 {
		value = "'" + value
	}
	r.names, r.cells = append(r.names, name), append(r.cells, value)
}

func (r *csvRow) number(name string, isKnown bool, value float64) {
	cell := ""
	if isKnown {
		cell = strconv.FormatFloat(value, 'g', 8, 64)
	}
	r.names, r.cells = append(r.names, name), append(r.cells, cell)
}

func (r *csvRow) optional(name string, value *float64) {
	number, isKnown := deref(value)
	r.number(name, isKnown, number)
}

func (r *csvRow) count(name string, value *int) {
	count, isKnown := deref(value)
	r.number(name, isKnown, float64(count))
}

func (r *csvRow) spread(name string, value *stats.Spread) {
	spread, isKnown := deref(value)
	r.number(name+"_mean_ms", isKnown, spread.Mean)
	r.number(name+"_median_ms", isKnown, spread.Median)
	r.number(name+"_p95_ms", isKnown, spread.P95)
	r.number(name+"_p99_ms", isKnown, spread.P99)
}

func deref[T any](pointer *T) (value T, ok bool) {
	if pointer == nil {
		return value, false
	}
	return *pointer, true
}
