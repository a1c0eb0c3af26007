package serve

import (
	"slices"

	"gavel/model"
)

// thresholder is a model under a calibration that has a threshold for each question.
type thresholder interface {
	Threshold(q model.Question) (least float64, fitted bool)
}

// thresholdsOf has, by id, the calibrated thresholds of those questions that have one.
func (m *servedModel) thresholdsOf(questions []model.Question) map[string]float64 {
	calibrated, is := m.Model.(thresholder)
	thresholds := map[string]float64{}
	for _, q := range questions {
		if fitted, found := m.info.Fit.Find(q); found {
			thresholds[q.ID] = fitted.Threshold
		}
		if !is {
			continue
		}
		if least, fitted := calibrated.Threshold(q); fitted {
			thresholds[q.ID] = least
		}
	}
	return thresholds
}

// missesFitted takes 1 to say that no threshold reached the wanted precision.
func missesFitted(a model.Answer, least float64) bool {
	return least >= 1 || slices.Max(a.Probabilities) < least
}

// Threshold returns the least top probability at which a is trusted: the request's, or else
// the calibration's. That was fitted to the model, so it does not apply to the fallback's answers.
func (r Reply) Threshold(a model.Answer) (least float64, applies bool) {
	if r.MinConfidence != nil {
		return r.MinConfidence.For(a), true
	}
	least, fitted := r.fitted[a.ID]
	return least, fitted && r.AnsweredBy[a.ID] == ""
}

// Abstains reports whether a's top probability is below its [Reply.Threshold].
func (r Reply) Abstains(a model.Answer) bool {
	least, applies := r.Threshold(a)
	if r.MinConfidence != nil {
		return slices.Max(a.Probabilities) < least
	}
	return applies && missesFitted(a, least)
}
