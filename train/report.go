package train

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/model"
)

const (
	// fewExamples is the number under which an option's accuracy is mostly luck.
	fewExamples = 10
	// A label looks wrong if the head, not having seen the row, finds another suspectOdds times as likely.
	suspectOdds = 10
	// worthwhileGain is the rise in accuracy, from half the rows to all, above which more are worth labelling.
	worthwhileGain = 0.01
	// The report shows the worst few.
	shownConfusions, shownSuspects = 5, 10
)

// Report says how good a head is.
type Report struct {
	Questions []QuestionReport
}

// QuestionReport is measured on distinct texts, each answered by a model that had not seen it.
type QuestionReport struct {
	ID string
	// Labelled counts the texts with a label from a file, and ModelLabelled those from a teacher or a log.
	Labelled, ModelLabelled Share
	// Trusted counts the answers that reach Threshold, which was fitted for WantedAccuracy.
	Trusted                   Share
	Threshold, WantedAccuracy float64
	CalibrationError          float64
	// FromHalf and FromAll are the same texts, answered after learning from half of the others and from all.
	FromHalf, FromAll Share
	// Changed counts those of them that only one of the two got right.
	Changed int
	// Confusions and Suspects come worst first.
	Confusions []Confusion
	Suspects   []Suspect
	// Rare has the options with few examples, each with its count.
	Rare []string
}

// Share is the right answers among some.
type Share struct{ Right, Total int }

// Confusion counts the texts of one label that got one other answer.
type Confusion struct {
	Label, Answer string
	Count         int
}

// Suspect is a row whose label looks wrong.
type Suspect struct {
	Place, Text, Label, Answer string
	Probability                float64
}

func isRight(f stats.Forecast) bool { return f.Chosen == f.Truth }

func (s *Share) add(f stats.Forecast) {
	s.Total++
	if isRight(f) {
		s.Right++
	}
}

func (s Share) value() float64 { return float64(s.Right) / float64(s.Total) }

func newQuestionReport(t *task, result *fitted, c calibrated, accuracy float64) QuestionReport {
	r := QuestionReport{
		ID: t.shortID(), Threshold: c.Threshold, WantedAccuracy: accuracy,
		CalibrationError: stats.Calibrate(c.answers).ECE,
	}
	for i, answer := range c.answers {
		if t.examples[i].labels[0].byModel {
			r.ModelLabelled.add(answer)
		} else {
			r.Labelled.add(answer)
		}
		if stats.TopProbability(answer) >= c.Threshold {
			r.Trusted.add(answer)
		}
		if !isMissing(result.fromHalf[i]) {
			r.FromHalf.add(result.fromHalf[i])
			r.FromAll.add(answer)
			if isRight(answer) != isRight(result.fromHalf[i]) {
				r.Changed++
			}
		}
		r.addSuspects(t, t.examples[i], c.tempered[i])
	}
	for truth, answers := range stats.Confusion(c.answers, len(t.names)) {
		examples := 0
		for chosen, count := range answers {
			examples += count
			if chosen != truth && count > 0 {
				r.Confusions = append(r.Confusions, Confusion{t.names[truth], t.names[chosen], count})
			}
		}
		if examples < fewExamples {
			r.Rare = append(r.Rare, fmt.Sprintf("%s (%d)", short(t.names[truth]), examples))
		}
	}
	slices.SortStableFunc(r.Confusions, func(a, b Confusion) int { return cmp.Compare(b.Count, a.Count) })
	slices.SortStableFunc(r.Suspects, func(a, b Suspect) int { return cmp.Compare(b.Probability, a.Probability) })
	return r
}

// addSuspects goes by the rows, since those of one text may disagree.
func (r *QuestionReport) addSuspects(t *task, e *example, answer stats.Forecast) {
	top := stats.TopProbability(answer)
	for _, l := range e.labels {
		if top > 0.5 && top > suspectOdds*answer.Probabilities[l.option] {
			suspect := Suspect{l.row.place, l.row.content, t.names[l.option], t.names[answer.Chosen], top}
			r.Suspects = append(r.Suspects, suspect)
		}
	}
}

