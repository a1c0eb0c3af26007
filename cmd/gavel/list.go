package main

import (
	"io"

	"github.com/spf13/cobra"

	"gavel/cmd/gavel/internal/display"
	"gavel/model/catalog"
)

const preparedDirUsage = "`folder` of the prepared weights (default: gavel in the user's cache folder)"

func newListCommand() *cobra.Command {
	var options catalog.Options
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the catalog, the cached models, and what fits this machine",
		Long: "List shows the catalog and the decision models in the Hugging Face cache: their size\n" +
			"on disk, the memory that each precision needs, what fits now, and the licence of the\n" +
			"weights. It uses no network.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inventory, err := catalog.List(cmd.Context(), options)
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), display.Inventory(inventory))
			return err
		},
	}
	cmd.Flags().StringVar(&options.CacheDir, "cache-dir", "", preparedDirUsage)
	return cmd
}
