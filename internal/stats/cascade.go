package stats

import "sort"

// thresholdSteps gives a threshold four decimals, so that what is printed is what was tried.
const thresholdSteps = 10_000

// Relay is one question as both targets of a cascade answered it.
type Relay struct {
	// Confidence is the first target's. Under the threshold, the question is sent on.
	Confidence float64
	// Right says whether the first target is, and RightIfSent whether the answer is
	// once it has been sent on. Both are false without a label.
	Labelled, Right, RightIfSent bool
}

// Request is the questions on one state.
type Request struct {
	Relays []Relay
	// Weight is in proportion to what the request costs at the second target.
	Weight float64
}

// At counts the right answers, and the questions that are sent on.
func (r Request) At(threshold float64) (right, sent int) {
	for _, relay := range r.Relays {
		if relay.Confidence < threshold {
			right, sent = right+one(relay.RightIfSent), sent+1
		} else {
			right += one(relay.Right)
		}
	}
	return right, sent
}

// Cascade is how some requests fare at one threshold.
type Cascade struct {
	Right, Labelled int
	// Questions is the share of them that is sent on. Requests is the share that has
	// such a question, and Weight is their share of the weights.
	Questions, Requests, Weight float64
}

// NewCascade needs at least one request.
func NewCascade(requests []Request, threshold float64) (c Cascade) {
	var questions, weights float64
	for _, r := range requests {
		right, sent := r.At(threshold)
		c.Right += right
		for _, relay := range r.Relays {
			c.Labelled += one(relay.Labelled)
		}
		questions, weights = questions+float64(len(r.Relays)), weights+r.Weight
		if sent > 0 {
			c.Questions, c.Requests, c.Weight = c.Questions+float64(sent), c.Requests+1, c.Weight+r.Weight
		}
	}
	c.Questions, c.Requests = c.Questions/questions, c.Requests/float64(len(requests))
	if weights > 0 {
		c.Weight /= weights
	} else {
		c.Weight = c.Requests
	}
	return c
}

// CheapestThreshold returns the lowest at which the wanted number of answers are right.
func CheapestThreshold(requests []Request, wanted int) (threshold float64, found bool) {
	at := func(step int) float64 { return float64(step) / thresholdSteps }
	right, gains := 0, map[int]int{}
	for _, r := range requests {
		for _, relay := range r.Relays {
			right += one(relay.Right)
			sentFrom := sort.Search(thresholdSteps+1, func(step int) bool { return relay.Confidence < at(step) })
			gains[sentFrom] += one(relay.RightIfSent) - one(relay.Right)
		}
	}
	for step := range thresholdSteps + 1 {
		right += gains[step]
		if right >= wanted {
			return at(step), true
		}
	}
	return 0, false
}
