package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/model/catalog"
	"gavel/weights"
)

func init() { commands = append(commands, newListCommand) }

const preparedDirUsage = "`folder` of the prepared weights (default: gavel in the user's cache folder)"

var listedPrecisions = []string{"fp32", "bf16", "int8"}

func newListCommand() *cobra.Command {
	var options catalog.Options
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the catalog, the cached models, and what fits this machine",
		Long: "List shows the catalog and the Laya and Kev checkpoints in the Hugging Face cache: their size\n" +
			"on disk, the memory that each precision needs, and what fits now. It uses no network.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inventory, err := catalog.List(cmd.Context(), options)
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), inventoryTable(inventory, memoryPools()))
			return err
		},
	}
	cmd.Flags().StringVar(&options.CacheDir, "cache-dir", "", preparedDirUsage)
	return cmd
}

// memoryPool is memory that a model could be loaded into.
type memoryPool struct {
	name string
	// free is 0 if it is not known.
	free       int64
	precisions []string
}

func memoryPools() []memoryPool {
	_, available := machine.Memory()
	pools := []memoryPool{{"memory", available, listedPrecisions}}
	if gpus := machine.GPUs(); len(gpus) > 0 {
		pools = append(pools, memoryPool{"GPU", gpus[0].Free, []string{"fp32", "bf16"}})
	}
	return pools
}

func (p memoryPool) fits(needs map[string]int64) string {
	if p.free == 0 || needs == nil {
		return "?"
	}
	fitting := slices.DeleteFunc(slices.Clone(p.precisions), func(precision string) bool { return needs[precision] > p.free })
	return cmp.Or(strings.Join(fitting, " "), "none")
}

func inventoryTable(inventory catalog.Inventory, pools []memoryPool) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	header := append([]string{"model", "state", "files", "prepared"}, listedPrecisions...)
	notes := []string{strings.Join(listedPrecisions, ", ") + ": the memory needed, roughly. +: at least this much to download."}
	for _, pool := range pools {
		header = append(header, "fits "+pool.name)
		notes = append(notes, fmt.Sprintf("Free %s: %s", pool.name, sizeOr(pool.free, "unknown")))
	}
	notes = append(notes, "Files: "+weights.CacheDir())
	if inventory.OtherPrepared > 0 {
		notes = append(notes, "Prepared for folders and other models: "+machine.Size(inventory.OtherPrepared))
	}
	fmt.Fprintln(table, strings.Join(header, "\t"))
	for _, m := range inventory.Models {
		size := machine.Size(m.Size)
		switch m.State {
		case catalog.Remote:
			size += "+"
		case catalog.Partial:
			notes = append(notes, fmt.Sprintf("%s lacks files; `gavel pull` fetches them", m.Spec))
		case catalog.Unusable:
			notes = append(notes, fmt.Sprintf("%s: %v", m.Spec, m.Problem))
		}
		row := []string{plain.Line(m.Spec), string(m.State), size, sizeOr(m.Prepared, "-")}
		for _, precision := range listedPrecisions {
			row = append(row, sizeOr(m.Memory[precision], "?"))
		}
		for _, pool := range pools {
			row = append(row, pool.fits(m.Memory))
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	for _, note := range notes {
		out.WriteString("\n" + plain.Line(note))
	}
	return out.String() + "\n"
}

func sizeOr(bytes int64, none string) string {
	if bytes == 0 {
		return none
	}
	return machine.Size(bytes)
}
