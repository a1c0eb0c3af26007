package label

import (
	"math"
	"slices"
	"strconv"
	"time"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
	"gavel/target/endpoint"
)

// entry is what is kept of a row's reply. Its parts are stored as they are declared.
type entry struct {
	usage
	answers []answer
}

// usage has NaN for what the target did not say, as an answer does.
type usage struct {
	InputTokens, OutputTokens, Charge float64
	// Elapsed is the time since the entry before, so the sum is the time of all runs.
	Elapsed time.Duration
	Marks   mark
}

// mark is something that the target said of a row, and that the columns do not show.
type mark uint8

const (
	wasCut mark = 1 << iota
	fellBack
	fallbackFailed
)

type answer struct {
	Option                 uint16
	Probability, Threshold float64
}

func orNaN(figure *float64) float64 {
	if figure == nil {
		return math.NaN()
	}
	return *figure
}

func newEntry(x endpoint.Exchange, questions []dataset.Question) entry {
	e := entry{usage: usage{InputTokens: orNaN(x.InputTokens), OutputTokens: orNaN(x.OutputTokens), Charge: orNaN(x.Charge)}}
	if x.Cut != nil && *x.Cut {
		e.Marks = wasCut
	}
	distributions := x.Distributions()
	for i, q := range questions {
		option := slices.Index(q.Labels, x.Answers[i])
		a := answer{Option: uint16(option), Probability: math.NaN(), Threshold: math.NaN()}
		if i < len(distributions) && distributions[i] != nil {
			// It is rounded here, so that a filter on the column finds the rows that the summary counts.
			a.Probability = math.Round(distributions[i][option]*1e6) / 1e6
		}
		said := tree.At(x.Body, "answers", q.ID)
		if threshold, err := strconv.ParseFloat(tree.At(said, "x_abstention_threshold").Text, 64); err == nil {
			a.Threshold = threshold
		}
		if tree.At(said, "x_answered_by").Kind != model.Null {
			e.Marks |= fellBack
		}
		if tree.At(said, "x_fallback_error").Kind != model.Null {
			e.Marks |= fallbackFailed
		}
		e.answers = append(e.answers, a)
	}
	return e
}

func (a answer) cell() model.Value {
	if math.IsNaN(a.Probability) {
		return model.Value{}
	}
	return model.Value{Kind: model.Number, Text: strconv.FormatFloat(a.Probability, 'f', -1, 64)}
}
