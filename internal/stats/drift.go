package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// Tie is the gap between the two best probabilities up to which either is the answer.
	Tie = 0.02
	// Sure is the top probability under which a question counts as unsure.
	Sure = 0.9
	// RoundedFloor is the smallest probability whose logarithm survives rounding to four decimals.
	RoundedFloor = 0.01
)

// Pair is one question's probabilities from a reference and from a candidate.
// Both have the same length, and neither is all zeros.
type Pair struct{ Reference, Candidate []float64 }

// Drift says how far a candidate's answers are from a reference's.
type Drift struct {
	Questions int `json:"questions"`
	// Unsure counts the questions on which the reference is unsure.
	Unsure int `json:"unsure"`
	// Changed counts those with another most probable option.
	Changed int `json:"changed"`
	// Clear and ClearChanged leave out the reference's ties.
	Clear        int `json:"clear"`
	ClearChanged int `json:"clear_changed"`
	// A question's move is the largest change of one of its probabilities.
	MeanMove    float64 `json:"mean_move"`
	P99Move     float64 `json:"p99_move"`
	LargestMove float64 `json:"largest_move"`
	// LogitRMS is over all options, once each question's mean error is taken out.
	LogitRMS *float64 `json:"logit_rms"`
	// Moves are sorted.
	Moves []float64 `json:"-"`
}

// NewDrift compares at least one pair, with their logits divided by temperature.
// Probabilities under floor, and zeros, are left out of the logit error.
func NewDrift(pairs []Pair, temperature, floor float64) Drift {
	d := Drift{Questions: len(pairs)}
	var errors []float64
	for _, pair := range pairs {
		errors = append(errors, pair.logitErrors(floor)...)
		reference, candidate := temper(pair.Reference, temperature), temper(pair.Candidate, temperature)
		d.Moves = append(d.Moves, floats.Distance(reference, candidate, math.Inf(1)))
		best := floats.MaxIdx(reference)
		top, changed := reference[best], best != floats.MaxIdx(candidate)
		reference[best] = 0
		isClear := top-floats.Max(reference) > Tie
		d.Unsure += one(top < Sure)
		d.Changed += one(changed)
		d.Clear += one(isClear)
		d.ClearChanged += one(isClear && changed)
	}
	slices.Sort(d.Moves)
	d.MeanMove, d.P99Move, d.LargestMove = stat.Mean(d.Moves, nil), quantile(d.Moves, 0.99), slices.Max(d.Moves)
	if len(errors) > 0 {
		d.LogitRMS = new(floats.Norm(errors, 2) / math.Sqrt(float64(len(errors))) / temperature)
	}
	return d
}

// logitErrors centres the differences, because probabilities give logits only up to a constant.
func (p Pair) logitErrors(floor float64) (errors []float64) {
	for i, reference := range p.Reference {
		if least := min(reference, p.Candidate[i]); least > 0 && least >= floor {
			errors = append(errors, math.Log(p.Candidate[i])-math.Log(reference))
		}
	}
	if len(errors) < 2 {
		return nil
	}
	floats.AddConst(-stat.Mean(errors, nil), errors)
	return errors
}

func temper(probabilities []float64, temperature float64) []float64 {
	tempered, top := make([]float64, len(probabilities)), floats.Max(probabilities)
	for i, p := range probabilities {
		tempered[i] = math.Pow(p/top, 1/temperature)
	}
	floats.Scale(1/floats.Sum(tempered), tempered)
	return tempered
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
