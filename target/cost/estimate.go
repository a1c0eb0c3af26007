package cost

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"gavel/internal/plain"
)

// Estimate prices figures that were measured elsewhere. Zero is unknown.
type Estimate struct {
	Price Price
	// MeanSeconds is the server time of an attempt. Throughput, in replies a
	// second, may stand in its place.
	MeanSeconds, Throughput float64
	Utilizations            Utilizations
	// InputTokens and OutputTokens are totals over Attempts, which defaults to 1.
	InputTokens, OutputTokens, Attempts float64
	// Accuracy adds the cost of 1,000 right answers.
	Accuracy float64
	// Monthly adds the bill for so many requests.
	Monthly Monthly
}

func (e Estimate) check() error {
	timed := e.MeanSeconds > 0 || e.Throughput > 0
	counted := e.InputTokens > 0 || e.OutputTokens > 0
	switch {
	case !e.Price.IsMachine() && (timed || !e.Price.IsAPI()):
		return errors.New("there is no price; give --hourly PRICE with --mean-seconds S, or a --preset")
	case e.Price.IsMachine() && !timed:
		return errors.New("a machine's cost needs its speed; add --mean-seconds or --throughput")
	case e.MeanSeconds > 0 && e.Throughput > 0:
		return errors.New("--mean-seconds and --throughput both give the speed; keep one")
	case e.Price.Input > 0 && e.InputTokens == 0, e.Price.Output > 0 && e.OutputTokens == 0:
		return errors.New("a price for tokens needs their number; add --input-tokens or --output-tokens")
	case counted && !e.Price.IsAPI():
		return errors.New("tokens need a price; add --input-price or --preset jev")
	}
	return e.Price.Check()
}

// Write prints the estimate as a table, or says which figure is missing.
func (e Estimate) Write(w io.Writer) error {
	if err := e.check(); err != nil {
		return err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Price: %s\n\n", e.Price)
	table := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	row := func(name, perAttempts, perRight, machines, bill string) {
		if e.Accuracy > 0 {
			perAttempts += "\t" + perRight
		}
		if e.Monthly > 0 {
			perAttempts += "\t" + machines + "\t" + bill
		}
		fmt.Fprintf(table, "%s\t%s\n", name, perAttempts)
	}
	priced := func(name string, dollars float64, bill Bill) {
		perRight := dollars / cmp.Or(e.Accuracy, 1)
		row(name, plain.Dollars(dollars), plain.Dollars(perRight), bill.MachineCount(), bill.Amount())
	}
	requests := float64(e.Monthly)
	row("", "per 1,000 attempts", "per 1,000 right answers", "machines", "a month of "+plain.Number(requests, 0))

	seconds := e.MeanSeconds
	if e.Throughput > 0 {
		seconds = 1 / e.Throughput
	}
	api := e.Price.Tokens(e.InputTokens, e.OutputTokens) * 1000 / cmp.Or(e.Attempts, 1)
	if e.Price.IsMachine() {
		for _, utilization := range e.Utilizations {
			name := "machine at " + plain.Percent(utilization) + " utilization"
			priced(name, e.Price.Machine(seconds, utilization), e.Price.MonthlyRent(requests, seconds, utilization))
		}
	}
	if e.Price.IsAPI() {
		priced("API", api, Bill{Dollars: api * requests / 1000})
	}
	table.Flush()

	if e.Price.IsMachine() && e.Price.IsAPI() {
		fmt.Fprintf(&out, "\nThe machine is cheaper than the API %s.\n", e.Price.BreakEven(seconds, api))
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n", &out, LeftOut)
	return err
}
