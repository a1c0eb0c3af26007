package devicecheck

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/target/cost"
)

// table is the result in Markdown, for a bug report.
func (r *result) table() string {
	h, price := r.Hardware, r.Hardware.price()
	var text strings.Builder
	parts := append([]string{h.CPU, fmt.Sprint(h.Threads, " threads"), machine.Size(h.Memory)}, h.GPUs...)
	fmt.Fprintf(&text, "gavel %s on %s: %s (%s); %s.\n\n",
		r.Version, h.Platform, h.Device, plain.Line(h.Engine), strings.Join(parts, ", "))

	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	row := func(cells ...string) { fmt.Fprintf(columns, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	row("shape", "precision", "short, ms", "route, ms", "multi, ms", "1,000 routes", "published route", "parity")
	row(slices.Repeat([]string{"---"}, 8)...)
	for _, e := range r.Entries {
		times, dollars := map[string]string{}, ""
		for _, l := range e.Latency {
			times[l.Cell] = fmt.Sprintf("%.1f", l.Median)
			if l.Cell == "route" {
				dollars = fmt.Sprintf("$%.4f", price.Machine(l.Mean/1000, 1))
			}
		}
		parity := strings.ReplaceAll(plain.Line(e.outcome()), "|", `\|`)
		row(e.Shape, string(e.Precision), times["short"], times["route"], times["multi"],
			dollars, published[e.Shape], parity)
	}
	_ = columns.Flush() // a Builder takes everything

	fmt.Fprintf(&text, "\nSeeded weights, and the median of %d requests without HTTP. "+
		"The cost is of a machine kept busy, one request at a time, at %s. "+
		"The published times are of the released weights, from aimultiple.com/agentic-rag.\n", r.Repeats, price)
	return text.String()
}

var published = map[string]string{"laya": "200 ms on an M4", "kev-9b": "470 ms on an A100, in fp32"}

// price is the published rent of this kind of machine, or else a dollar an hour.
func (h hardware) price() cost.Price {
	names := h.CPU + " " + strings.Join(h.GPUs, " ")
	for word := range strings.FieldsFuncSeq(names, func(r rune) bool { return strings.ContainsRune(" -,", r) }) {
		if price, err := cost.Preset(word); err == nil && price.IsMachine() {
			return price
		}
	}
	return cost.Price{Hourly: 1, Source: "multiply by your own price"}
}
