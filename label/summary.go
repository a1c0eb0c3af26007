package label

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/target/cost"
)

// tally counts what is written, whichever run answered it.
type tally struct {
	price     cost.Price
	threshold float64
	ids       []string
	questions map[string]*questionTally

	rows, empty, failed, answered int
	// scored counts the rows with a probability, and unsure those with one under its threshold.
	scored, unsure int
	marked         map[mark]int
	// spent is a sum, so a figure is NaN if any reply lacked it.
	spent usage
}

type questionTally struct {
	answers map[string]int
	// unsure is out of scored, and thresholds are those that were applied.
	total, scored, unsure int
	thresholds            map[float64]bool
}

var markNotes = []struct {
	mark   mark
	format string
}{
	{wasCut, "The target cut the input of %s row(s).\n"},
	{fellBack, "The server's fallback answered for %s row(s). The cost leaves that out.\n"},
	{fallbackFailed, "The server's fallback failed for %s row(s), which have its own unsure answers.\n"},
}

func newTally(c Config, ids []string, failed int) *tally {
	t := &tally{price: c.Target.Price, threshold: c.Threshold, ids: ids, failed: failed, marked: map[mark]int{}, questions: map[string]*questionTally{}}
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

func (t *tally) add(row dataset.Row, e *entry) {
	if t.rows, t.empty = t.rows+1, t.empty+count(row.State == nil); e == nil {
		return
	}
	var scored, unsure bool
	for i, q := range row.Asks.Questions {
		a, own := e.answers[i], t.questions[q.ID]
		name := cmp.Or(row.Asks.Answer(i, int(a.Option)).Text, "null")
		if level := q.Descriptions[a.Option]; q.Type == model.Score && level != name {
			name += " (" + level + ")"
		}
		own.answers[name]++
		if own.total++; math.IsNaN(a.Probability) {
			continue
		}
		threshold := cmp.Or(t.threshold, a.Threshold)
		if math.IsNaN(threshold) {
			threshold = DefaultThreshold
		}
		// A calibration's threshold of 1 trusts no answer.
		under := a.Probability < threshold || t.threshold == 0 && threshold == 1
		own.scored, own.unsure, own.thresholds[threshold] = own.scored+1, own.unsure+count(under), true
		scored, unsure = true, unsure || under
	}
	t.answered, t.scored, t.unsure = t.answered+1, t.scored+count(scored), t.unsure+count(unsure)
	for _, note := range markNotes {
		t.marked[note.mark] += count(e.Marks&note.mark != 0)
	}
	t.spent.InputTokens += e.InputTokens
	t.spent.OutputTokens += e.OutputTokens
	t.spent.Charge += e.Charge
	t.spent.Elapsed += e.Elapsed
}

func share(part, whole int) string { return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole)) }

func (t *tally) String() string {
	var out strings.Builder
	for _, id := range t.ids {
		if q := t.questions[id]; q.total > 0 {
			fmt.Fprintf(&out, "%s\n%s\n", plain.Line(id), q)
		}
	}
	fmt.Fprintf(&out, "Rows: %s, of which %s answered and %s with no text", plain.Count(t.rows), plain.Count(t.answered), plain.Count(t.empty))
	if t.failed > 0 {
		fmt.Fprintf(&out, "; %s FAILED, and have empty answers", plain.Count(t.failed))
	}
	if out.WriteString(".\n"); t.answered == 0 {
		return out.String()
	}
	for _, note := range markNotes {
		if rows := t.marked[note.mark]; rows > 0 {
			fmt.Fprintf(&out, note.format, plain.Count(rows))
		}
	}
	if t.scored == 0 {
		out.WriteString("Under the threshold: unknown, since the target gives no probabilities.\n")
	} else {
		fmt.Fprintf(&out, "Under the threshold: %s rows (%s), on at least one question.\n", plain.Count(t.unsure), share(t.unsure, t.scored))
	}
	elapsed := t.spent.Elapsed
	fmt.Fprintf(&out, "Time: %s of asking, %s rows a second.\n", elapsed.Round(time.Millisecond), plain.Number(float64(t.answered)/elapsed.Seconds(), 2))
	fmt.Fprintf(&out, "Cost: %s.\n", t.cost())
	return out.String()
}

func (t *tally) cost() string {
	dollars, basis := t.spent.Charge, "as the target reports"
	switch output := t.spent.OutputTokens; {
	case !math.IsNaN(dollars):
	case t.price.IsMachine():
		dollars, basis = t.price.Machine(t.spent.Elapsed.Seconds(), 1)/1000, "at "+t.price.String()
	case t.price.IsAPI():
		if t.price.Output == 0 {
			output = 0
		}
		if dollars, basis = t.price.Tokens(t.spent.InputTokens, output), "at "+t.price.String(); math.IsNaN(dollars) {
			return "unknown, since the target does not count its tokens"
		}
	default:
		return "unknown; give a price, such as --hourly 0.10 or --preset jev"
	}
	return fmt.Sprintf("%s, or %s for 1,000 rows, %s", plain.Dollars(dollars), plain.Dollars(1000*dollars/float64(t.answered)), basis)
}

func (q *questionTally) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	line := func(name string, part, whole int) {
		fmt.Fprintf(table, "  %s\t%*s\t%6s\n", plain.Line(plain.Shorten(name, 60)), len(plain.Count(q.total)), plain.Count(part), share(part, whole))
	}
	names := slices.SortedFunc(maps.Keys(q.answers), func(a, b string) int { return cmp.Or(q.answers[b]-q.answers[a], strings.Compare(a, b)) })
	for _, name := range names {
		line(name, q.answers[name], q.total)
	}
	if thresholds := slices.Collect(maps.Keys(q.thresholds)); len(thresholds) == 1 {
		line(fmt.Sprintf("under the threshold of %.6g", thresholds[0]), q.unsure, q.scored)
	} else if q.scored > 0 {
		line("under their thresholds", q.unsure, q.scored)
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return out.String()
}
