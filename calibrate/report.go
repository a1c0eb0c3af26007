package calibrate

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/model"
)

// String says what the fit does to examples that had no part in it.
func (f questionFit) String() string {
	var out strings.Builder
	fit, heldOut := tempered(f.fit, f.temperature), tempered(f.heldOut, f.temperature)
	before, after := score(f.heldOut), score(heldOut)
	fmt.Fprintf(&out, "== Question %s ==\n\n", plain.Line(f.question.ID))
	if f.unfitted != nil {
		fmt.Fprintf(&out, "The temperature stays 1: %v.\n", f.unfitted)
	} else {
		fmt.Fprintf(&out, "Temperature %.3f for %s, fitted on %d examples.\n", f.temperature, model.Bucket(f.question.Type, len(f.question.Options)), len(fit))
	}
	fmt.Fprintf(&out, "Right on the %d held out: %s. A temperature changes no choice.\n\n", len(heldOut), describeShare(countRight(heldOut), len(heldOut)))

	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "held out\tECE\tBrier\tlog loss")
	fmt.Fprintf(table, "before\t%.4f\t%.4f\t%.4f\n", before.ece, before.brier, before.logLoss)
	fmt.Fprintf(table, "after\t%.4f\t%.4f\t%.4f\n", after.ece, after.brier, after.logLoss)
	if f.unfitted == nil && after.logLoss >= before.logLoss {
		fmt.Fprintln(table, "The log loss did not fall: the model is calibrated already, or the fit needs more examples.")
	}

	fmt.Fprintf(table, "\nfor %.6g%% right\tat least\theld out: kept\tcoverage\tprecision\n", 100*f.accuracy)
	row := func(name string, t trial) {
		if !t.found {
			fmt.Fprintf(table, "%s\tnone\t-\t-\tno threshold keeps %d examples of the fit at that accuracy; lower --accuracy\n", name, leastKept)
			return
		}
		threshold, verdict := fmt.Sprintf("%.4f", t.threshold), ""
		if !t.held {
			threshold, verdict = "none", ": the fitted threshold failed on these; label more, or lower --accuracy"
		}
		fmt.Fprintf(table, "%s\t%s\t%d of %d\t%s\t%s%s\n", name, threshold, len(t.kept), len(heldOut),
			describeShare(len(t.kept), len(heldOut)), describeShare(countRight(t.kept), len(t.kept)), verdict)
	}
	row("top probability (min_confidence)", f.trial)
	if f.question.Type != model.Noul { // Jev's reply gives a noul no confidence.
		row("the reply's confidence", tryThreshold(fit, heldOut, model.Answer.Confidence, f.accuracy))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	if !f.trial.held {
		fmt.Fprintln(&out, "With no threshold, a server marks every answer to this question as unsure, and sends it to any fallback.")
	}
	return out.String()
}

func describeShare(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	share := float64(part) / float64(whole)
	low, high := stats.Wilson(share, whole)
	return fmt.Sprintf("%.1f%% (95%% interval %.1f to %.1f)", 100*share, 100*low, 100*high)
}
