package model

import "context"

// Model is a loaded checkpoint of some family. It is safe for concurrent use.
//
// Deciding is split from computing so that a server can put a queue between
// the two. Programs that need no queue call [Decide].
type Model interface {
	// Info describes what was loaded and where it runs.
	Info() Info

	// Answer turns the request into token rows, has run compute them, and turns
	// the logits into answers.
	Answer(ctx context.Context, request *Request, run Runner) (*Result, error)

	// Run computes rows on the device and returns when the device has finished.
	// The rows may come from different requests.
	Run(ctx context.Context, rows []Row) ([]Output, error)

	// Close frees the weights. No call may be in progress.
	Close() error
}

// Decide answers a request on the calling goroutine.
func Decide(ctx context.Context, m Model, request *Request) (*Result, error) {
	return m.Answer(ctx, request, m.Run)
}

// Runner computes one Output for each Row, in order.
type Runner func(ctx context.Context, rows []Row) ([]Output, error)

// Row is one question as a model reads it, or all of them for a model that is [Info.Joint].
type Row struct {
	// Prefix comes before Tokens, and is computed once for the rows that share it.
	Prefix []int32
	// PrefixCached says that the state cache held the prefix when the row was
	// built, so that a queue need not plan time for it.
	PrefixCached bool
	Tokens       []int32
	// Markers has, for each option, the index in Tokens at which it is scored.
	Markers []int
	// OptionsEnd is the index in Tokens after the last option, for a model that reads
	// its options side by side. It may lie beyond a row that was cut.
	OptionsEnd int
	Type       Type
	// Questions, in place of Type, divides the markers of a row that holds several.
	Questions []RowQuestion
	// Temperature is what the logits will be divided by, which tells the precision
	// probe how much an error matters. 0 means 1.
	Temperature float64
	// NoCache keeps the row from reading or filling any cache.
	NoCache bool
}

// RowQuestion is where one of several questions lies in a row's Tokens.
type RowQuestion struct {
	Type         Type
	Instructions Span
	// Options has a span for each of the question's markers.
	Options []Span
}

// Span is the tokens from Start up to, and not including, End.
type Span struct{ Start, End int }

// Output is what the device computed for a Row.
type Output struct {
	// Logits has one value for each marker, before temperature.
	Logits []float32
	// PrefixCached says that the prefix came from the state cache.
	PrefixCached bool
}

// Info describes a loaded model.
type Info struct {
	// Name is what requests call the model.
	Name string
	// Family is the kind of model, by its folder's name under this package.
	Family string
	// Source is the Hub id or the folder, and Revision the Hub commit, if any.
	Source, Revision string
	// Device and Precision are the ones in use, never "auto".
	Device, Precision string
	// Fingerprint is a SHA-256 of the checkpoint's files and of any calibration, or empty if unknown.
	Fingerprint string
	// Fit is nil unless the model was trained on or calibrated for particular questions.
	Fit *Fit
	// Joint says that the model reads a request's questions together, with their ids. An
	// answer then depends on the other questions and on their order, so whoever wants the
	// same answers must pass the request on whole.
	Joint bool
}
