package report

import (
	"gavel/dataset"
	"gavel/target/cost"
)

// questionTally is a log's figures on one question, or on all.
type questionTally struct {
	topic
	// Asked counts the logged answers, and ByFallback those that name a fallback as their source.
	Asked      int `json:"asked"`
	ByFallback int `json:"answered_by_fallback"`
	// Agreement is over the local model's answers.
	Agreement     *accuracy   `json:"agreement"`
	Disagreements []confusion `json:"commonest_disagreements,omitempty"`
	// Curve is in steps of 0.01. Fitted is at the local model's own thresholds, if it has any.
	Curve  []shadowPoint `json:"curve"`
	Fitted *shadowPoint  `json:"at_fitted_thresholds,omitempty"`

	// calls and compared count those that the local model saw, and their questions.
	calls, compared int
	confused        map[[2]string]int
	steps           [curveSteps + 1]sentTally
	fitted          sentTally
	hasFitted       bool
}

// sentTally counts what a threshold would have sent on, and how the rest would have fared.
type sentTally struct {
	questions, calls, keptAgreeing int
	usage                          tokenTally
}

// shadowPoint is the cascade from the local model to the log's, at one threshold.
type shadowPoint struct {
	Threshold float64 `json:"threshold"`
	// Agreement is over all answers, of which those sent on agree. Kept is over the others.
	Agreement accuracy  `json:"agreement"`
	Kept      *accuracy `json:"agreement_of_kept"`
	// Questions is the share that is sent on, and Calls the share with such a question.
	Questions float64 `json:"questions_sent_on"`
	Calls     float64 `json:"calls_sent_on"`
	// Fallback is what would be left of the log's bill. Total adds the local machine's
	// time, at the first utilization. Monthly rents that machine whole.
	Fallback *float64   `json:"fallback_dollars"`
	Total    *float64   `json:"total_dollars"`
	Monthly  *cost.Bill `json:"monthly,omitempty"`
}

func newQuestionTally(t topic) *questionTally {
	return &questionTally{topic: t, confused: map[[2]string]int{}}
}

func (t *questionTally) countLogged(answer dataset.Answer) {
	t.Asked++
	if answer.By != "" {
		t.ByFallback++
	}
}

func (t *questionTally) countConfusion(a shadowAnswer) {
	pair := [2]string{a.logged, a.local}
	if t.confused[pair] > 0 || len(t.confused) < mostConfusions {
		t.confused[pair]++
	}
}

// compare counts the answers of one call.
func (t *questionTally) compare(usage dataset.Usage, answers ...shadowAnswer) {
	t.calls++
	t.compared += len(answers)
	for step := range t.steps {
		threshold := ratio(step, curveSteps)
		t.steps[step].add(usage, answers, func(a *shadowAnswer) bool { return a.confidence < threshold })
	}
	t.fitted.add(usage, answers, func(a *shadowAnswer) bool { return a.unsure })
	for _, a := range answers {
		t.hasFitted = t.hasFitted || a.fitted
	}
}

// add charges a whole call if any of its questions is sent on, as the cascade of a benchmark does.
func (t *sentTally) add(usage dataset.Usage, answers []shadowAnswer, isSent func(*shadowAnswer) bool) {
	before := t.questions
	for i := range answers {
		if isSent(&answers[i]) {
			t.questions++
		} else if !answers[i].disagrees() {
			t.keptAgreeing++
		}
	}
	if t.questions > before {
		t.calls++
		t.usage.add(usage)
	}
}

func (t *questionTally) finish(s *logSummary) {
	if t.compared == 0 {
		return
	}
	t.Disagreements = commonest(t.confused, confusionsShown)
	for step, sent := range t.steps {
		point := t.pointOf(sent, s)
		point.Threshold = ratio(step, curveSteps)
		t.Curve = append(t.Curve, point)
	}
	t.Agreement = t.Curve[0].Kept
	if t.hasFitted {
		t.Fitted = new(t.pointOf(t.fitted, s))
	}
}

// pointOf takes the calls that the local model skipped to be like those that it answered.
func (t *questionTally) pointOf(sent sentTally, s *logSummary) shadowPoint {
	p := shadowPoint{
		Agreement: newAccuracy(sent.questions+sent.keptAgreeing, t.compared, t.compared),
		Questions: ratio(sent.questions, t.compared), Calls: ratio(sent.calls, t.calls),
	}
	if kept := t.compared - sent.questions; kept > 0 {
		p.Kept = new(newAccuracy(sent.keptAgreeing, kept, kept))
	}
	// A bill is for whole calls, and cannot be split among their questions.
	if t != s.All || s.Bill.Dollars == nil {
		return p
	}
	p.Fallback = new(*s.Bill.Dollars * s.billShare(sent.usage, sent.calls))
	if !s.LocalPrice.IsMachine() || s.LocalMS == nil {
		return p
	}
	calls, seconds, utilization := float64(s.Metered), *s.LocalMS/1000, s.options.Utilizations[0]
	p.Total = new(*p.Fallback + s.LocalPrice.Machine(seconds, utilization)*calls/1000)
	if monthly := s.options.Monthly; monthly > 0 {
		p.Monthly = new(s.LocalPrice.MonthlyRent(monthly, seconds, utilization))
		p.Monthly.Dollars += *p.Fallback * monthly / calls
	}
	return p
}
