package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Thresholds holds the least top probability at which an answer is trusted. A
// key is "default", or a type and a range of option counts: "choice:2",
// "score:3-5", "choice:6-10", "choice:11+".
type Thresholds map[string]float64

const defaultThreshold = "default"

// For returns the threshold that applies to a, and 0 if none does.
func (t Thresholds) For(a Answer) float64 {
	if threshold, found := t[Bucket(a.Type, len(a.Options))]; found {
		return threshold
	}
	return t[defaultThreshold]
}

func readThresholds(v Value) (Thresholds, *RequestError) {
	fields := v.Fields
	if v.Kind == Number {
		fields = []Field{{defaultThreshold, v}}
	}
	if len(fields) == 0 {
		return nil, refuse(FaultValue,
			`must be a number from 0 to 1, or an object such as {"choice:3-5": 0.7, "default": 0.5}`)
	}
	thresholds := Thresholds{}
	for _, field := range fields {
		if field.Value.Kind != Number {
			return nil, mistyped(field.Value, "a number from 0 to 1").at(field.Key)
		}
		// An integer beyond float64 becomes an infinity, which check refuses.
		thresholds[field.Key], _ = strconv.ParseFloat(field.Value.Text, 64)
	}
	return thresholds, nil
}

func (t Thresholds) check() *RequestError {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if !IsBucket(key) && key != defaultThreshold {
			return refuse(FaultValue,
				`%s is not a key; use "default", or a type with :2, :3-5, :6-10 or :11+`, quote(key))
		}
		threshold := t[key]
		if !(threshold >= 0 && threshold <= 1) {
			return refuse(FaultValue, "%v is not a probability; use a number from 0 to 1", threshold)
		}
	}
	return nil
}

// Bucket names the questions that share a temperature or a threshold: a type and
// a range of option counts, such as "choice:3-5".
func Bucket(kind Type, options int) string {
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

// IsBucket reports whether [Bucket] gives this name to some question.
func IsBucket(name string) bool {
	kind, size, _ := strings.Cut(name, ":")
	return slices.Contains([]Type{Choice, Score, Noul}, Type(kind)) &&
		slices.Contains([]string{"2", "3-5", "6-10", "11+"}, size)
}
