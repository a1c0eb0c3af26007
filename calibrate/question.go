package calibrate

import (
	"crypto/sha256"
	"fmt"

	"gavel/internal/stats"
)

// fittedQuestion is one question's entry in a file.
type fittedQuestion struct {
	// ID is for people. Requests may call the question anything, and SHA256 is its [model.Question.Digest].
	ID          string  `json:"id"`
	SHA256      string  `json:"sha256"`
	Temperature float64 `json:"temperature"`
	// Threshold is the least top probability, after Temperature, that was right as often as Accuracy.
	Threshold *float64 `json:"threshold"`
	Accuracy  float64  `json:"accuracy"`
}

func (q fittedQuestion) check() error {
	if len(q.SHA256) != 2*sha256.Size {
		return fmt.Errorf("the question %.80q has no sha256", q.ID)
	}
	if err := checkTemperature(fmt.Sprintf("the question %.80q", q.ID), q.Temperature); err != nil {
		return err
	}
	if q.Threshold == nil || *q.Threshold < 0 || *q.Threshold > 1 {
		return fmt.Errorf("the threshold of the question %.80q is not a number from 0 to 1", q.ID)
	}
	return nil
}

func checkTemperature(owner string, temperature float64) error {
	const low, high = stats.MinTemperature, stats.MaxTemperature
	if temperature < low || temperature > high {
		return fmt.Errorf("the temperature of %s is not a number from %v to %v", owner, low, high)
	}
	return nil
}
