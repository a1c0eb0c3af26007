package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/model"
	"gavel/model/tree"
)

// A report in CSV is a view of the one in JSON: a row is an object, and a column is a path into it.
// Programs may count the columns from the left, so a new one goes last.

type object = map[string]any

type csvColumn struct{ name, path string }

type csvColumns []csvColumn

func (c *csvColumns) add(name, path string) { *c = append(*c, csvColumn{name, path}) }

// fields adds those of the object at a path. A name has its field in place of the pattern's star.
func (c *csvColumns) fields(pattern, at string, fields ...string) {
	for _, field := range fields {
		c.add(strings.Replace(pattern, "*", field, 1), path.Join(at, field))
	}
}

func (c *csvColumns) accuracy(prefix, at string) {
	c.add(prefix+"_of", at+"/of")
	c.add(prefix+"_accuracy", at+"/share")
}

func (c *csvColumns) shift(prefix, at string) {
	c.add(prefix+"_difference", at+"/difference")
	c.add(prefix+"_low", at+"/difference_low")
	c.add(prefix+"_high", at+"/difference_high")
	c.add(prefix+"_p", at+"/p")
}

// prices adds the fields for each utilization.
func (c *csvColumns) prices(utilizations []float64, at string, fields ...csvColumn) {
	for i, utilization := range utilizations {
		for _, field := range fields {
			name := fmt.Sprintf("%s_at_%g", field.name, utilization)
			c.add(name, fmt.Sprintf("%s/dollars_per_1000/%d/%s", at, i, field.path))
		}
	}
}

func (c *csvColumns) bills(o Options, prefix, at string) {
	if o.Monthly > 0 {
		c.prices(o.Utilizations, at,
			csvColumn{prefix + "usd_a_month", "monthly/dollars"}, csvColumn{prefix + "machines", "monthly/machines"})
	}
}

