package bulk

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"gavel/dataset"
	"gavel/target/endpoint"
)

// Result is what the journal keeps of a reply. Nil means that the target did not say.
type Result struct {
	// Answers follow the request's questions.
	Answers []Answer `json:"answers"`
	// Model is the name in the reply, and Fingerprint a digest of a gavel server's.
	Model        string   `json:"model,omitzero"`
	Fingerprint  string   `json:"fingerprint,omitzero"`
	InputTokens  *float64 `json:"input_tokens,omitzero"`
	OutputTokens *float64 `json:"output_tokens,omitzero"`
	Charge       *float64 `json:"charge,omitzero"`
	// Seconds is the time since the result before, so the sum is the time of all runs.
	Seconds float64 `json:"seconds"`
	// Cut says that the target read only a part of the input.
	Cut bool `json:"cut,omitzero"`
}

// Answer is the answer to one question.
type Answer struct {
	// Option indexes the question's labels.
	Option int `json:"option"`
	// Probability is that option's, to six decimals. A chat model gives none.
	Probability *float64 `json:"probability,omitzero"`
	// Probabilities sum to 1. They are kept under [Config.Probabilities].
	Probabilities []float64 `json:"probabilities,omitzero"`
	// Threshold is the server's for this question, or 0, and Unsure its verdict.
	Threshold float64 `json:"threshold,omitzero"`
	Unsure    bool    `json:"unsure,omitzero"`
	// AnsweredBy names the server's fallback, if that gave the answer.
	AnsweredBy     string `json:"answered_by,omitzero"`
	FallbackFailed bool   `json:"fallback_failed,omitzero"`
}

func newResult(x endpoint.Exchange, questions []dataset.Question) *Result {
	result := &Result{Model: x.Model, InputTokens: x.InputTokens, OutputTokens: x.OutputTokens, Charge: x.Charge}
	result.Cut = x.Cut != nil && *x.Cut
	if x.Fingerprint != "" {
		result.Fingerprint = digest(x.Fingerprint)[:16]
	}
	distributions := x.Distributions()
	for i, q := range questions {
		note := x.Note(i)
		answer := Answer{
			Option:         slices.Index(q.Labels, x.Answers[i]),
			Threshold:      note.Threshold,
			Unsure:         note.Unsure,
			AnsweredBy:     note.AnsweredBy,
			FallbackFailed: note.FallbackError != "",
		}
		if i < len(distributions) && distributions[i] != nil {
			answer.Probability = new(math.Round(distributions[i][answer.Option]*1e6) / 1e6)
			answer.Probabilities = normalised(distributions[i])
		}
		result.Answers = append(result.Answers, answer)
	}
	return result
}

// normalised mends the sum of probabilities that a server rounded. It is nil if all became 0.
func normalised(probabilities []float64) []float64 {
	sum := floats.Sum(probabilities)
	if sum == 0 {
		return nil
	}
	return floats.ScaleTo(make([]float64, len(probabilities)), 1/sum, probabilities)
}

// FellBack reports whether the server's fallback gave any of the answers.
func (r *Result) FellBack() bool {
	return slices.ContainsFunc(r.Answers, func(a Answer) bool { return a.AnsweredBy != "" })
}

// FallbackFailed reports whether the server's fallback failed to give one.
func (r *Result) FallbackFailed() bool {
	return slices.ContainsFunc(r.Answers, func(a Answer) bool { return a.FallbackFailed })
}
