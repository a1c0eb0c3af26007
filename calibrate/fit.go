package calibrate

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"gavel/internal/plain"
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

// report says what the fit does to examples that had no part in it. With agreement,
// the labels are another model's answers, so the report calls none of them right.
func (f questionFit) report(agreement bool) string {
	score, wanted, precision := "Right", "right", "precision"
	if agreement {
		score, wanted, precision = "Agreement", "agreement", "agreement"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "== Question %s ==\n\n", plain.Line(f.question.ID))
	if f.unfitted != nil {
		fmt.Fprintf(&out, "The temperature stays 1: %v.\n", f.unfitted)
	} else {
		fmt.Fprintf(&out, "Temperature %.3f, fitted on %d examples.\n", f.temperature, len(f.fit))
	}
	fmt.Fprintf(&out, "%s on the %d held out: %s.\n\n", score, len(f.heldOut), describeRight(f.heldOut))

	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	f.writeScores(table)
	fmt.Fprintf(table, "\nfor %.6g%% %s\tat least\theld out: kept\tcoverage\t%s\n", 100*f.accuracy, wanted, precision)
	f.writeTrial(table, "top probability (min_confidence)", f.trial)
	if f.question.Type != model.Noul { // Jev's reply gives a noul no confidence.
		f.writeTrial(table, "the reply's confidence", f.tryThreshold(f.replyConfidence))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	if !f.trial.Held {
		fmt.Fprintln(&out, "With no threshold, a server marks every answer to this question as unsure. "+
			"One with a fallback needs --fallback-below.")
	}
	return out.String()
}

func (f questionFit) replyConfidence(forecast stats.Forecast) float64 {
	return model.Answer{Type: f.question.Type, Probabilities: forecast.Probabilities}.Confidence()
}

func (f questionFit) writeScores(table io.Writer) {
	row := func(name string, forecasts []stats.Forecast) {
		scores := stats.Calibrate(forecasts)
		fmt.Fprintf(table, "%s\t%.4f\t%.4f\t%.4f\n", name, scores.ECE, scores.Brier, stats.LogLoss(forecasts))
	}
	after := stats.Tempered(f.heldOut, f.temperature)
	fmt.Fprintln(table, "held out\tECE\tBrier\tlog loss")
	row("before", f.heldOut)
	row("after", after)
	if f.unfitted == nil && stats.LogLoss(after) >= stats.LogLoss(f.heldOut) {
		fmt.Fprintln(table, "The log loss did not fall: the model is calibrated already, "+
			"or the fit needs more examples.")
	}
}

func (f questionFit) writeTrial(table io.Writer, name string, t stats.ThresholdTrial) {
	if !t.Found {
		const format = "%s\tnone\t-\t-\tno threshold keeps %d examples of the fit at that accuracy; lower --accuracy\n"
		fmt.Fprintf(table, format, name, stats.MinKept)
		return
	}
	threshold := fmt.Sprintf("%.4f", t.Threshold)
	precision := describeRight(t.Kept)
	if !t.Held {
		threshold = "none"
		precision += ": the fitted threshold failed on these; label more, or lower --accuracy"
	}
	kept, all := len(t.Kept), len(f.heldOut)
	fmt.Fprintf(table, "%s\t%s\t%d of %d\t%s\t%s\n", name, threshold, kept, all, describeShare(kept, all), precision)
}

func describeRight(forecasts []stats.Forecast) string {
	return describeShare(stats.CountRight(forecasts), len(forecasts))
}

func describeShare(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	share := float64(part) / float64(whole)
	low, high := stats.Wilson(share, whole)
	return fmt.Sprintf("%.1f%% (95%% interval %.1f to %.1f)", 100*share, 100*low, 100*high)
}
