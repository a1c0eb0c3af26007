package record

import (
	"errors"
	"slices"

	"gavel/model"
	"gavel/target/endpoint"
)

// Question is what scoring needs to know of one.
type Question struct {
	ID      string     `json:"id"`
	Type    model.Type `json:"type"`
	Options []string   `json:"options"`
}

// Truth is what is known of a question's right answer.
type Truth struct {
	// Label is nil where nothing is.
	Label *string `json:"label"`
	// Gold, a distribution over the options, and Level, a score's before rounding,
	// come from published sets.
	Gold  []float64 `json:"gold,omitempty"`
	Level *float64  `json:"level,omitempty"`
}

// Place tells a workload's questions apart.
type Place struct {
	Item  string
	Index int
}

// Decision is one question of an attempt, with its answer.
type Decision struct {
	Question
	Truth
	Place
	// Answered is false where the attempt failed.
	Answered      bool
	Answer        string
	Probabilities []float64
	endpoint.Note
}

// Right reports whether the answer is the label.
func (d Decision) Right() bool { return d.Answered && d.Label != nil && d.Answer == *d.Label }

// IsValid reports whether the attempt got its answers.
func (a Attempt) IsValid() bool { return a.Outcome == endpoint.Valid }

// Tally counts the attempt's right answers, and its questions that have a label.
func (a Attempt) Tally() (right, labelled int) {
	for _, d := range a.Decisions {
		if d.Label != nil {
			labelled++
		}
		if d.Right() {
			right++
		}
	}
	return right, labelled
}

// decide puts the fields of any version into Decisions, and checks that they fit each other.
func (a *Attempt) decide(w Workload) error {
	questions, truths := w.Questions, a.Truths
	switch {
	case w.OwnQuestions:
		questions = a.Questions
	case !w.ByQuestion() && w.Options == nil:
		questions, truths = []Question{{Options: a.Options}}, []Truth{{Label: a.Expected}}
	case !w.ByQuestion():
		questions, truths = []Question{{Options: w.Options}}, []Truth{{Label: a.Expected}}
	}
	if truths == nil {
		truths = make([]Truth, len(questions))
	}
	if len(questions) == 0 || len(truths) != len(questions) {
		return errors.New("its labels do not fit its questions")
	}
	distributions := a.Distributions()
	if slices.ContainsFunc(slices.Concat(distributions...), func(p float64) bool { return p < 0 || p > 1 }) {
		return errMisfit
	}
	for i, q := range questions {
		d := Decision{Question: q, Truth: truths[i], Place: Place{a.Item, i}, Answered: a.IsValid(), Note: a.Note(i)}
		strayAnswer := d.Answered && (i >= len(a.Answers) || !slices.Contains(q.Options, a.Answers[i]))
		strayLabel := d.Label != nil && !slices.Contains(q.Options, *d.Label)
		if strayAnswer || strayLabel {
			return errors.New("its answer is not one of the options")
		}
		if d.Answered {
			d.Answer = a.Answers[i]
		}
		if i < len(distributions) {
			d.Probabilities = distributions[i]
		}
		fits := func(p []float64) bool { return p == nil || len(p) == len(q.Options) }
		if !fits(d.Probabilities) || !fits(d.Gold) {
			return errMisfit
		}
		a.Decisions = append(a.Decisions, d)
	}
	return nil
}

var errMisfit = errors.New("its probabilities do not fit the options")
