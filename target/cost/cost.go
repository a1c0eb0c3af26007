// Package cost prices decisions on a rented machine and on an API. Results are
// in US dollars.
package cost

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"gavel/internal/plain"
)

// LeftOut says what no estimate of this package includes.
const LeftOut = "Estimates leave out set-up and model loading, storage, traffic, tax, spare capacity, " +
	"upkeep, retries and the price of a wrong answer."

// Price is what a machine costs, what an API charges, or both. Zero is unknown.
type Price struct {
	// Hourly is a machine's rent in Currency, and MinHours its shortest rental.
	Hourly   float64 `json:"hourly,omitempty"`
	MinHours float64 `json:"min_hours,omitempty"`
	// PaidFor says that the machine costs nothing more: an Hourly of 0 that is known.
	PaidFor bool `json:"paid_for,omitempty"`
	// FX is dollars for one unit of Currency. With neither, Hourly is in dollars.
	FX       float64 `json:"fx,omitempty"`
	Currency string  `json:"currency,omitempty"`

	// Input and Output are an API's dollars for a million tokens.
	Input  float64 `json:"input_per_million,omitempty"`
	Output float64 `json:"output_per_million,omitempty"`

	// Source says where and when a preset's figures were found.
	Source string `json:"source,omitempty"`
}

var presets = map[string]Price{
	"a100": {Hourly: 0.9508, Source: "A100 SXM 80 GB at Vast.ai"},
	"m4":   {Hourly: 0.22, MinHours: 24, FX: 1.1463, Currency: "EUR", Source: "Scaleway M4-S"},
	"jev":  {Input: 0.042, Source: "hosted Jev"},
}

// Preset returns the published price called a100, m4 or jev.
func Preset(name string) (Price, error) {
	price, ok := presets[strings.ToLower(name)]
	if !ok {
		return Price{}, fmt.Errorf("there is no price preset %q; use a100, m4 or jev", name)
	}
	price.Source += ", September 2026, from aimultiple.com/agentic-rag"
	return price, nil
}

// Check refuses a price that would give a meaningless cost.
func (p Price) Check() error {
	for _, figure := range []float64{p.Hourly, p.MinHours, p.FX, p.Input, p.Output} {
		if !(figure >= 0) || math.IsInf(figure, 0) {
			return fmt.Errorf("a price holds %v; give finite figures that are not negative", figure)
		}
	}
	dollars := strings.EqualFold(p.Currency, "USD")
	switch {
	case p.Hourly == 0 && (p.MinHours > 0 || p.FX > 0 || p.Currency != ""):
		return errors.New("fx, currency and min-hours describe a machine's rent; add its hourly price, above 0")
	case p.Currency != "" && !dollars && p.FX == 0:
		return fmt.Errorf("a price in %q needs a rate; add fx, the dollars for one unit of it", p.Currency)
	case dollars && cmp.Or(p.FX, 1) != 1:
		return errors.New("a price in USD needs no rate; drop fx or name the other currency")
	}
	return nil
}

// IsMachine reports whether there is an hourly price.
func (p Price) IsMachine() bool { return p.Hourly > 0 || p.PaidFor }

// IsAPI reports whether there is a price for tokens.
func (p Price) IsAPI() bool { return p.Input > 0 || p.Output > 0 }

func (p Price) dollarsPerHour() float64 { return p.Hourly * cmp.Or(p.FX, 1) }

// Machine returns the cost of 1,000 attempts that each take seconds of a
// machine which works for the share utilization of its rented time.
func (p Price) Machine(seconds, utilization float64) float64 {
	return p.dollarsPerHour() * seconds * 1000 / (3600 * utilization)
}

// Tokens returns what an API charges for so many tokens.
func (p Price) Tokens(input, output float64) float64 {
	return (input*p.Input + output*p.Output) / 1e6
}

