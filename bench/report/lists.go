package report

import (
	"cmp"
	"slices"
)

func where[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

func each[T, U any](all []T, of func(T) U) (parts []U) {
	parts = slices.Grow(parts, len(all))
	for _, one := range all {
		parts = append(parts, of(one))
	}
	return parts
}

// pointers spare the lists that are made of large values from copying them.
func pointers[T any](all []T) (list []*T) {
	for i := range all {
		list = append(list, &all[i])
	}
	return list
}

// groupBy keeps the order in which the keys first occur.
func groupBy[T any, K comparable](all []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, one := range all {
		place, seen := places[key(one)]
		if !seen {
			place, places[key(one)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], one)
	}
	return groups
}

// appendNew leaves out a name that is empty, or already listed.
func appendNew(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// tally makes a count known, and adds one to it if hit.
func tally(count **int, hit bool) {
	*count = new(orZero(*count))
	if hit {
		**count++
	}
}

func ratio(part, whole int) float64 { return float64(part) / float64(whole) }

func orZero[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }
