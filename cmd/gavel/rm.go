package main

import (
	"errors"

	"github.com/spf13/cobra"

	"gavel/cmd/gavel/internal/display"
	"gavel/model/catalog"
)

func newRemoveCommand() *cobra.Command {
	var options catalog.Options
	cmd := &cobra.Command{
		Use:   "rm MODEL...",
		Short: "Remove models from the cache",
		Long: "Rm removes one revision of each model from the Hugging Face cache, with its base and the\n" +
			"weights that gavel prepared from it. It keeps what another cached model needs.\n" +
			"Of a folder it removes only the prepared weights, never the folder.",
		Example: "  gavel rm MODEL\n  gavel rm owner/repo@v2",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, specs []string) error {
			var failures []error
			for _, spec := range specs {
				removal, err := catalog.Remove(cmd.Context(), spec, options)
				if err == nil || len(removal.Freed) > 0 {
					display.Removal(cmd.OutOrStdout(), spec, removal)
				}
				failures = append(failures, err)
			}
			return errors.Join(failures...)
		},
	}
	cmd.Flags().StringVar(&options.CacheDir, "cache-dir", "", preparedDirUsage)
	return cmd
}
