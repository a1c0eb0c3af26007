package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gavel/bench/workload"
	"gavel/internal/plain"
	"gavel/model/catalog"
)

func newPullCommand() *cobra.Command {
	var cacheDir string
	cmd := &cobra.Command{
		Use:   "pull MODEL...",
		Short: "Download models, so that they start with no network, and print their folders",
		Long: "Pull downloads models, so that they start with no network, and prints their folders.\n\n" +
			"It resumes an unfinished download, checks every file against its hash, fetches a damaged\n" +
			"one again, and asks the Hub what a branch or tag points to now.\n\n" +
			"The name bird fetches the archive of that workload, 346 MB, and prints its path.",
		Example: "  gavel pull MODEL owner/repo@v2",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, specs []string) (err error) {
			for _, spec := range specs {
				var dir string
				if workload.IsBIRD(spec) || spec == workload.BIRDAgent {
					dir, err = workload.PullBIRD(cmd.Context(), cacheDir, cmd.ErrOrStderr())
				} else {
					dir, err = catalog.Pull(cmd.Context(), spec, catalog.Options{Log: cmd.ErrOrStderr()})
				}
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), plain.Line(dir))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&cacheDir, "cache-dir", "",
		"`folder` for data sets (default: gavel in the user's cache folder)")
	return cmd
}
