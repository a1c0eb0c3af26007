package head

import (
	"cmp"
	"slices"
	"strings"

	"gavel/model"
)

// Text is what a head reads of a state: a line for each value in it.
//
// An object's fields go by their names, since many clients' maps keep no order. Only a number or a
// truth value has its name before it. The same names on every text would make all texts look alike.
func Text(state model.Value) string {
	return strings.Join(appendLines(nil, "", state), "\n")
}

func appendLines(lines []string, name string, v model.Value) []string {
	switch {
	case v.IsBlank():
	case v.Kind == model.Array:
		for _, item := range v.Items {
			lines = appendLines(lines, name, item)
		}
	case v.Kind == model.Object:
		fields := slices.Clone(v.Fields)
		slices.SortStableFunc(fields, func(a, b model.Field) int { return cmp.Compare(a.Key, b.Key) })
		for _, field := range fields {
			lines = appendLines(lines, field.Key, field.Value)
		}
	case name != "" && !isProse(v):
		lines = append(lines, name+": "+v.Text)
	default:
		lines = append(lines, v.Text)
	}
	return lines
}

// isProse goes by the spelling, and not by the JSON type, because a spreadsheet's 14 is text and a request's is not.
func isProse(v model.Value) bool {
	isNumber := strings.Trim(v.Text, "0123456789+-.") == ""
	isTruth := strings.EqualFold(v.Text, "true") || strings.EqualFold(v.Text, "false")
	return v.Kind == model.String && !isNumber && !isTruth
}
