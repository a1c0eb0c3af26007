package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gavel/internal/plain"
	"gavel/model/catalog"
)

func init() { commands = append(commands, newPullCommand) }

func newPullCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pull MODEL...",
		Short: "Download models, so that they start with no network, and print their folders",
		Long: "Pull downloads models, so that they start with no network, and prints their folders.\n\n" +
			"It resumes an unfinished download, checks every file against its hash, fetches a damaged\n" +
			"one again, and asks the Hub what a branch or tag points to now.",
		Example: "  gavel pull laya kev-0.8b",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, specs []string) error {
			for _, spec := range specs {
				dir, err := catalog.Pull(cmd.Context(), spec, catalog.Options{Log: cmd.ErrOrStderr()})
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), plain.Line(dir))
			}
			return nil
		},
	}
}
