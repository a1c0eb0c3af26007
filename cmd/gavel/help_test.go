package main

import (
	"strings"
	"testing"
)

func TestHelpLeadsWithExamplesAndTheMainFlags(t *testing.T) {
	root := newRootCommand()
	setHelp(root)
	var help strings.Builder
	root.SetOut(&help)
	root.SetArgs([]string{"ask", "--help"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	rest := help.String()
	for _, part := range []string{"Examples:", "Usage:", "Flags:", "--choice", "TARGET is", "Hardware:", "--device"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, &help)
		}
	}
}
