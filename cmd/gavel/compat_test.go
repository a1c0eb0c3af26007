package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var recordCommands = flag.String("record-commands", "", "write the commands and flags to this file; scripts/checks/compat does, in the release's tree")

// commandLines has a line for cmd, for each of its flags, and for all under it.
func commandLines(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	for _, alias := range cmd.Aliases {
		lines = append(lines, cmd.CommandPath()+" alias "+alias)
	}
	cmd.InheritedFlags() // merges them into Flags
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		name := cmd.CommandPath() + " --" + f.Name
		lines = append(lines, fmt.Sprint(name, " ", f.Value.Type(), " ", f.Annotations[variableKey]))
		if f.Shorthand != "" {
			lines = append(lines, name+" is -"+f.Shorthand)
		}
		if f.NoOptDefVal != "" {
			lines = append(lines, name+" alone is "+f.NoOptDefVal)
		}
	})
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			lines = append(lines, commandLines(child)...)
		}
	}
	return lines
}

func TestCompatCommandsAndFlags(t *testing.T) {
	root := newRootCommand()
	addCompletion(root, nil)
	root.InitDefaultVersionFlag()
	today := commandLines(root)
	if *recordCommands != "" {
		if err := os.WriteFile(*recordCommands, []byte(strings.Join(today, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		t.Skip("recorded")
	}
	released, err := os.ReadFile("../../scripts/checks/compat/release/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(strings.TrimSpace(string(released)), "\n") {
		// The changelog has the upgrade step for --guard.
		if !slices.Contains(today, line) && !strings.Contains(line, " --guard ") {
			t.Errorf("the release had %q", line)
		}
	}
}
