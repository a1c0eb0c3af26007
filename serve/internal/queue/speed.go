package queue

import (
	"math"
	"time"
)

// A queue without a fixed limit holds queueSeconds of work, which is less than
// the 10 s after which Jev's SDKs give up on an attempt.
const (
	queueSeconds          = 8
	leastQueueTokens      = 4 << 10
	mostQueueTokens       = 4 << 20
	unmeasuredQueueTokens = 64 << 10

	// A measurement counts from trustSeconds of passes, and fades over memorySeconds.
	trustSeconds  = 1
	memorySeconds = 10
)

// speed is a device's recent work, with older passes weighing less.
type speed struct{ tokens, seconds float64 }

func (s *speed) observe(tokens int, took time.Duration) {
	kept := math.Exp(-took.Seconds() / memorySeconds)
	s.tokens = s.tokens*kept + float64(tokens)
	s.seconds = s.seconds*kept + took.Seconds()
}

func (s *speed) queueTokens() int {
	if s.seconds < trustSeconds {
		return unmeasuredQueueTokens
	}
	return int(min(max(math.Round(queueSeconds*s.tokens/s.seconds), leastQueueTokens), mostQueueTokens))
}