// write takes each row as some objects, of which the first to have a field gives it.
func (c csvColumns) write(w io.Writer, rows [][]any) error {
	text, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	parsed, err := model.ParseValue(text)
	if err != nil {
		return err
	}
	lines := [][]string{each(c, func(column csvColumn) string { return column.name })}
	for _, objects := range parsed.Items {
		row := tree.Of()
		for _, part := range objects.Items {
			row.Fields = append(row.Fields, part.Fields...)
		}
		lines = append(lines, each(c, func(column csvColumn) string { return csvCell(row, column.path) }))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// csvCell is empty where the figure is unknown.
func csvCell(v model.Value, path string) string {
	for step := range strings.SplitSeq(path, "/") {
		if index, err := strconv.Atoi(step); err == nil && len(v.Items) > 0 {
			v = v.Items[min(index, len(v.Items)-1)] // An API has one price for all utilizations.
		} else {
			v = tree.At(v, step)
		}
	}
	if v.Kind != model.Number {
		return csvText(tree.Text(v))
	}
	number, _ := strconv.ParseFloat(v.Text, 64)
	return csvNumber(number)
}

// csvText keeps a spreadsheet from reading the value as a formula.
func csvText(value string) string {
	value = plain.Line(value)
	if strings.IndexAny(strings.TrimSpace(value), "=+-@") == 0 {
		return "'" + value
	}
	return value
}

// csvNumber keeps a whole number whole, and eight digits of any other.
func csvNumber(value float64) string {
	if value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'g', 8, 64)
}

// writeCSV has a row for each result, and under it one for each of several questions.
func (s *summary) writeCSV(w io.Writer) error {
	var rows [][]any
	for _, section := range s.Sections {
		for _, r := range section.withLog(section.Results) {
			name := object{"workload": section.Name, "target": r.Target, "load": r.Load}
			rows = append(rows, []any{name, r.csvExtras(), r})
			for _, q := range r.Questions {
				extras := object{"question": q.nameAmong(section.topics), "drift": object{"as_answered": q.Drift}}
				rows = append(rows, []any{name, extras, q})
			}
		}
	}
	return s.csvColumns().write(w, rows)
}

// csvExtras are what a result's row has, and its JSON has elsewhere or in another form.
func (r *result) csvExtras() object {
	s := r.section
	isOwn := func(b breakEven) bool { return b.Machine == r.Target && b.Load == r.Load }
	scores := each(r.Repeats, func(p repeat) string {
		return known(p.Accuracy, func(a accuracy) string { return csvNumber(a.Share) })
	})
	extras := object{
		"measure":             s.Measure,
		"drift_reference":     s.Reference,
		"models":              strings.Join(r.Models, ", "),
		"break_even":          strings.Join(each(where(s.BreakEvens, isOwn), breakEven.String), " "),
		"accuracy_by_repeat":  strings.Join(scores, " "),
		"versus_descriptions": cmp.Or(r.NamesVersusDescriptions, r.BothVersusDescriptions),
	}
	if orZero(r.Versus).P != nil {
		extras["tested"] = r.Versus
	}
	for _, c := range where(s.Cascades, func(c *cascade) bool { return c.first == r }) {
		extras["cascade"] = c
		if c.Threshold != nil {
			extras["cascade_holds"] = c.Holds
		}
	}
	return extras
}

func (s *summary) csvColumns() (c csvColumns) {
	has := func(test func(*section) bool) bool { return slices.ContainsFunc(s.Sections, test) }
	c.fields("*", "", "workload", "target")
	c.fields("*", "load", "concurrency", "rate")
	c.fields("*", "", "attempts", "valid", "service_errors", "rate_limited", "bad_format")
	c.fields("*", "", "cut", "changed_between_repeats")
	c.add("right", "accuracy/right")
	c.add("accuracy", "accuracy/share")
	c.fields("accuracy_*", "accuracy", "low", "high")
	c.fields("*", "calibration", "ece", "brier")
	for i, threshold := range stats.Thresholds {
		c.add(fmt.Sprintf("answers_from_%g", threshold), fmt.Sprintf("calibration/above/%d/count", i))
		c.add(fmt.Sprintf("accuracy_from_%g", threshold), fmt.Sprintf("calibration/above/%d/accuracy", i))
	}
	c.fields("*", "", "mean_input_tokens")
	for _, clock := range []string{"client", "server", "overhead"} {
		c.fields(clock+"_*_ms", clock+"_ms", "mean", "median", "p95", "p99")
	}
	c.add("replies_per_second", "throughput")
	c.add("first_target", "versus_first/first")
	c.fields("*", "versus_first", "client_speed", "server_speed")
	c.fields("*", "tested", "better", "worse", "p")
	c.add("cost_basis", "cost/basis")
	c.prices(s.Utilizations, "cost",
		csvColumn{"usd_per_1000_attempts", "attempts"}, csvColumn{"usd_per_1000_right", "right_answers"})
	if has(func(s *section) bool { return s.Reference != "" }) {
		c.drift()
	}
	c.add("answered", "accuracy_answered/of")
	c.add("accuracy_answered", "accuracy_answered/share")
	c.fields("*", "", "models", "break_even", "question", "confusion_matrix")
	c.fields("*", "as_published", "gold_brier", "top_brier", "ece_15", "score_mae")
	c.bills(s.Options, "", "cost")
	c.cascade(s.Options)
	if has(func(s *section) bool { return s.Hard != nil }) {
		c.accuracy("hard", "hard_accuracy")
	}
	if has(func(s *section) bool { return s.Pair != nil }) {
		c.shift("versus_random", "versus_random_options")
	}
	if has((*section).IsAgent) {
		c.agent()
	}
	c.fields("*", "", "measure", "unlabelled_rows")
	c.accuracy("sure", "accuracy_sure")
	c.accuracy("whole_rows", "rows_all_right")
	c.fields("*", "fallback", "questions_sent_on")
	c.add("total_usd", "total_dollars")
	c.fields("*", "", "accuracy_by_repeat", "cascade_holds")
	c.shift("versus_descriptions", "versus_descriptions")
	c.accuracy("hard_first_choice", "on_hard/first_choice_accuracy")
	c.accuracy("hard_sql", "on_hard/sql_accuracy")
	return c
}

func (c *csvColumns) drift() {
	moves := strings.Fields("unsure changed clear clear_changed mean_move p99_move largest_move logit_rms")
	c.fields("*", "", "resident_bytes", "rechecked", "drift_reference")
	c.add("drift_questions", "drift/as_answered/questions")
	c.fields("*", "drift/as_answered", moves...)
	c.fields("*", "drift", "verdict")
	c.fields("*_at_temperature_0.5", "drift/at_temperature_0.5", moves...)
	c.fields("*", "drift", "reason")
}

// cascade fills the row of a cascade's first target, from the rows that checked it.
func (c *csvColumns) cascade(o Options) {
	const checked = "cascade/checked_on"
	c.fields("cascade_*", "cascade", "fallback", "threshold")
	c.add("cascade_checked_rows", checked+"/rows")
	c.add("cascade_accuracy", checked+"/accuracy/share")
	c.add("cascade_better_accuracy", checked+"/better_accuracy/share")
	c.fields("cascade_*", checked, "p", "questions_sent_on", "requests_sent_on")
	c.prices(o.Utilizations, checked, csvColumn{"cascade_usd_per_1000_attempts", "attempts"})
	c.bills(o, "cascade_", checked)
}

func (c *csvColumns) agent() {
	c.accuracy("first_choice", "first_choice_accuracy")
	c.fields("*", "", "several_at_first", "corrected", "spoiled")
	c.shift("first_to_final", "first_to_final")
	c.accuracy("sql", "sql_accuracy")
	c.accuracy("database_and_sql", "database_and_sql_accuracy")
	c.fields("*", "", "sql_changed_between_repeats", "mean_turns", "mean_tool_calls", "share_of_calls_as_text")
	c.fields("*", "", "failed_calls", "cut_results", "at_limit")
	c.add("billed_usd_per_1000", "billed_dollars_per_1000")
	c.add("list_usd_per_1000", "list_dollars_per_1000")
	c.fields("*", "", "share_of_input_cached")
	c.add("router", "router/name")
	c.accuracy("router", "router/accuracy")
	c.accuracy("shortlist", "router/shortlist_accuracy")
	c.add("router_usd_per_1000", "router/dollars_per_1000")
	c.shift("router_effect", "router/effect")
}

// writeCSV has a row for each question and threshold.
func (s *logSummary) writeCSV(w io.Writer) error {
	var rows [][]any
	for _, q := range append([]*questionTally{s.All}, s.Questions...) {
		for _, point := range q.Curve {
			rows = append(rows, []any{object{"question": s.name(q)}, point})
		}
		if q.Fitted != nil {
			rows = append(rows, []any{object{"question": s.name(q), "threshold": asFitted}, q.Fitted})
		}
	}
	var c csvColumns
	c.fields("*", "", "question", "threshold")
	c.add("compared", "agreement/of")
	c.add("agreement", "agreement/share")
	c.add("agreement_of_kept", "agreement_of_kept/share")
	c.fields("*", "", "questions_sent_on", "calls_sent_on")
	c.add("fallback_usd", "fallback_dollars")
	c.add("total_usd", "total_dollars")
	c.add("usd_a_month", "monthly/dollars")
	return c.write(w, rows)
}
