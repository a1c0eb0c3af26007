// Package bucket names the questions that share a temperature or a threshold:
// a type and a range of option counts, such as "choice:3-5".
package bucket

import (
	"slices"
	"strings"
)

// Of returns the bucket of a question.
func Of[Type ~string](kind Type, options int) string {
	size := "11+"
	switch {
	case options <= 2:
		size = "2"
	case options <= 5:
		size = "3-5"
	case options <= 10:
		size = "6-10"
	}
	return string(kind) + ":" + size
}

// Valid reports whether name is a bucket of one of the three types.
func Valid(name string) bool {
	kind, size, _ := strings.Cut(name, ":")
	return slices.Contains([]string{"choice", "score", "noul"}, kind) && slices.Contains([]string{"2", "3-5", "6-10", "11+"}, size)
}
