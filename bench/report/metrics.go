package report

import (
	"cmp"
	"fmt"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
	"gavel/model"
)

const confusionsShown = 3

// terms are the words for how answers compare with labels. A log's labels are a model's answers, and may be wrong.
type terms struct{ accuracy, title, best, worse, right, expected string }

var (
	accuracyTerms  = terms{"accuracy", "Accuracy", "Most accurate", "less accurate", "right", "expected"}
	agreementTerms = terms{"agreement", "Agreement", "Highest agreement", "lower in agreement", "agreed", "logged"}
)

func (s *section) terms() terms {
	if s.Log != nil {
		return agreementTerms
	}
	return accuracyTerms
}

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

// decision is one attempt at one question of an item.
type decision struct {
	record.Decision
	place
}

// place tells a workload's questions apart.
type place struct {
	item  string
	index int
}

func decisionsOf(attempts []record.Attempt) (decisions []decision) {
	for _, a := range attempts {
		for i, d := range a.Decisions {
			decisions = append(decisions, decision{d, place{a.Item, i}})
		}
	}
	return decisions
}

// newMetrics has a matrix if there are labels for one.
func newMetrics(w record.Workload, decisions []decision, labels []string) metrics {
	labelled := where(decisions, func(d decision) bool { return d.Label != nil })
	if len(labelled) == 0 {
		return metrics{}
	}
	answered := where(labelled, func(d decision) bool { return d.Answered })
	m := metrics{Accuracy: accuracyOf(labelled), Answered: accuracyOf(answered)}
	if slices.ContainsFunc(answered, func(d decision) bool { return d.Threshold > 0 }) {
		m.Sure = accuracyOf(where(answered, func(d decision) bool { return !d.Unsure && d.AnsweredBy == "" }))
	}
	confused := map[[2]string]int{}
	var cells, forecasts []stats.Forecast
	var graded []stats.Graded
	for _, d := range answered {
		cells = append(cells, d.forecast(labels))
		if len(d.Probabilities) > 0 {
			forecasts = append(forecasts, d.forecast(d.Options))
			graded = append(graded, d.graded())
		}
		if !d.Right() {
			confused[[2]string{*d.Label, d.Answer}]++
		}
	}
	m.Confusions = commonest(confused, confusionsShown)
	if labels != nil {
		m.Matrix = &matrix{labels, stats.Confusion(cells, len(labels))}
	}
	m.Calibration = stats.Calibrate(forecasts)
	if m.Calibration != nil && w.OwnQuestions && w.Log == nil {
		m.Published = new(stats.NewPublished(graded))
	}
	return m
}

func (d decision) forecast(options []string) stats.Forecast {
	return stats.Forecast{
		Probabilities: d.Probabilities, Chosen: slices.Index(options, d.Answer), Truth: slices.Index(options, *d.Label),
	}
}

func (d decision) graded() stats.Graded {
	g := stats.Graded{Forecast: d.forecast(d.Options), Gold: d.Gold}
	if d.Type == model.Score {
		g.Level = cmp.Or(d.Level, new(float64(g.Truth)))
	}
	return g
}

// accuracyOf counts every labelled decision, and is nil for none. The interval counts each
// question once, because asking it again is no new evidence about other questions.
func accuracyOf(decisions []decision) *accuracy {
	var right, labelled int
	distinct := map[place]bool{}
	for _, d := range decisions {
		if d.Label != nil {
			distinct[d.place] = true
			labelled++
		}
		if d.Right() {
			right++
		}
	}
	if labelled == 0 {
		return nil
	}
	return new(newAccuracy(right, labelled, len(distinct)))
}

// accuracyBy counts whole attempts, and is nil for none.
func accuracyBy(attempts []record.Attempt, isRight func(record.Attempt) bool) *accuracy {
	if len(attempts) == 0 {
		return nil
	}
	return new(newAccuracy(len(where(attempts, isRight)), len(attempts), len(byItem(attempts))))
}

func newAccuracy(right, of, distinct int) accuracy {
	a := accuracy{Right: right, Of: of, Share: ratio(right, of)}
	a.Low, a.High = stats.Wilson(a.Share, distinct)
	return a
}

func (a accuracy) interval() string { return fmt.Sprintf("%.1f to %s", 100*a.Low, percent(a.High)) }

// commonest takes counts by the expected label and the one answered.
func commonest(counts map[[2]string]int, shown int) (confusions []confusion) {
	for pair, count := range counts {
		confusions = append(confusions, confusion{pair[0], pair[1], count})
	}
	slices.SortFunc(confusions, func(a, b confusion) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Expected, b.Expected), cmp.Compare(a.Answered, b.Answered))
	})
	return confusions[:min(len(confusions), shown)]
}
