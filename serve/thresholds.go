package serve

import (
	"fmt"
	"slices"

	"gavel/model"
)

// fittedByID has the entries of those questions that have one. It is nil if fit has none at all.
func fittedByID(fit *model.Fit, questions []model.Question) map[string]model.FittedQuestion {
	if fit == nil || len(fit.Questions) == 0 {
		return nil
	}
	byID := map[string]model.FittedQuestion{}
	for _, q := range questions {
		if fitted, found := fit.Find(q); found {
			byID[q.ID] = fitted
		}
	}
	return byID
}

// checkThresholds refuses a model all of whose answers, or all to one of its questions,
// would go to the fallback for want of a threshold.
func (f *Fallback) checkThresholds(info model.Info) error {
	if f == nil || f.Below > 0 || f.Shadow {
		return nil
	}
	if info.Fit == nil || len(info.Fit.Questions) == 0 {
		return fmt.Errorf("--fallback has no threshold for %s; "+
			"add --fallback-below P, or a --calibration with one for each question", info.Name)
	}
	for _, q := range info.Fit.Questions {
		if q.Threshold == model.NoThreshold {
			return fmt.Errorf("no threshold was found for the question %.80q of %s, so all of its answers "+
				"would be unsure; add --fallback-below P, or fit it again on more examples", q.ID, info.Name)
		}
	}
	return nil
}

// Threshold returns the least top probability at which a is trusted: the request's, or else the
// one that was fitted to the model, which does not apply to the fallback's answers.
func (r Reply) Threshold(a model.Answer) (least float64, applies bool) {
	if r.MinConfidence != nil {
		return r.MinConfidence.For(a), true
	}
	least, applies = r.fittedThreshold(a)
	return least, applies && r.AnsweredBy[a.ID] == ""
}

// Abstains reports whether a's top probability is below its [Reply.Threshold].
func (r Reply) Abstains(a model.Answer) bool {
	least, applies := r.Threshold(a)
	if r.MinConfidence != nil {
		return topProbability(a) < least
	}
	return applies && missesFitted(a, least)
}

// fittedThreshold lets the fallback's threshold take over where fitting found none.
func (r Reply) fittedThreshold(a model.Answer) (least float64, applies bool) {
	fitted, found := r.fitted[a.ID]
	if fitted.Threshold == model.NoThreshold && r.fallbackBelow > 0 {
		return 0, false
	}
	return fitted.Threshold, found
}

// lacksThreshold reports whether the model was fitted to some questions, but has no threshold for a's.
func (r Reply) lacksThreshold(a model.Answer) bool {
	fitted, found := r.fitted[a.ID]
	return r.fitted != nil && (!found || fitted.Threshold == model.NoThreshold)
}

// markUnsure judges the model's answers, before the fallback replaces any.
func (r *Reply) markUnsure() {
	r.unsure = map[string]bool{}
	for _, a := range r.Answers {
		if !unanswered(a) && r.isUnsure(a) {
			r.unsure[a.ID] = true
		}
	}
}

func (r Reply) isUnsure(a model.Answer) bool {
	if least, applies := r.fittedThreshold(a); applies {
		return missesFitted(a, least)
	}
	return r.fallbackBelow == 0 || topProbability(a) < r.fallbackBelow
}

func missesFitted(a model.Answer, least float64) bool {
	return least == model.NoThreshold || topProbability(a) < least
}

func topProbability(a model.Answer) float64 { return slices.Max(a.Probabilities) }

// likeliest returns the index of the likeliest option, the first one in a tie.
func likeliest(a model.Answer) int { return slices.Index(a.Probabilities, topProbability(a)) }
