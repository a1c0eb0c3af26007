package endpoint

import (
	"net/http"
	"slices"
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	Valid        Outcome = "valid"
	ServiceError Outcome = "service_error"
	RateLimited  Outcome = "rate_limited"
	BadFormat    Outcome = "bad_format"
)

// Reply is what came back. Nil means that the server did not say. Its JSON is
// part of bench's result file.
type Reply struct {
	Outcome Outcome `json:"outcome"`
	Status  int     `json:"status,omitempty"`
	Error   string  `json:"error,omitempty"`
	Model   string  `json:"model,omitempty"`
	// Answers has one label for each question.
	Answers []string `json:"answers,omitempty"`
	// Probabilities follow the first question's options, and Later has those of
	// the other questions.
	Probabilities []float64   `json:"probabilities,omitempty"`
	Later         [][]float64 `json:"later_probabilities,omitempty"`
	// Rechecked is only in stored results: the Rows that a server with a guard ran again.
	Rows      *float64 `json:"rows,omitempty"`
	Rechecked *float64 `json:"rechecked,omitempty"`
	// ServerMS is tokenising plus inference, and Clock where it was read.
	ServerMS     *float64 `json:"server_ms,omitempty"`
	Clock        string   `json:"clock,omitempty"`
	InputTokens  *float64 `json:"input_tokens,omitempty"`
	OutputTokens *float64 `json:"output_tokens,omitempty"`
	// InferenceMS is the part of ServerMS that gavel spent on its device.
	InferenceMS *float64 `json:"inference_ms,omitempty"`
	// Charge is in dollars.
	Charge *float64 `json:"charge,omitempty"`
	Cut    *bool    `json:"cut,omitempty"`
	Cached bool     `json:"cached,omitempty"`
	// Notes has one for each question, or is nil if the server noted nothing. See [Reply.Note].
	Notes []Note `json:"notes,omitempty"`
	// SentOn counts the questions that the server sent to its fallback, whether or not that answered.
	SentOn int `json:"sent_on,omitempty"`
}

// ClockWithoutTokenising is the Clock of a server that times its model alone.
const ClockWithoutTokenising = "latency_ms"

// Transient reports whether a failure says nothing of the question: an outage, a
// rate limit or an empty account.
func (r Reply) Transient() bool {
	// 0 is no reply at all, and a 200 is a gateway's report of its provider's failure.
	outages := []int{0, http.StatusOK, http.StatusPaymentRequired, http.StatusRequestTimeout}
	isOutage := r.Status >= http.StatusInternalServerError || slices.Contains(outages, r.Status)
	return r.Outcome == RateLimited || r.Outcome == ServiceError && isOutage
}

// Distributions returns each question's probabilities, which are nil if the reply had none.
func (r Reply) Distributions() [][]float64 { return append([][]float64{r.Probabilities}, r.Later...) }
