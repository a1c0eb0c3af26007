package calibrate

import (
	"gavel/internal/stats"
	"gavel/model"
)

// questionFit is what was found for one question.
type questionFit struct {
	question     model.Question
	fit, heldOut []stats.Forecast
	// unfitted says why the temperature stays 1.
	unfitted              error
	temperature, accuracy float64
	trial                 stats.ThresholdTrial
}

func fitQuestion(q model.Question, fit, heldOut []stats.Forecast, accuracy float64) questionFit {
	f := questionFit{question: q, fit: fit, heldOut: heldOut, accuracy: accuracy}
	f.temperature, f.unfitted = stats.FitTemperature(fit)
	if f.unfitted != nil {
		f.temperature = 1
	}
	f.trial = f.tryThreshold(stats.TopProbability)
	return f
}

func (f questionFit) tryThreshold(measure func(stats.Forecast) float64) stats.ThresholdTrial {
	fit := stats.Tempered(f.fit, f.temperature)
	heldOut := stats.Tempered(f.heldOut, f.temperature)
	return stats.TryThreshold(fit, heldOut, measure, f.accuracy)
}

func (f questionFit) entry() fittedQuestion {
	threshold := float64(model.NoThreshold)
	if f.trial.Held {
		threshold = f.trial.Threshold
	}
	return fittedQuestion{f.question.ID, f.question.Digest(), f.temperature, &threshold, f.accuracy}
}
