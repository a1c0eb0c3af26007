package report

import (
	"cmp"
	"fmt"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/model"
)

const confusionsShown = 3

type decision = *record.Decision

// metrics say how well some questions were answered. All are nil without labels.
type metrics struct {
	Accuracy *accuracy `json:"accuracy"`
	// Answered is the accuracy over valid replies alone.
	Answered *accuracy `json:"accuracy_answered"`
	// Sure is over those of them of which the server was not unsure, if it has thresholds.
	Sure       *accuracy   `json:"accuracy_sure,omitempty"`
	Confusions []confusion `json:"confusions"`
	// Matrix is nil unless the questions share their options, or have few in all.
	Matrix      *matrix            `json:"confusion_matrix"`
	Calibration *stats.Calibration `json:"calibration"`
	Published   *stats.Published   `json:"as_published,omitempty"`
}

type accuracy struct {
	Right int `json:"right"`
	// Of counts the attempts at questions that have a label.
	Of    int     `json:"of"`
	Share float64 `json:"share"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func (a accuracy) right() string     { return plain.Count(a.Right) }
func (a accuracy) percent() string   { return percent(a.Share) }
func (a accuracy) withCount() string { return a.percent() + " (" + plain.Count(a.Of) + ")" }
func (a accuracy) interval() string  { return fmt.Sprintf("%.1f to %s", 100*a.Low, percent(a.High)) }

type confusion struct {
	Expected string `json:"expected"`
	Answered string `json:"answered"`
	Count    int    `json:"count"`
}

// matrix counts valid answers by the expected label, and then by the one answered.
type matrix struct {
	Labels []string `json:"labels"`
	Counts [][]int  `json:"counts"`
}

func decisionsOf(attempts []attempt) []decision {
	return slices.Concat(each(attempts, func(a attempt) []decision { return pointers(a.Decisions) })...)
}

func hasLabel(d decision) bool     { return d.Label != nil }
func hasThreshold(d decision) bool { return d.Threshold > 0 }

// newMetrics has a matrix if there are labels for one.
func newMetrics(w record.Workload, decisions []decision, labels []string) metrics {
	answered := where(decisions, func(d decision) bool { return hasLabel(d) && d.Answered })
	m := metrics{Accuracy: accuracyOf(decisions), Answered: accuracyOf(answered)}
	if slices.ContainsFunc(answered, hasThreshold) {
		m.Sure = accuracyOf(where(answered, func(d decision) bool { return !d.Unsure && d.AnsweredBy == "" }))
	}
	confused := map[[2]string]int{}
	for _, d := range where(answered, func(d decision) bool { return !d.Right() }) {
		confused[[2]string{*d.Label, d.Answer}]++
	}
	m.Confusions = commonest(confused)
	if labels != nil && m.Accuracy != nil {
		cells := each(answered, func(d decision) stats.Forecast { return forecast(d, labels) })
		m.Matrix = &matrix{labels, stats.Confusion(cells, len(labels))}
	}
	forecasts := where(answered, func(d decision) bool { return len(d.Probabilities) > 0 })
	m.Calibration = stats.Calibrate(each(forecasts, func(d decision) stats.Forecast { return forecast(d, d.Options) }))
	if m.Calibration != nil && w.OwnQuestions && w.Log == nil {
		m.Published = new(stats.NewPublished(each(forecasts, graded)))
	}
	return m
}

func forecast(d decision, options []string) stats.Forecast {
	return stats.Forecast{
		Probabilities: d.Probabilities, Chosen: slices.Index(options, d.Answer), Truth: slices.Index(options, *d.Label),
	}
}

func graded(d decision) stats.Graded {
	g := stats.Graded{Forecast: forecast(d, d.Options), Gold: d.Gold}
	if d.Type == model.Score {
		g.Level = cmp.Or(d.Level, new(float64(g.Truth)))
	}
	return g
}

// accuracyOf counts every labelled decision. The interval counts each question
// once, because asking it again is no new evidence about other questions.
func accuracyOf(decisions []decision) *accuracy {
	labelled := where(decisions, hasLabel)
	distinct := groupBy(labelled, func(d decision) record.Place { return d.Place })
	return newAccuracy(len(where(labelled, decision.Right)), len(labelled), len(distinct))
}

// accuracyBy counts whole attempts.
func accuracyBy(attempts []attempt, isRight func(attempt) bool) *accuracy {
	return newAccuracy(len(where(attempts, isRight)), len(attempts), len(byItem(attempts)))
}

// newAccuracy is nil of nothing.
func newAccuracy(right, of, distinct int) *accuracy {
	if of == 0 {
		return nil
	}
	a := &accuracy{Right: right, Of: of, Share: ratio(right, of)}
	a.Low, a.High = stats.Wilson(a.Share, distinct)
	return a
}

// commonest takes counts by the expected label and the one answered.
func commonest(counts map[[2]string]int) (confusions []confusion) {
	for pair, count := range counts {
		confusions = append(confusions, confusion{pair[0], pair[1], count})
	}
	slices.SortFunc(confusions, func(a, b confusion) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Expected, b.Expected), cmp.Compare(a.Answered, b.Answered))
	})
	return confusions[:min(len(confusions), confusionsShown)]
}
