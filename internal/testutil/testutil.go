// Package testutil has the helpers that tests of any package share.
package testutil

// Must returns a value that a test cannot do without, and panics on an error.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check panics on an error in a test's set-up.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}
