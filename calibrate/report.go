package calibrate

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"gavel/internal/stats"
	"gavel/model"
)

// report says what a temperature does to examples that had no part in its fit.
type report struct {
	bucket                string
	temperature, accuracy float64
	fit, heldOut          []outcome
}

func (r report) String() string {
	var out strings.Builder
	fit, heldOut := tempered(r.fit, r.temperature), tempered(r.heldOut, r.temperature)
	before, after := score(r.heldOut), score(heldOut)
	fmt.Fprintf(&out, "Temperature %.3f for %s, fitted on %d examples.\n", r.temperature, r.bucket, len(fit))
	fmt.Fprintf(&out, "Right on the %d held out: %s. A temperature changes no choice.\n\n", len(heldOut), describeAccuracy(heldOut))

	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "held out\tECE\tBrier\tlog loss")
	fmt.Fprintf(table, "before\t%.4f\t%.4f\t%.4f\n", before.ece, before.brier, before.logLoss)
	fmt.Fprintf(table, "after\t%.4f\t%.4f\t%.4f\n", after.ece, after.brier, after.logLoss)
	if after.logLoss >= before.logLoss {
		fmt.Fprintln(table, "The log loss did not fall: the model is calibrated already, or the fit needs more examples.")
	}

	fmt.Fprintf(table, "\nfor %.6g%% right\tat least\theld out: kept\tright\n", 100*r.accuracy)
	row := func(name string, sureness measure) {
		threshold, found := lowestThreshold(fit, sureness, r.accuracy)
		if !found {
			fmt.Fprintf(table, "%s\tnone\t-\tno threshold keeps %d examples of the fit at that accuracy; lower --accuracy\n", name, leastKept)
			return
		}
		kept := atLeast(heldOut, sureness, threshold)
		if len(kept) < leastKept || float64(countRight(kept))/float64(len(kept)) < r.accuracy {
			fmt.Fprintf(table, "%s\tnone\t%d of %d\t%s: the fitted threshold failed on these; label more, or lower --accuracy\n",
				name, len(kept), len(heldOut), describeAccuracy(kept))
			return
		}
		fmt.Fprintf(table, "%s\t%.4f\t%d of %d\t%s\n", name, threshold, len(kept), len(heldOut), describeAccuracy(kept))
	}
	row("top probability (min_confidence)", topProbability)
	if fit[0].Type != model.Noul { // Jev's reply gives a noul no confidence.
		row("the reply's confidence", model.Answer.Confidence)
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return out.String()
}

func describeAccuracy(outcomes []outcome) string {
	if len(outcomes) == 0 {
		return "-"
	}
	right := countRight(outcomes)
	low, high := stats.Wilson(float64(right)/float64(len(outcomes)), len(outcomes))
	return fmt.Sprintf("%.1f%% (95%% interval %.1f to %.1f)", 100*float64(right)/float64(len(outcomes)), 100*low, 100*high)
}