// String gives the price in words, with its minimum rental and its source.
func (p Price) String() string {
	var parts []string
	if p.PaidFor {
		parts = append(parts, "a machine that is already paid for")
	}
	if p.Hourly > 0 {
		rent := p.money(exact(p.Hourly)) + " an hour"
		if p.FX > 0 {
			rent += " at $" + exact(p.FX) + " each"
		}
		parts = append(parts, rent)
	}
	if p.MinHours > 0 {
		minimum := "minimum " + exact(p.MinHours) + " hours: " + p.money(plain.Number(p.Hourly*p.MinHours, 2))
		if p.FX > 0 {
			minimum += ", about $" + plain.Number(p.dollarsPerHour()*p.MinHours, 2)
		}
		parts = append(parts, minimum)
	}
	if p.IsAPI() {
		const rates = "$%s a million input tokens and $%s a million output tokens"
		parts = append(parts, fmt.Sprintf(rates, exact(p.Input), exact(p.Output)))
	}
	text := strings.Join(parts, "; ")
	if p.Source != "" {
		text += " (" + p.Source + ")"
	}
	return plain.Line(text)
}

func (p Price) money(amount string) string {
	code := strings.ToUpper(p.Currency)
	switch {
	case code == "EUR":
		return "€" + amount
	case code == "USD" || p.FX == 0:
		return "$" + amount
	default:
		return amount + " " + cmp.Or(p.Currency, "currency units")
	}
}

func exact(figure float64) string { return strconv.FormatFloat(figure, 'f', -1, 64) }

// BreakEven is the volume from which a machine costs less than an API.
type BreakEven struct {
	// PerHour is the decisions an hour at which the two cost the same.
	PerHour float64 `json:"decisions_per_hour"`
	// Utilization is how busy that keeps the machine. Above 1, it never wins.
	Utilization float64 `json:"utilization"`
	// PerRental is the decisions that pay for the minimum rental, if any.
	PerRental float64 `json:"decisions_per_minimum_rental,omitempty"`
}

// BreakEven compares this machine, at seconds an attempt, with an API that
// charges apiPerThousand dollars, above 0, for 1,000 attempts.
func (p Price) BreakEven(seconds, apiPerThousand float64) BreakEven {
	perHour := p.dollarsPerHour() * 1000 / apiPerThousand
	return BreakEven{perHour, perHour * seconds / 3600, perHour * p.MinHours}
}

// String completes the sentence "The machine is cheaper ...".
func (b BreakEven) String() string {
	volume := func(decisions float64) string { return plain.Number(math.Ceil(decisions), 0) }
	if b.PerHour == 0 {
		return "at any volume that it can serve"
	}
	if b.Utilization > 1 {
		return fmt.Sprintf("at no volume: it would need %s decisions an hour, and serves %s",
			volume(b.PerHour), plain.Number(b.PerHour/b.Utilization, 0))
	}
	text := fmt.Sprintf("from %s decisions an hour (%s a day, %.1f%% utilization)",
		volume(b.PerHour), volume(24*b.PerHour), 100*b.Utilization)
	if b.PerRental > 0 {
		text += ", and " + volume(b.PerRental) + " in one minimum rental"
	}
	return text
}

// hoursAMonth is a twelfth of a year.
const hoursAMonth = 730

// Bill is the cost of a month.
type Bill struct {
	Dollars float64 `json:"dollars"`
	// Machines is whole, and 0 for an API.
	Machines float64 `json:"machines"`
}

// MonthlyRent is the bill for so many requests of seconds each, on machines that are
// rented for the whole month and work for the share utilization of it at most.
func (p Price) MonthlyRent(requests, seconds, utilization float64) Bill {
	if requests == 0 {
		return Bill{}
	}
	// Rounding must not rent another machine for a load that just fits.
	machines := max(1, math.Ceil(requests*seconds/(hoursAMonth*3600*utilization)-1e-9))
	return Bill{machines * hoursAMonth * p.dollarsPerHour(), machines}
}

// Amount shows cents, or more digits of a bill that is under one.
func (b Bill) Amount() string {
	if b.Dollars > 0 && b.Dollars < 0.01 {
		return plain.Dollars(b.Dollars)
	}
	return "$" + plain.Number(b.Dollars, 2)
}

// MachineCount is a dash where there are none.
func (b Bill) MachineCount() string {
	if b.Machines == 0 {
		return "-"
	}
	return plain.Number(b.Machines, 0)
}
