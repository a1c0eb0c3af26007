package label

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/target/bulk"
)

// tally counts what is written, whichever run answered it.
type tally struct {
	bill      bulk.Bill
	threshold float64
	ids       []string
	questions map[string]*questionTally

	rows, empty, answered int
	// scored counts the rows with a probability, and unsure those with one under its threshold.
	scored, unsure                int
	cut, fellBack, fallbackFailed int
}

type questionTally struct {
	answers map[string]int
	// unsure is out of scored, and thresholds are those that were applied.
	total, scored, unsure int
	thresholds            map[float64]bool
}

func newTally(ids []string, threshold float64, bill bulk.Bill) *tally {
	t := &tally{bill: bill, threshold: threshold, ids: ids, questions: map[string]*questionTally{}}
	for _, id := range ids {
		t.questions[id] = &questionTally{answers: map[string]int{}, thresholds: map[float64]bool{}}
	}
	return t
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (t *tally) add(row dataset.Row, result *bulk.Result) {
	t.rows++
	t.empty += count(row.State == nil)
	if result == nil {
		return
	}
	var scored, unsure int
	for i, q := range row.QuestionSet.Questions {
		a := result.Answers[i]
		own := t.questions[q.ID]
		own.answers[describeAnswer(row.QuestionSet, i, a.Option)]++
		own.total++
		if a.Probability == nil {
			continue
		}
		own.thresholds[thresholdOf(a, t.threshold)] = true
		own.scored++
		scored++
		if isUnsure(a, t.threshold) {
			own.unsure++
			unsure++
		}
	}
	t.answered++
	t.scored += count(scored > 0)
	t.unsure += count(unsure > 0)
	t.cut += count(result.Cut)
	t.fellBack += count(result.FellBack())
	t.fallbackFailed += count(result.FallbackFailed())
}

func describeAnswer(asks *dataset.QuestionSet, question, option int) string {
	name := cmp.Or(asks.Answer(question, option).Text, "null")
	q := asks.Questions[question]
	if q.Type == model.Score && q.Descriptions[option] != name {
		name += " (" + q.Descriptions[option] + ")"
	}
	return name
}

func share(part, whole int) string { return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole)) }

func (t *tally) String() string {
	var out strings.Builder
	for _, id := range t.ids {
		if t.questions[id].total > 0 {
			fmt.Fprintf(&out, "%s\n%s\n", plain.Line(id), t.questions[id])
		}
	}
	fmt.Fprintf(&out, "Rows: %s, of which %s answered and %s with no text",
		plain.Count(t.rows), plain.Count(t.answered), plain.Count(t.empty))
	note(&out, "; %s FAILED, and have empty answers", t.bill.Failed)
	out.WriteString(".\n")
	if t.answered == 0 {
		return out.String()
	}
	note(&out, "The target cut the input of %s row(s).\n", t.cut)
	note(&out, "The server's fallback answered for %s row(s). The cost leaves that out.\n", t.fellBack)
	note(&out, "The server's fallback failed for %s row(s), which have its own unsure answers.\n", t.fallbackFailed)
	if t.scored == 0 {
		out.WriteString("Under the threshold: unknown, since the target gives no probabilities.\n")
	} else {
		fmt.Fprintf(&out, "Under the threshold: %s rows (%s), on at least one question.\n",
			plain.Count(t.unsure), share(t.unsure, t.scored))
	}
	elapsed := time.Duration(t.bill.Seconds * float64(time.Second)).Round(time.Millisecond)
	rate := plain.Number(float64(t.answered)/t.bill.Seconds, 2)
	fmt.Fprintf(&out, "Time: %s of asking, %s rows a second.\n", elapsed, rate)
	fmt.Fprintf(&out, "Cost: %s.\n", t.bill)
	return out.String()
}

// note says something of some rows, if there are any.
func note(out io.Writer, format string, rows int) {
	if rows > 0 {
		fmt.Fprintf(out, format, plain.Count(rows))
	}
}

func (q *questionTally) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	width := len(plain.Count(q.total))
	line := func(name string, part, whole int) {
		name = plain.Line(plain.Shorten(name, 60))
		fmt.Fprintf(table, "  %s\t%*s\t%6s\n", name, width, plain.Count(part), share(part, whole))
	}
	commonestFirst := func(a, b string) int { return cmp.Or(q.answers[b]-q.answers[a], strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(q.answers), commonestFirst) {
		line(name, q.answers[name], q.total)
	}
	thresholds := slices.Collect(maps.Keys(q.thresholds))
	if len(thresholds) == 1 {
		line(fmt.Sprintf("under the threshold of %.6g", thresholds[0]), q.unsure, q.scored)
	} else if q.scored > 0 {
		line("under their thresholds", q.unsure, q.scored)
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return out.String()
}
