package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/model/catalog"
)

func init() { commands = append(commands, newRemoveCommand) }

func newRemoveCommand() *cobra.Command {
	var options catalog.Options
	cmd := &cobra.Command{
		Use:   "rm MODEL...",
		Short: "Remove models from the cache",
		Long: "Rm removes one revision of each model from the Hugging Face cache, with its base and the\n" +
			"weights that gavel prepared from it. It keeps what another cached model needs.\n" +
			"Of a folder it removes only the prepared weights, never the folder.",
		Example: "  gavel rm kev-4b\n  gavel rm owner/repo@v2",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, specs []string) error {
			var failures []error
			for _, spec := range specs {
				removal, err := catalog.Remove(cmd.Context(), spec, options)
				if err == nil || len(removal.Freed) > 0 {
					printRemoval(cmd.OutOrStdout(), spec, removal)
				}
				failures = append(failures, err)
			}
			return errors.Join(failures...)
		},
	}
	cmd.Flags().StringVar(&options.CacheDir, "cache-dir", "", preparedDirUsage)
	return cmd
}

func printRemoval(out io.Writer, spec string, removal catalog.Removal) {
	var total int64
	for _, part := range removal.Freed {
		total += part.Size
	}
	fmt.Fprintf(out, "%s: freed %s\n", plain.Line(spec), sizeOr(total, "nothing"))
	for _, part := range removal.Freed {
		fmt.Fprintf(out, "  removed %8s  %s\n", machine.Size(part.Size), plain.Line(part.What))
	}
	for _, part := range removal.Kept {
		fmt.Fprintf(out, "  kept    %8s  %s\n", sizeOr(part.Size, ""), plain.Line(part.What))
	}
}
