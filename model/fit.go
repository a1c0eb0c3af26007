package model

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// NoThreshold is the threshold of a question on which none reached the wanted accuracy.
const NoThreshold = 1

// Fit lists the questions that a model was fitted to, by training or by calibration.
// A nil Fit has none. It must not change once a model has given it out in [Info].
type Fit struct {
	Questions []FittedQuestion
	// Closed says that the model can answer no other question.
	Closed bool
	// Trained has a closed model's questions in full, for clients to choose from.
	Trained []Question
}

// FittedQuestion is one question of a [Fit].
type FittedQuestion struct {
	// ID names it in messages and metrics. A request may call it anything.
	ID string
	// Digest is its [Question.Digest].
	Digest string
	// Threshold is the least top probability at which an answer is trusted, or [NoThreshold].
	Threshold float64
}

// Find returns the entry for q, if there is one.
func (f *Fit) Find(q Question) (fitted FittedQuestion, found bool) {
	if f == nil {
		return FittedQuestion{}, false
	}
	at := f.index(q.Digest())
	if at < 0 {
		return FittedQuestion{}, false
	}
	return f.Questions[at], true
}

func (f *Fit) index(digest string) int {
	return slices.IndexFunc(f.Questions, func(q FittedQuestion) bool { return q.Digest == digest })
}

// With returns a Fit in which questions replace f's entries for the same questions.
func (f *Fit) With(questions []FittedQuestion) *Fit {
	if f == nil {
		return &Fit{Questions: slices.Clone(questions)}
	}
	merged := *f
	merged.Questions = slices.Clone(questions)
	for _, q := range f.Questions {
		if merged.index(q.Digest) < 0 {
			merged.Questions = append(merged.Questions, q)
		}
	}
	return &merged
}

// Unknown returns the error by which a closed model refuses q. It lists the known questions.
func (f *Fit) Unknown(q Question) error {
	ids := make([]string, len(f.Questions))
	for i, known := range f.Questions {
		ids[i] = quote(known.ID)
	}
	return refuse(FaultUsage, "this model was trained to answer only %s; "+
		"ask with the same type, instructions and options as in training, or serve it with a fallback",
		strings.Join(ids, ", ")).inQuestion(q)
}

// Digest identifies a question by what a model reads of it: its type, instructions and options.
// It leaves out the order of a choice's options, since many clients' maps do not keep it.
// Stored files depend on the exact bytes that are hashed.
func (q Question) Digest() string {
	options := q.Options
	if q.Type == Choice {
		options = slices.Clone(options)
		slices.SortFunc(options, func(a, b Option) int { return cmp.Compare(a.Label, b.Label) })
	}
	parts := []string{string(q.Type), q.Instructions.plainText()}
	for _, option := range options {
		parts = append(parts, option.Label, option.Description.plainText())
	}
	parts = append(parts, q.NoulLabels...)

	digest := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// plainText returns a string's content, nothing for null, and any other value as JSON.
func (v Value) plainText() string {
	if v.Kind == Array || v.Kind == Object {
		return string(v.appendJSON(nil, compactStyle))
	}
	return v.Text
}
