package schema

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"gavel/model"
	"gavel/model/tree"
)

// Schemas come from a server's callers, so validation has a budget, which a general validator lacks.
const (
	maxChecks       = 8_000_000
	maxPatternBytes = 512
)

// unsupported keywords rule values out, so ignoring one could give an object that the schema forbids.
var unsupported = []string{"if", "dependentRequired", "dependentSchemas", "dependencies", "$dynamicRef"}

func errUnsupported(keyword string) error {
	const reason = "each property is asked by itself from a fixed list of values"
	return fmt.Errorf("%s is not supported, because %s; remove it", keyword, reason)
}

// allows validates a string, a number, a boolean or null against a schema.
func (r *resolver) allows(schema, value model.Value, depth int) (bool, error) {
	if depth > maxDepth {
		return false, errTooDeep
	}
	r.checks += len(schema.Fields)
	if value.Kind == model.Null && isTrue(tree.At(schema, "nullable")) { // OpenAPI 3.0's form.
		return true, nil
	}
	for _, keyword := range schema.Fields {
		r.checks += (1 + len(keyword.Value.Items)) * (1 + (len(keyword.Value.Text)+len(value.Text))/64)
		if r.checks > maxChecks || r.steps > maxSteps {
			return false, errTooLarge
		}
		holds, err := r.holds(keyword, schema, value, depth)
		if err != nil || !holds {
			return false, err
		}
	}
	return !isFalse(schema), nil
}

// holds applies one keyword of schema to value.
func (r *resolver) holds(keyword model.Field, schema, value model.Value, depth int) (bool, error) {
	rule := keyword.Value
	switch keyword.Key {
	case "$ref":
		target, err := r.follow(rule.Text)
		if err != nil {
			return false, err
		}
		return r.allows(target, value, depth+1)
	case "not":
		matches, err := r.allows(rule, value, depth+1)
		return !matches, err
	case "allOf":
		matches, err := r.countMatches(rule.Items, value, depth+1)
		return matches == len(rule.Items), err
	case "anyOf":
		matches, err := r.countMatches(rule.Items, value, depth+1)
		return matches > 0, err
	case "oneOf":
		matches, err := r.countMatches(rule.Items, value, depth+1)
		return matches == 1, err
	case "type":
		isOfType := func(name model.Value) bool { return hasType(value, name.Text) }
		return isOfType(rule) || slices.ContainsFunc(rule.Items, isOfType), nil
	case "const":
		return equal(rule, value), nil
	case "enum":
		return slices.ContainsFunc(rule.Items, func(item model.Value) bool { return equal(item, value) }), nil
	}
	switch {
	case slices.Contains(unsupported, keyword.Key):
		return false, errUnsupported(keyword.Key)
	case value.Kind == model.String && keyword.Key == "pattern":
		return r.matches(rule.Text, value.Text)
	case value.Kind == model.String && rule.Kind == model.Number:
		return lengthHolds(keyword.Key, numberOf(rule), value.Text), nil
	case value.Kind == model.Number && rule.Kind == model.Number:
		return boundHolds(keyword.Key, numberOf(rule), numberOf(value), schema), nil
	}
	return true, nil
}

func (r *resolver) countMatches(schemas []model.Value, value model.Value, depth int) (count int, _ error) {
	for _, schema := range schemas {
		matches, err := r.allows(schema, value, depth)
		if err != nil {
			return 0, err
		}
		if matches {
			count++
		}
	}
	return count, nil
}

var typeNames = map[model.Kind]string{
	model.Null: "null", model.Bool: "boolean", model.Number: "number", model.String: "string",
}

func hasType(value model.Value, name string) bool {
	if name == "integer" && value.Kind == model.Number {
		return isWhole(numberOf(value))
	}
	return name == typeNames[value.Kind]
}

func isWhole(x float64) bool { return x == math.Trunc(x) }

// equal takes 1 and 1.0 for one number. Longer literals than any real one are compared as text, which is quick.
func equal(a, b model.Value) bool {
	if a.Kind == model.Number && b.Kind == model.Number && max(len(a.Text), len(b.Text)) <= 32 {
		return numberOf(a) == numberOf(b)
	}
	return a.Kind == b.Kind && a.Text == b.Text
}

func boundHolds(keyword string, bound, x float64, schema model.Value) bool {
	switch keyword {
	case "minimum":
		// In draft 4, a flag makes a bound exclusive.
		return x > bound || x == bound && !isTrue(tree.At(schema, "exclusiveMinimum"))
	case "maximum":
		return x < bound || x == bound && !isTrue(tree.At(schema, "exclusiveMaximum"))
	case "exclusiveMinimum":
		return x > bound
	case "exclusiveMaximum":
		return x < bound
	case "multipleOf":
		// In binary, 0.3 is not exactly three times 0.1.
		return math.Abs(math.Remainder(x, bound)) <= 1e-9*bound
	}
	return true
}

func lengthHolds(keyword string, bound float64, text string) bool {
	length := float64(utf8.RuneCountInString(text))
	return !(keyword == "minLength" && length < bound || keyword == "maxLength" && length > bound)
}

func (r *resolver) matches(pattern, text string) (bool, error) {
	if r.patterns[pattern] == nil {
		r.patternBytes += len(pattern)
		if r.patternBytes > maxPatternBytes {
			return false, fmt.Errorf("the patterns come to over %d bytes; beside an enum, drop them", maxPatternBytes)
		}
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return false, fmt.Errorf("its pattern cannot be checked (%w); beside an enum, drop it", err)
		}
		r.patterns[pattern] = compiled
	}
	r.checks += len(pattern) * len(text)
	if r.checks > maxChecks {
		return false, errTooLarge
	}
	return r.patterns[pattern].MatchString(text), nil
}
