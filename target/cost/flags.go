package cost

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"gavel/internal/plain"
)

// heading is that of this package's flags in --help.
const heading = "Prices"

// Flags are the flags of cost and bench, and a target's options, that give a price.
type Flags struct {
	presets []string
	typed   Price
}

// Register declares the flags.
func (f *Flags) Register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.presets, "preset", nil, "prices of September 2026: the machines a100 and m4, the API jev")
	flags.Var(hourly{&f.typed}, "hourly",
		"a machine's price for an hour, in dollars unless --fx is set; 0 if it is already paid for")
	flags.Var((*Positive)(&f.typed.FX), "fx", "dollars for one unit of the hourly price's currency")
	flags.StringVar(&f.typed.Currency, "currency", "", "name of that currency, such as EUR")
	flags.Float64Var(&f.typed.MinHours, "min-hours", 0, "shortest rental of the machine")
	flags.Float64Var(&f.typed.Input, "input-price", 0, "an API's dollars for a million input tokens")
	flags.Float64Var(&f.typed.Output, "output-price", 0, "an API's dollars for a million output tokens")
	plain.GroupFlags(flags, heading, "preset", "hourly", "fx", "currency", "min-hours", "input-price", "output-price")
}

// IsSet reports whether any flag was given.
func (f *Flags) IsSet() bool { return len(f.presets) > 0 || f.typed != Price{} }

// Resolve fills in from the presets what was not typed.
func (f *Flags) Resolve() (Price, error) {
	price := f.typed
	var sources []string
	machines := 0
	for _, name := range f.presets {
		preset, err := Preset(name)
		if err != nil {
			return price, err
		}
		if preset.IsMachine() {
			machines++
		}
		price.Hourly = cmp.Or(price.Hourly, preset.Hourly)
		price.MinHours = cmp.Or(price.MinHours, preset.MinHours)
		price.FX = cmp.Or(price.FX, preset.FX)
		price.Currency = cmp.Or(price.Currency, preset.Currency)
		price.Input = cmp.Or(price.Input, preset.Input)
		sources = append(sources, preset.Source)
	}
	switch {
	case machines > 1:
		return price, errors.New("the presets name two machines; keep one")
	case machines > 0 && price.PaidFor:
		return price, errors.New("an hourly price of 0 says that the machine is paid for; drop it or the preset")
	}
	price.Source = strings.Join(sources, "; ")
	if price.Source != "" && f.typed != (Price{}) {
		price.Source = "as typed, and otherwise " + price.Source
	}
	return price, price.Check()
}

// hourly is the flag for a rent, in which 0 is a price and not the lack of one.
type hourly struct{ price *Price }

func (f hourly) Type() string   { return "number" }
func (f hourly) String() string { return fmt.Sprint(f.price.Hourly) }

func (f hourly) Set(text string) error {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	f.price.Hourly = 0
	f.price.PaidFor = err == nil && number == 0
	if f.price.PaidFor || (*Positive)(&f.price.Hourly).Set(text) == nil {
		return nil
	}
	return errors.New("give a plain number such as 0.25, or 0 for a machine that is already paid for")
}

// Positive is a flag for a number above 0.
type Positive float64

func (f *Positive) Type() string   { return "number" }
func (f *Positive) String() string { return fmt.Sprint(float64(*f)) }

func (f *Positive) Set(text string) error {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	inRange := number >= 1e-12 && number <= 1e15
	if err != nil || !inRange {
		return errors.New("give a plain number above 0, such as 0.25")
	}
	*f = Positive(number)
	return nil
}

// Share is a flag for a fraction or a percentage.
type Share float64

func (f *Share) Type() string   { return "share" }
func (f *Share) String() string { return fmt.Sprint(float64(*f)) }

func (f *Share) Set(text string) error {
	var share Positive
	digits, isPercentage := strings.CutSuffix(strings.TrimSpace(text), "%")
	err := share.Set(digits)
	if isPercentage {
		share /= 100
	}
	if err != nil || share > 1 {
		return errors.New("give a share above 0 and up to 1, as 0.1 or 10%")
	}
	*f = Share(share)
	return nil
}

// Utilizations is the flag --utilization.
type Utilizations []float64

// Register declares the flag, with its default.
func (f *Utilizations) Register(flags *pflag.FlagSet) {
	*f = Utilizations{1, 0.1}
	flags.Var(f, "utilization", "shares of the rented time in which a machine works, as 0.1 or 10%")
	plain.GroupFlags(flags, heading, "utilization")
}

func (f *Utilizations) Type() string { return "shares" }

func (f *Utilizations) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]float64(*f)), "[]"), " ", ",")
}

func (f *Utilizations) Set(text string) error {
	*f = nil
	for item := range strings.SplitSeq(text, ",") {
		var share Share
		if err := share.Set(item); err != nil {
			return err
		}
		if !slices.Contains(*f, float64(share)) {
			*f = append(*f, float64(share))
		}
	}
	return nil
}

// Monthly is the flag --monthly. It is 0 unless set.
type Monthly float64

// Register declares the flag.
func (f *Monthly) Register(flags *pflag.FlagSet) {
	flags.Var(f, "monthly", "requests a month; adds the monthly bill and the machines needed")
	plain.GroupFlags(flags, heading, "monthly")
}

func (f *Monthly) Type() string   { return "requests" }
func (f *Monthly) String() string { return (*Positive)(f).String() }

func (f *Monthly) Set(text string) error {
	var requests Positive
	if err := requests.Set(text); err != nil || float64(requests) != math.Trunc(float64(requests)) {
		return errors.New("give a whole number of requests above 0, such as 1000000")
	}
	*f = Monthly(requests)
	return nil
}
