package queue

import (
	"math"
	"time"
)

const (
	// unmeasuredSpeed is assumed until a model's first pass, in seconds a token.
	unmeasuredSpeed = 1e-4
	// speedMemory is the device time over which a measurement loses most of its weight.
	speedMemory = 5 * time.Second
	// attentionLength is about where a token's attention costs as much as the rest of it.
	attentionLength = 8192
)

// speed predicts one model's device time, from a moving average of its passes.
type speed struct{ seconds, tokens float64 }

// weigh gives the tokens of short rows that cost as much as tokens in sequences of a length.
func weigh(tokens, length int) float64 {
	return float64(tokens) * (1 + float64(length)/attentionLength)
}

func (s *speed) secondsPerToken() float64 {
	if s.tokens == 0 {
		return unmeasuredSpeed
	}
	return s.seconds / s.tokens
}

func (s *speed) predict(tokens, length int) time.Duration {
	seconds := weigh(tokens, length) * s.secondsPerToken()
	return time.Duration(min(seconds, 1e6) * float64(time.Second)) // Sums of them must not overflow.
}

func (s *speed) tokensIn(d time.Duration) int { return int(d.Seconds() / s.secondsPerToken()) }

// observe counts a pass as a time slice at most, so that one very long row, which
// is unlike the rest, does not replace all that is known.
func (s *speed) observe(tokens, length int, took time.Duration) {
	if tokens == 0 || took <= 0 {
		return
	}
	counted := min(took, timeSlice).Seconds()
	kept := math.Exp(-counted / speedMemory.Seconds())
	s.seconds = s.seconds*kept + counted
	s.tokens = s.tokens*kept + weigh(tokens, length)*counted/took.Seconds()
}
