package calibrate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/tree"
)

// trustNone is the threshold of a question on which none reached the wanted accuracy.
const trustNone = 1

// fittedQuestion is one question's entry in a file.
type fittedQuestion struct {
	// ID is for people. Requests may call the question anything.
	ID          string  `json:"id"`
	SHA256      string  `json:"sha256"`
	Temperature float64 `json:"temperature"`
	// Threshold is the least top probability, after Temperature, that was right as often as Accuracy.
	Threshold *float64 `json:"threshold"`
	Accuracy  float64  `json:"accuracy"`
}

// digestQuestion covers what the model reads. It leaves out the order of a choice's
// options, since many clients' maps do not keep it. Files depend on its spelling.
func digestQuestion(q model.Question) string {
	options := q.Options
	if q.Type == model.Choice {
		options = slices.SortedFunc(slices.Values(options), func(a, b model.Option) int { return cmp.Compare(a.Label, b.Label) })
	}
	parts := []string{string(q.Type), tree.Text(q.Instructions)}
	for _, option := range options {
		parts = append(parts, option.Label, tree.Text(option.Description))
	}
	digest := sha256.New()
	for _, part := range append(parts, q.NoulLabels...) {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func (q fittedQuestion) check() error {
	switch {
	case len(q.SHA256) != 2*sha256.Size:
		return fmt.Errorf("the question %.80q has no sha256", q.ID)
	case q.Temperature < leastTemperature || q.Temperature > mostTemperature:
		return fmt.Errorf("the temperature of the question %.80q is not a number from %v to %v", q.ID, leastTemperature, mostTemperature)
	case q.Threshold == nil || *q.Threshold < 0 || *q.Threshold > 1:
		return fmt.Errorf("the threshold of the question %.80q is not a number from 0 to 1", q.ID)
	}
	return nil
}
