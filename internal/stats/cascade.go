package stats

import "sort"

// thresholdSteps gives a threshold four decimals, so that what is printed is what was tried.
const thresholdSteps = 10_000

// OwnThresholds stands for a threshold where the first target of a cascade has one for each question.
const OwnThresholds = -1

// Relay is one question as both targets of a cascade answered it.
type Relay struct {
	// Confidence is the first target's. Unsure says that it is under that target's own threshold.
	Confidence float64
	Unsure     bool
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

// Cascade counts how requests fare when the questions under a threshold are sent on.
type Cascade struct {
	Threshold       float64
	Right, Labelled int
	// Sent has the questions that are sent on, and the requests with such a question.
	All, Sent Volume
}

// Volume is an amount of work.
type Volume struct{ Questions, Requests, Weight float64 }

// NewCascade counts the requests.
func NewCascade(threshold float64, requests ...Request) Cascade {
	c := Cascade{Threshold: threshold}
	for _, r := range requests {
		c.Add(r)
	}
	return c
}

// Add counts one more request.
func (c *Cascade) Add(r Request) {
	sent := 0
	for _, relay := range r.Relays {
		isSent := relay.Confidence < c.Threshold
		if c.Threshold == OwnThresholds {
			isSent = relay.Unsure
		}
		sent += one(isSent)
		c.Right += one(isSent && relay.RightIfSent || !isSent && relay.Right)
		c.Labelled += one(relay.Labelled)
	}
	c.All.add(len(r.Relays), r.Weight)
	c.Sent.add(sent, r.Weight)
}

func (v *Volume) add(questions int, weight float64) {
	if questions > 0 {
		*v = Volume{v.Questions + float64(questions), v.Requests + 1, v.Weight + weight}
	}
}

// Shares returns the share of each that is sent on. Without weights, all requests weigh the same.
func (c Cascade) Shares() Volume {
	requests := c.Sent.Requests / c.All.Requests
	shares := Volume{c.Sent.Questions / c.All.Questions, requests, requests}
	if c.All.Weight > 0 {
		shares.Weight = c.Sent.Weight / c.All.Weight
	}
	return shares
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
