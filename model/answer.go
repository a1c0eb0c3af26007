package model

import (
	"fmt"
	"math"
	"slices"

	"gavel/internal/stats"
)

// NewAnswer turns a question's logits into its answer. The logits are in the
// order in which the model saw the options, and are divided by temperature.
func NewAnswer(q Question, logits []float32, temperature float64) (Answer, error) {
	if len(logits) == 0 || len(logits) != len(q.Options) {
		return Answer{}, fmt.Errorf("question %s has %d options, but the model gave %d logits",
			quote(q.ID), len(q.Options), len(logits))
	}
	if err := q.checkOrder(); err != nil {
		return Answer{}, err.at("option_order").inQuestion(q)
	}
	if !(temperature > 0) || math.IsInf(temperature, 1) {
		return Answer{}, fmt.Errorf("the temperature of question %s is %v; it must be a finite number above 0",
			quote(q.ID), temperature)
	}
	for _, logit := range logits {
		x := float64(logit)
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return Answer{}, fmt.Errorf("the model computed %v for question %s; "+
				"try the precision fp32, and check the weights if it fails too", x, quote(q.ID))
		}
	}

	probabilities := make([]float64, len(logits))
	top := float64(slices.Max(logits))
	sum := 0.0
	for slot, logit := range logits {
		option := slot
		if q.OptionOrder != nil {
			option = q.OptionOrder[slot]
		}
		probabilities[option] = math.Exp((float64(logit) - top) / temperature)
		sum += probabilities[option]
	}
	for i := range probabilities {
		probabilities[i] /= sum
	}
	return Answer{ID: q.ID, Type: q.Type, Options: q.Options, Probabilities: probabilities}, nil
}

// Tempered returns the answer with the probabilities softmax(log(p) / temperature).
// A temperature of 0 or 1 leaves them as they are.
func (a Answer) Tempered(temperature float64) Answer {
	a.Probabilities = stats.Temper(a.Probabilities, temperature)
	return a
}

// Choice returns the label of the likeliest option, the first one in a tie.
func (a Answer) Choice() string { return a.Options[a.likeliest()].Label }

// Score returns the mean level, from 0 to one less than the number of levels.
func (a Answer) Score() float64 {
	mean := 0.0
	for level, p := range a.Probabilities {
		mean += float64(level) * p
	}
	return min(mean, float64(len(a.Probabilities)-1)) // Rounding can pass the last level.
}

// Noul returns the probability that a noul question's statement holds.
func (a Answer) Noul() float64 { return a.Probabilities[1] }

// Confidence runs from 0, for an even spread, to 1, by Jev's formulas. With n
// options, of which m is the likeliest:
//
//	choice  (p[m] - 1/n) / (1 - 1/n)
//	score   max(0, 1 - Σ p[i]·|i - m| / D), where D is the mean of |i - (n-1)/2|
//
// Jev gives a noul none; here it counts as a choice of two.
func (a Answer) Confidence() float64 {
	n := float64(len(a.Probabilities))
	m := a.likeliest()
	if n == 1 {
		return 1
	}
	if a.Type != Score {
		return max(0, (a.Probabilities[m]-1/n)/(1-1/n))
	}
	var spread, evenSpread float64
	for i, p := range a.Probabilities {
		spread += p * math.Abs(float64(i-m))
		evenSpread += math.Abs(float64(i)-(n-1)/2) / n
	}
	return max(0, 1-spread/evenSpread)
}

func (a Answer) likeliest() int {
	return slices.Index(a.Probabilities, slices.Max(a.Probabilities))
}
