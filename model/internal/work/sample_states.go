package work

import "encoding/json"

// SampleStates returns the texts on which int8 is calibrated, for a model that reads no question.
func SampleStates() (states []string, err error) {
	var samples []sample
	err = json.Unmarshal(samplesJSON, &samples)
	for _, s := range samples {
		states = append(states, s.State)
	}
	return states, err
}
