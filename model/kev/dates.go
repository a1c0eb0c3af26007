package kev

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dlclark/regexp2"

	"gavel/model"
)

// maxDates bounds the facts, which grow with the square of the dates. The facts
// of this many are already three times Kev's limit for a state.
const maxDates = 128

// The look-arounds are Python's Unicode word boundary. \d is a digit of any script,
// and stands where Python's strptime takes one.
var datePattern = regexp2.MustCompile(`(?<![\p{L}\p{N}_])(?:`+
	`(?:January|February|March|April|May|June|July|August|September|October|November|December)`+
	` (?:[12]\d|[0-9]{1,2}), \d{4}`+
	`|\d{4}-[0-9]{2}-(?:[12]\d|[0-9]{2}))(?![\p{L}\p{N}_])`, regexp2.None)

type date struct {
	text string
	day  int64
}

// withDateFacts adds to a state the distance in days between each pair of its dates.
func withDateFacts(state model.Value) (model.Value, error) {
	dates, err := findDates(render(state))
	if err != nil || len(dates) < 2 {
		return state, err
	}
	var facts []string
	for i, a := range dates {
		for _, b := range dates[i+1:] {
			facts = append(facts, fact(a, b))
		}
	}
	field := model.Field{Key: "date_facts", Value: model.Text(strings.Join(facts, " "))}
	switch state.Kind {
	case model.Object:
		state.Fields = slices.Clone(state.Fields)
		at := slices.IndexFunc(state.Fields, func(f model.Field) bool { return f.Key == field.Key })
		if at >= 0 {
			state.Fields[at] = field
		} else {
			state.Fields = append(state.Fields, field)
		}
	case model.Array:
		state.Items = append(slices.Clip(state.Items), model.Value{Kind: model.Object, Fields: []model.Field{field}})
	default:
		state.Text += "\n\n" + field.Key + ": " + field.Value.Text
	}
	return state, nil
}

// findDates returns the valid dates in order of appearance, without repeats of the same text.
func findDates(text string) ([]date, error) {
	var dates []date
	match, err := datePattern.FindStringMatch(text)
	for ; match != nil; match, err = datePattern.FindNextMatch(match) {
		found, valid := parseDate(match.String())
		if !valid || slices.Contains(dates, found) {
			continue
		}
		if len(dates) == maxDates {
			const reason = "it has over %d dates, too many for date facts; send fewer, or serve without --date-facts"
			return nil, &model.UnsupportedError{Field: "state", Reason: fmt.Sprintf(reason, maxDates)}
		}
		dates = append(dates, found)
	}
	return dates, err
}

func parseDate(text string) (_ date, valid bool) {
	layout := time.DateOnly
	if strings.Contains(text, ",") {
		layout = "January 2, 2006"
	}
	parsed, err := time.Parse(layout, strings.Map(asciiDigit, text))
	// Python has no year 0.
	return date{text, parsed.Unix() / (24 * 60 * 60)}, err == nil && parsed.Year() != 0
}

// asciiDigit relies on Unicode's digits coming in runs from 0 to 9.
func asciiDigit(r rune) rune {
	if !unicode.IsDigit(r) {
		return r
	}
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return '0' + (r-first)%10
}

func fact(a, b date) string {
	days := b.day - a.day
	if days == 0 {
		return fmt.Sprintf("%s is the same day as %s.", b.text, a.text)
	}
	direction := "after"
	if days < 0 {
		days, direction = -days, "before"
	}
	unit := "days"
	if days == 1 {
		unit = "day"
	}
	return fmt.Sprintf("%s is %d %s %s %s.", b.text, days, unit, direction, a.text)
}