func (q *question) shortID() string { return short(q.ID) }

func short(text string) string { return plain.Line(plain.Shorten(text, 60)) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func (r *Report) String() string {
	var blocks []string
	for _, q := range r.Questions {
		lines := slices.Concat(q.figures(), q.advice())
		blocks = append(blocks, q.ID+"\n  "+strings.Join(lines, "\n  ")+"\n")
	}
	return strings.Join(blocks, "\n")
}

// figures quote no row, so they may go in the card.
func (q QuestionReport) figures() (lines []string) {
	measure := func(name string, s Share, texts string) {
		if s.Total > 0 {
			low, high := stats.Wilson(s.value(), s.Total)
			lines = append(lines, fmt.Sprintf("%s %s (95%% interval %s to %s) on %s %s, each held out once.",
				name, percent(s.value()), percent(low), percent(high), plain.Count(s.Total), texts))
		}
	}
	measure("Accuracy", q.Labelled, "distinct texts")
	measure("Agreement", q.ModelLabelled, "distinct model-labelled texts")
	lines = append(lines, fmt.Sprintf("Calibration error %.3f.", q.CalibrationError))

	right := "are right"
	if q.ModelLabelled.Total > 0 {
		right = "agree with their label"
	}
	if q.Threshold == model.NoThreshold || q.Trusted.Total == 0 {
		return append(lines, fmt.Sprintf("At no threshold %s of the answers %s, so none is trusted. "+
			"Label more rows, or lower --accuracy.", plain.Percent(q.WantedAccuracy), right))
	}
	trusted := float64(q.Trusted.Total) / float64(q.Labelled.Total+q.ModelLabelled.Total)
	return append(lines, fmt.Sprintf("Threshold %.4f: %s of the answers reach it, and %s of those %s.",
		q.Threshold, percent(trusted), percent(q.Trusted.value()), right))
}

// moreLabels takes the gain from the last doubling of the rows as a guide to the next.
func (q QuestionReport) moreLabels() string {
	gain := q.FromAll.value() - q.FromHalf.value()
	// The 90% margin of a paired difference. The 1 keeps a small sample with no changes from looking exact.
	margin := 1.645 * math.Sqrt(float64(q.Changed+1)) / float64(q.FromAll.Total)
	switch {
	case gain > margin && gain > worthwhileGain:
		return "More labels would help"
	case margin < 2*worthwhileGain && gain <= worthwhileGain:
		return "More labels would help little"
	}
	return "More labels may help, but these are too few to show it"
}

func (q QuestionReport) advice() (lines []string) {
	lines = append(lines, fmt.Sprintf("%s: half of them give %s, and all %s.",
		q.moreLabels(), percent(q.FromHalf.value()), percent(q.FromAll.value())))
	if len(q.Rare) > 0 {
		lines = append(lines, fmt.Sprintf("Too few examples, under %d: %s.", fewExamples, listSome(q.Rare)))
	}
	if len(q.Confusions) > 0 {
		var worst []string
		for _, c := range q.Confusions[:min(len(q.Confusions), shownConfusions)] {
			worst = append(worst, fmt.Sprintf("%s taken for %s (%d)", short(c.Label), short(c.Answer), c.Count))
		}
		lines = append(lines, "Confused most: "+strings.Join(worst, ", ")+".")
	}
	if len(q.Suspects) > shownSuspects {
		lines = append(lines, fmt.Sprintf("Labels that look wrong, the first %d of %s:",
			shownSuspects, plain.Count(len(q.Suspects))))
	} else if len(q.Suspects) > 0 {
		lines = append(lines, "Labels that look wrong:")
	}
	for _, s := range q.Suspects[:min(len(q.Suspects), shownSuspects)] {
		words := strings.Join(strings.Fields(s.Text), " ")
		lines = append(lines, fmt.Sprintf("  %s has %s, and reads as %s (%.2f): %s",
			plain.Line(s.Place), short(s.Label), short(s.Answer), s.Probability, short(words)))
	}
	return lines
}
