// Package display lays out replies and the cache for a terminal.
package display

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
	"gavel/serve"
)

// Reply lays out the answers, and what their JSON adds. Labels come last on their line,
// so that text of any width leaves the columns straight.
func Reply(reply serve.Reply, replyJSON model.Value, info model.Info) string {
	var out strings.Builder
	for _, a := range reply.Answers {
		fmt.Fprintf(&out, "%s: %s\n", plain.Line(a.ID), plain.Line(answerHeadline(a)))
		for _, i := range displayOrder(a) {
			p := a.Probabilities[i]
			fmt.Fprintf(&out, "  %s %5.1f%%  %s\n", probabilityBar(p), 100*p, plain.Line(optionCaption(a, i)))
		}
		for _, note := range notesOn(a, reply, tree.At(replyJSON, "answers", a.ID)) {
			fmt.Fprintf(&out, "  %s\n", plain.Line(note))
		}
		out.WriteString("\n")
	}
	if dropped := reply.Usage.StateTokensDropped; dropped > 0 {
		fmt.Fprintf(&out, "Cut: up to %d of the state's %d tokens were not read.\n", dropped, reply.Usage.StateTokens)
	}
	fmt.Fprintf(&out, "%s read %d tokens in %.1f ms.\n",
		Model(info), reply.Usage.InputTokens, float64(reply.Timing.Total)/float64(time.Millisecond))
	return out.String()
}

// notesOn says who gave an answer, whether to trust it, and what was done to its input.
func notesOn(a model.Answer, reply serve.Reply, said model.Value) (notes []string) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	fallback, failure := reply.AnsweredBy[a.ID], reply.FallbackErrors[a.ID]
	note(fallback != "", "Answered by the fallback, %s.", fallback)
	note(failure != "", "The fallback failed, so this is the first model's answer: %s", failure)

	if reply.MinConfidence != nil {
		least, _ := reply.Threshold(a)
		note(reply.Abstains(a), "Abstained: no probability reaches the min_confidence of %g.", least)
	} else {
		// Only the JSON has the threshold of a server at a URL.
		least, _ := strconv.ParseFloat(tree.At(said, "x_abstention_threshold").Text, 64)
		abstained := tree.At(said, "x_low_confidence").Text == "true"
		note(abstained, "Abstained: no probability reaches the calibrated threshold of %.4g.", least)
	}

	u := reply.Usage
	note(slices.Contains(u.Truncated, a.ID), "Cut: the model did not read all of this question's input.")
	note(slices.Contains(u.Widened, a.ID), "Widened: the question was read whole, beyond its usual token budget.")
	note(slices.Contains(u.Windowed, a.ID), "Windowed: the state was read in overlapping parts.")
	note(slices.Contains(u.Narrowed, a.ID), "Narrowed: the options were compared in rounds.")
	note(a.Orders > 1, "Orders: %d of %d orders of the options gave this answer.", a.OrdersAgreed, a.Orders)
	return notes
}

func answerHeadline(a model.Answer) string {
	switch a.Type {
	case model.Choice:
		return fmt.Sprintf("%s (choice, confidence %.2f)", a.Choice(), a.Confidence())
	case model.Score:
		return fmt.Sprintf("%.2f (score from 0 to %d, confidence %.2f)", a.Score(), len(a.Options)-1, a.Confidence())
	}
	return fmt.Sprintf("%.2f (noul)", a.Noul())
}

// displayOrder puts a choice's likeliest options first. Levels keep their order.
func displayOrder(a model.Answer) []int {
	order := make([]int, len(a.Options))
	for i := range order {
		order[i] = i
	}
	if a.Type == model.Choice {
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(a.Probabilities[j], a.Probabilities[i]) })
	}
	return order
}

// optionCaption adds its description to a level, whose label is only a number.
func optionCaption(a model.Answer, i int) string {
	option := a.Options[i]
	switch {
	case a.Type != model.Score:
		return option.Label
	case option.Description.Kind == model.String:
		return option.Label + " " + option.Description.Text
	}
	return option.Label + " " + option.Description.PythonJSON()
}

func probabilityBar(p float64) string {
	const width = 20
	filled := int(math.Round(p * width))
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}

// Model names a model, with its device and precision if they are known.
func Model(info model.Info) string {
	if info.Device == "" {
		return plain.Line(info.Name)
	}
	return plain.Line(fmt.Sprintf("%s (%s, %s)", info.Name, info.Device, info.Precision))
}
