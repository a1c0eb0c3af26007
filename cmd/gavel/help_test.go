package main

import (
	"strings"
	"testing"
)

func TestHelpLeadsWithExamplesAndTheMainFlags(t *testing.T) {
	help := runGavel(t, "", "ask", "--help").stdout
	rest := help
	for _, part := range []string{"Examples:", "Usage:", "Flags:", "--choice", "TARGET is", "Hardware:", "--device"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, help)
		}
	}
}
