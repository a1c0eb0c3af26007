package report

import (
	"cmp"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
	"gavel/model"
)

const (
	// mostQuestions is how many of the rows' own questions get figures of their own.
	// Beyond it each has too few answers, and they are grouped by type.
	mostQuestions = 40
	// widestMatrix is the most labels that still read as a grid.
	widestMatrix = 10
	// allQuestions stands in a table where a question's name would.
	allQuestions = "(all)"
)

// topic names the questions that are scored together. ID is empty for a whole type.
type topic struct {
	ID   string     `json:"id"`
	Type model.Type `json:"type"`
}

// questionResult is one result's figures on one topic.
type questionResult struct {
	topic
	metrics
	Drift *stats.Drift `json:"drift,omitempty"`
}

func (s *section) topicOf(d decision) topic {
	if s.byType {
		return topic{Type: d.Type}
	}
	return topic{d.ID, d.Type}
}

// nameAmong has the type too, where rows give one id to questions of several.
func (t topic) nameAmong(topics []topic) string {
	if t.ID != "" && slices.ContainsFunc(topics, func(other topic) bool { return other.ID == t.ID && other != t }) {
		return t.ID + " (" + string(t.Type) + ")"
	}
	return cmp.Or(t.ID, string(t.Type))
}

// measureQuestions gives every result an entry for each of the section's topics, in their order.
func (s *section) measureQuestions() {
	all := each(s.Results, func(r *result) []decision { return decisionsOf(r.attempts) })
	s.topics = each(s.Questions, func(q record.Question) topic { return topic{q.ID, q.Type} })
	if s.OwnQuestions {
		asked := slices.Concat(all...)
		s.byType = len(groupBy(asked, s.topicOf)) > mostQuestions
		s.topics = slices.Compact(slices.SortedFunc(slices.Values(each(asked, s.topicOf)), func(a, b topic) int {
			return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Type, b.Type))
		}))
	}
	for _, t := range s.topics {
		isOn := func(d decision) bool { return s.topicOf(d) == t }
		own := each(all, func(decisions []decision) []decision { return where(decisions, isOn) })
		labels := matrixLabels(slices.Concat(own...))
		for i, r := range s.Results {
			r.Questions = append(r.Questions, &questionResult{t, newMetrics(s.Workload, own[i], labels), nil})
		}
	}
}

// matrixLabels is nil where rows bring so many options of their own that a matrix would be all but empty.
func matrixLabels(decisions []decision) (labels []string) {
	for _, d := range decisions {
		for _, option := range d.Options {
			if !slices.Contains(labels, option) {
				labels = append(labels, option)
			}
		}
		if len(labels) > max(widestMatrix, len(d.Options)) {
			return nil
		}
	}
	return labels
}

// questionRow is a result's figures on one question, or on all, as a table's row.
type questionRow struct {
	*questionResult
	name string
	of   *result
}

func (q questionRow) begin(p *part, title string) *table {
	if q.of.section.byType {
		title += "; the questions are grouped by type"
	}
	t := p.row(title, "question", q.name)
	t.text("target", q.of.label)
	return t
}

// tabulateQuestions shows the lightest load alone, as a load changes few answers.
func (s *section) tabulateQuestions(p *part) {
	var rows, totals []questionRow
	lightest := where(s.Results, func(r *result) bool { return r.Load == s.Results[0].Load })
	for i, t := range s.topics {
		for _, r := range lightest {
			rows = append(rows, questionRow{r.Questions[i], t.nameAmong(s.topics), r})
		}
	}
	for _, r := range lightest {
		if len(s.topics) > 1 {
			totals = append(totals, questionRow{&questionResult{metrics: r.metrics}, allQuestions, r})
		}
		if !s.ByQuestion() && len(s.Options) <= widestMatrix {
			p.matrix("Confusion matrix", r, r.Matrix)
		}
	}
	for _, addRow := range []func(questionRow, *part){questionRow.scores, questionRow.published, questionRow.drift} {
		for _, q := range slices.Concat(rows, totals) {
			addRow(q, p)
		}
	}
	for _, q := range rows {
		p.matrix("Confusion matrix of "+q.name, q.of, q.Matrix)
	}
	for _, q := range where(rows, func(q questionRow) bool { return q.Matrix == nil }) {
		for _, c := range q.Confusions {
			t := q.begin(p, "Commonest confusions, where the rows' options differ")
			t.confusion(s.terms.expected, "answered", c)
		}
	}
}

func (q questionRow) scores(p *part) {
	if q.Accuracy == nil {
		return
	}
	s, word := q.of.section, q.of.section.terms.accuracy
	t := q.begin(p, "By question: "+word+", calibration, and "+word+" (of so many answers) above a confidence")
	t.count("labelled", q.Accuracy.Of)
	t.count(s.terms.right, q.Accuracy.Right)
	t.accuracy(word, *q.Accuracy)
	t.calibration(q.Calibration)
	if s.has(func(r *result) bool { return r.Sure != nil }) {
		t.add("of sure", orNone(q.Sure, accuracy.withCount))
	}
}

func (q questionRow) published(p *part) {
	if q.Published == nil {
		return
	}
	t := q.begin(p, "As typed-decisions and laya-evals score")
	t.add("Brier to gold", orNone(q.Published.GoldBrier, threeDecimals))
	t.add("top Brier", orNone(q.Published.TopBrier, threeDecimals))
	t.add("ECE, 15 bins", orNone(q.Published.ECE15, threeDecimals))
	t.add("score MAE", orNone(q.Published.ScoreMAE, threeDecimals))
}

func (q questionRow) drift(p *part) {
	if q.Drift != nil && q.of != q.of.section.reference {
		q.begin(p, "Drift by question").drift(*q.Drift)
	}
}

// matrix adds the rows of a grid, or else one for each cell that is not empty.
func (p *part) matrix(title string, r *result, m *matrix) {
	begin := func(layout string, truth int) *table {
		t := p.row(title+layout, r.section.terms.expected, m.Labels[truth])
		t.text("target", r.label)
		return t
	}
	for truth, counts := range orZero(m).Counts {
		if len(counts) <= widestMatrix {
			t := begin(", with a column for each answer", truth)
			for chosen, count := range counts {
				t.count(m.Labels[chosen], count)
			}
			continue
		}
		for chosen, count := range counts {
			if count > 0 {
				t := begin(", cell by cell", truth)
				t.text("answered", m.Labels[chosen])
				t.count("times", count)
			}
		}
	}
}
