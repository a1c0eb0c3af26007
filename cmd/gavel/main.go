// Gavel answers typed questions about a state with a local decision model, on
// the command line or through Jev's HTTP API.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/internal/child"
	"gavel/internal/plain"
	"gavel/model/catalog"
)

func init() {
	// Keeps the root's hook running under a command that has one of its own.
	cobra.EnableTraverseRunHooks = true
}

func main() {
	args := os.Args[1:]
	cmd, _, _ := newRootCommand().Find(args)
	ctx := signalContext(cmd.Name() == "serve")
	role := child.Role()
	if role == nil {
		os.Exit(execute(ctx, args, os.Stdin, os.Stdout, os.Stderr))
	}
	if err := role(ctx); err != nil {
		log.Fatal(err)
	}
	os.Exit(0) // A test binary calls main, and would go on to run its tests.
}

// execute runs a command line and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root, args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))):
		fmt.Fprintln(stderr, "gavel: interrupted")
		return exitInterrupted
	default:
		message := blameVariables(cmd.Flags(), err.Error())
		fmt.Fprintln(stderr, "gavel:", plain.Line(strings.ReplaceAll(message, "\n", "; ")))
		return 1
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gavel",
		Short: "Run decision models locally, behind Jev's API",
		Long: "Gavel runs decision models locally, behind Jev's API.\n\n" +
			"Every flag can also be set by the variable that its help names. The flag wins.",
		Version:                    buildVersion(),
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		Args:                       refuseUnknownCommand,
		PersistentPreRunE:          func(cmd *cobra.Command, _ []string) error { return readVariables(cmd.Flags()) },
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newServeCommand(),
		newTrainCommand(),
		newAskCommand(),
		newLabelCommand(),
		newMCPCommand(),
		newBenchCommand(),
		newDriftCommand(),
		newReportCommand(),
		newCostCommand(),
		newCalibrateCommand(),
		newWorkloadCommand(),
		newPullCommand(),
		newListCommand(),
		newRemoveCommand(),
		newDoctorCommand(),
		newPluginCommand(),
		newVersionCommand(),
	)
	equip(root)
	setHelp(root)
	return root
}

// addCompletion adds cobra's command, which keeps the output that root has now.
// As cobra makes it, it answers a misspelt shell with its help and status 0.
func addCompletion(root *cobra.Command, args []string) {
	root.InitDefaultCompletionCmd(args...)
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Args = root.Args
			cmd.RunE = root.RunE
			cmd.SuggestionsMinimumDistance = root.SuggestionsMinimumDistance
		}
	}
}

func refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	near := root.SuggestionsFor(args[0])
	if len(near) > 0 {
		return fmt.Errorf("unknown command %q (did you mean %s?)", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// Annotations of a flag: the name of its variable, and that name again once the
// flag has been set from it.
const (
	variableKey = "variable"
	setByKey    = "set-by"
)

// equip gives every flag of cmd and of the commands under it a variable, every
// example a real model, and every error about arguments a next step.
func equip(cmd *cobra.Command) {
	cmd.Example = strings.ReplaceAll(cmd.Example, "MODEL", catalog.Default)
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		name := "GAVEL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if flag.Annotations == nil {
			flag.Annotations = map[string][]string{}
		}
		flag.Annotations[variableKey] = []string{name}
		flag.Usage += " [$" + name + "]"
	})
	checkArgs := cmd.Args
	if checkArgs != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := checkArgs(cmd, args); err != nil {
				return usageError(cmd, err)
			}
			return nil
		}
	}
	for _, child := range cmd.Commands() {
		equip(child)
	}
}

// readVariables sets each flag that the command line left out from its
// variable, unless that is empty.
func readVariables(flags *pflag.FlagSet) error {
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, name := range flag.Annotations[variableKey] {
			value := os.Getenv(name)
			if flag.Changed || value == "" {
				continue
			}
			if err := flags.Set(flag.Name, value); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w; correct the variable or unset it", name, err))
				continue
			}
			flag.Annotations[setByKey] = []string{name}
		}
	})
	return errors.Join(failures...)
}

// blameVariables names the variable behind each flag or value that a message
// speaks of, because the command line does not show it.
func blameVariables(flags *pflag.FlagSet, message string) string {
	var notes string
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, name := range flag.Annotations[setByKey] {
			value := strconv.Quote(os.Getenv(name))
			if strings.Contains(message, "--"+flag.Name) || strings.Contains(message, value) {
				notes += fmt.Sprintf(" (--%s was set by %s)", flag.Name, name)
			}
		}
	})
	return message + notes
}
