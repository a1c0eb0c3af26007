package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"gavel/bench/cost"
)

// priceFlags are the flags of cost and bench, and a target's options, that give a price.
type priceFlags struct {
	presets []string
	typed   cost.Price
}

func (f *priceFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.presets, "preset", nil, "prices of September 2026: the machines a100 and m4, the API jev")
	flags.Var((*positiveFlag)(&f.typed.Hourly), "hourly", "a machine's price for an hour, in dollars unless --fx is set")
	flags.Var((*positiveFlag)(&f.typed.FX), "fx", "dollars for one unit of the hourly price's currency")
	flags.StringVar(&f.typed.Currency, "currency", "", "name of that currency, such as EUR")
	flags.Float64Var(&f.typed.MinHours, "min-hours", 0, "shortest rental of the machine")
	flags.Float64Var(&f.typed.Input, "input-price", 0, "an API's dollars for a million input tokens")
	flags.Float64Var(&f.typed.Output, "output-price", 0, "an API's dollars for a million output tokens")
}

func (f *priceFlags) isSet() bool { return len(f.presets) > 0 || f.typed != cost.Price{} }

// resolve fills in from the presets what was not typed.
func (f *priceFlags) resolve() (cost.Price, error) {
	price, machines := f.typed, 0
	var sources []string
	for _, name := range f.presets {
		preset, err := cost.Preset(name)
		if err != nil {
			return price, err
		}
		if preset.IsMachine() {
			machines++
		}
		price.Hourly, price.MinHours = cmp.Or(price.Hourly, preset.Hourly), cmp.Or(price.MinHours, preset.MinHours)
		price.FX, price.Currency = cmp.Or(price.FX, preset.FX), cmp.Or(price.Currency, preset.Currency)
		price.Input = cmp.Or(price.Input, preset.Input)
		sources = append(sources, preset.Source)
	}
	if machines > 1 {
		return price, errors.New("the presets name two machines; keep one")
	}
	if price.Source = strings.Join(sources, "; "); price.Source != "" && f.typed != (cost.Price{}) {
		price.Source = "as typed, and otherwise " + price.Source
	}
	return price, price.Check()
}

type positiveFlag float64

func (f *positiveFlag) Type() string   { return "number" }
func (f *positiveFlag) String() string { return fmt.Sprint(float64(*f)) }

func (f *positiveFlag) Set(text string) error {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if inRange := number >= 1e-12 && number <= 1e15; err != nil || !inRange {
		return errors.New("give a plain number above 0, such as 0.25")
	}
	*f = positiveFlag(number)
	return nil
}

type shareFlag float64

func (f *shareFlag) Type() string   { return "share" }
func (f *shareFlag) String() string { return fmt.Sprint(float64(*f)) }

func (f *shareFlag) Set(text string) error {
	var share positiveFlag
	digits, isPercentage := strings.CutSuffix(strings.TrimSpace(text), "%")
	err := share.Set(digits)
	if isPercentage {
		share /= 100
	}
	if err != nil || share > 1 {
		return errors.New("give a share above 0 and up to 1, as 0.1 or 10%")
	}
	*f = shareFlag(share)
	return nil
}

type utilizationFlag []float64

func (f *utilizationFlag) register(flags *pflag.FlagSet) {
	*f = utilizationFlag{1, 0.1}
	flags.Var(f, "utilization", "shares of the rented time in which a machine works, as 0.1 or 10%")
}

func (f *utilizationFlag) Type() string { return "shares" }

func (f *utilizationFlag) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]float64(*f)), "[]"), " ", ",")
}

func (f *utilizationFlag) Set(text string) error {
	*f = nil
	for item := range strings.SplitSeq(text, ",") {
		var share shareFlag
		if err := share.Set(item); err != nil {
			return err
		}
		if !slices.Contains(*f, float64(share)) {
			*f = append(*f, float64(share))
		}
	}
	return nil
}
