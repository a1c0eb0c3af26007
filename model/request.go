package model

import "fmt"

// Request asks questions about one state. [ParseRequest] reads one from JSON.
type Request struct {
	// Model is the name that the client asked for. It may be empty.
	Model     string
	State     Value
	Questions []Question

	// Overflow says what happens to input beyond the model's budgets. Empty
	// means OverflowFit.
	Overflow Overflow
	// MaxLen and HeadMaxLen, when above 0, replace a checkpoint's token
	// budgets for a whole row and for its instructions and options.
	MaxLen, HeadMaxLen int
	// Orders, from 2 to 16, averages each choice over that many orders of its
	// options, or over all if there are fewer. 0 and 1 read it once.
	Orders int
	// Temperature, when above 0, divides the finished log-probabilities: above 1 it
	// flattens them, and below 1 it sharpens them.
	Temperature float64
	// MaxTokens, when above 0, is the most tokens that the request's rows may
	// total, counted as [Usage.InputTokens] is. Past it the model refuses with a
	// [*TooLongError] before it computes anything. JSON cannot set it.
	MaxTokens int
	// NoCache keeps the request from reading or filling the state cache.
	NoCache bool
	// HideIDs has a model that is [Info.Joint] read q1, q2 … in place of the questions' ids,
	// which Jev's contract says change no answer. JSON cannot set it.
	HideIDs bool
	// MinConfidence, when set, asks whether each answer's top probability
	// reaches a threshold. It changes no probability, so models ignore it.
	MinConfidence Thresholds
}

// Type is the kind of a question.
type Type string

// The kinds of question.
const (
	// Choice picks one of several labelled options.
	Choice Type = "choice"
	// Score rates the state on ordered levels.
	Score Type = "score"
	// Noul gives the probability that a statement holds.
	Noul Type = "noul"
)

func (t Type) known() bool { return t == Choice || t == Score || t == Noul }

// Question is one typed question. Unless the model is [Info.Joint], questions are
// independent of each other, and their ids never reach it.
type Question struct {
	// ID names the answer.
	ID   string
	Type Type
	// Instructions that are null are read as empty text.
	Instructions Value
	// Options are a choice's labels in request order, a score's levels lowest
	// first (labelled "0", "1", ...), or a noul's "false" and then "true".
	Options []Option

	// NoulLabels, when set, are the two words that the model reads in place of
	// "false" and "true".
	NoulLabels []string
	// NoulNulls marks the options that JSON described as null. That asks for no description,
	// where a model may have its own for an absent key, so theirs is empty text.
	NoulNulls [2]bool
	// OptionOrder, when set, is a permutation: the model sees option
	// OptionOrder[s] in slot s. Probabilities keep the order of Options.
	OptionOrder []int
}

// Option is one possible answer.
type Option struct {
	Label string
	// Description is null when the option has none.
	Description Value
}

// Overflow is a policy for input beyond a model's budgets. Input within them
// gets the same answer under all of them.
type Overflow string

// The overflow policies.
const (
	// OverflowFit reads the state whole, in a longer row if need be, or refuses.
	OverflowFit Overflow = "fit"
	// OverflowWindows reads a long state in overlapping parts, and answers from the
	// surest. It finds a passage, but cannot judge the whole, and overstates confidence.
	OverflowWindows Overflow = "windows"
	// OverflowTruncate cuts as upstream does, and Usage says so.
	OverflowTruncate Overflow = "truncate"
	// OverflowError refuses.
	OverflowError Overflow = "error"
)

// Validate returns an error unless o is one of the policies or empty.
func (o Overflow) Validate() error {
	switch o {
	case "", OverflowFit, OverflowWindows, OverflowTruncate, OverflowError:
		return nil
	}
	return fmt.Errorf("%s is not an overflow policy; use fit, windows, truncate or error", quote(string(o)))
}
