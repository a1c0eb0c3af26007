package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/internal/plain"
)

// helpWidth is the column at which a flag's text wraps.
const helpWidth = 110

// lastHeadings close every help, in this order, after the headings of the command's own.
var lastHeadings = []string{"Files", "Prices", "Hardware", "Limits"}

// setHelp makes the help of every command lead with its examples and its main flags.
// The rest of its Long text follows, and then the flags that [plain.GroupFlags] put aside.
func setHelp(root *cobra.Command) {
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		fmt.Fprintln(cmd.OutOrStdout(), helpOf(cmd))
	})
}

func helpOf(cmd *cobra.Command) string {
	var sections []string
	add := func(heading, text string) {
		if text == "" {
			return
		}
		if heading != "" {
			text = heading + ":\n" + text
		}
		sections = append(sections, strings.TrimRight(text, "\n"))
	}
	summary, details, _ := strings.Cut(cmp.Or(cmd.Long, cmd.Short), "\n\n")
	usage := cmd.UseLine()
	if cmd.HasAvailableSubCommands() {
		usage = cmd.CommandPath() + " COMMAND [--help]"
	}
	groups := flagsByHeading(cmd)

	add("", summary)
	add("Examples", cmd.Example)
	add("Usage", "  "+usage)
	add("Commands", listCommands(cmd))
	add("Flags", groups[""].FlagUsagesWrapped(helpWidth))
	add("", details)
	delete(groups, "")
	for _, heading := range slices.SortedFunc(maps.Keys(groups), compareHeadings) {
		add(heading, groups[heading].FlagUsagesWrapped(helpWidth))
	}
	return strings.Join(sections, "\n\n")
}

func flagsByHeading(cmd *cobra.Command) map[string]*pflag.FlagSet {
	groups := map[string]*pflag.FlagSet{"": {SortFlags: true}}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "help" {
			return
		}
		heading := plain.FlagHeading(flag)
		if groups[heading] == nil {
			groups[heading] = &pflag.FlagSet{SortFlags: true}
		}
		groups[heading].AddFlag(flag)
	})
	return groups
}

func compareHeadings(a, b string) int {
	return cmp.Or(slices.Index(lastHeadings, a)-slices.Index(lastHeadings, b), strings.Compare(a, b))
}

func listCommands(cmd *cobra.Command) string {
	var list strings.Builder
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			fmt.Fprintf(&list, "  %-*s %s\n", child.NamePadding(), child.Name(), child.Short)
		}
	}
	return list.String()
}
