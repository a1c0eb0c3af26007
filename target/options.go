package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"gavel/target/cost"
)

var errUnknownOption = errors.New("there is no option")

// setOptions sets flags from a list such as `precision=int8,extra={"a":1,"b":2}`,
// and returns those that it set, in order. Its errors never quote a value of an
// unknown option, which may be a key.
func setOptions(flags *pflag.FlagSet, list string) (set []*pflag.Flag, err error) {
	for list != "" {
		end := strings.IndexAny(list+",", "=,")
		name := strings.TrimSpace(list[:end])
		flag := flags.Lookup(name)
		if flag == nil {
			var names []string
			flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
			return nil, fmt.Errorf("%w %.24q; use %s", errUnknownOption, name, strings.Join(names, ", "))
		}
		value, rest := flag.NoOptDefVal, strings.TrimPrefix(list[end:], ",")
		if text, hasValue := strings.CutPrefix(list[end:], "="); hasValue {
			value, rest, err = cutValue(text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w; correct the JSON, and put the target in single quotes", name, err)
			}
		}
		if value == "" {
			return nil, fmt.Errorf("%s has no value; write %[1]s=VALUE", name)
		}
		if err := flag.Value.Set(value); err != nil {
			return nil, fmt.Errorf("%s=%s: %w", name, value, err)
		}
		set = append(set, flag)
		list = rest
	}
	return set, nil
}

// cutValue ends a value at a comma, unless it is a JSON object or string.
func cutValue(text string) (value, rest string, err error) {
	if strings.IndexAny(text, `{"`) != 0 {
		value, rest, _ = strings.Cut(text, ",")
		return value, rest, nil
	}
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&decoded); err != nil {
		return "", "", err
	}
	value, rest = text[:decoder.InputOffset()], text[decoder.InputOffset():]
	if unquoted, isString := decoded.(string); isString {
		value = unquoted
	}
	return value, strings.TrimPrefix(rest, ","), nil
}

// ParsePrices reads a price for each of some targets, written as NAME,hourly=0.1.
func ParsePrices(specs []string) (map[string]cost.Price, error) {
	prices := map[string]cost.Price{}
	for _, spec := range specs {
		name, list, _ := strings.Cut(spec, ",")
		price, _, err := readPrice(&pflag.FlagSet{SortFlags: true}, list)
		if err != nil {
			return nil, fmt.Errorf("--price for %q: %w", name, err)
		}
		if price == (cost.Price{}) {
			return nil, fmt.Errorf("--price %q has no price; write it as NAME,hourly=0.1", spec)
		}
		prices[name] = price
	}
	return prices, nil
}

// readPrice sets options, to which it adds those of a price, from a list.
func readPrice(options *pflag.FlagSet, list string) (_ cost.Price, set []*pflag.Flag, err error) {
	var flags cost.Flags
	flags.Register(options)
	set, err = setOptions(options, list)
	if err != nil {
		return cost.Price{}, nil, err
	}
	price, err := onePrice(flags)
	return price, set, err
}
