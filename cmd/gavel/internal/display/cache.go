package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/model/catalog"
	"gavel/weights"
)

var listedPrecisions = []string{"fp32", "bf16", "int8"}

// memoryPool is memory that a model could be loaded into.
type memoryPool struct {
	name string
	// free is 0 if it is not known.
	free       int64
	precisions []string
}

// Inventory lays out the models, with what fits this machine now.
func Inventory(inventory catalog.Inventory) string {
	_, available := machine.Memory()
	pools := []memoryPool{{"memory", available, listedPrecisions}}
	if gpus := machine.GPUs(); len(gpus) > 0 {
		pools = append(pools, memoryPool{"GPU", gpus[0].Free, []string{"fp32", "bf16"}})
	}
	return inventoryTable(inventory, pools)
}

func (p memoryPool) fits(needs map[string]int64) string {
	if p.free == 0 || needs == nil {
		return "?"
	}
	tooLarge := func(precision string) bool { return needs[precision] > p.free }
	fitting := slices.DeleteFunc(slices.Clone(p.precisions), tooLarge)
	return cmp.Or(strings.Join(fitting, " "), "none")
}

func inventoryTable(inventory catalog.Inventory, pools []memoryPool) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	header := append([]string{"model", "state", "files", "prepared"}, listedPrecisions...)
	const legend = ": the memory needed, roughly. +: at least this much to download."
	notes := []string{strings.Join(listedPrecisions, ", ") + legend}
	for _, pool := range pools {
		header = append(header, "fits "+pool.name)
		notes = append(notes, fmt.Sprintf("Free %s: %s", pool.name, sizeOr(pool.free, "unknown")))
	}
	header = append(header, "licence")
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
		row = append(row, cmp.Or(m.Licence, "?"))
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

// Removal writes what was removed, and what was kept.
func Removal(out io.Writer, spec string, removal catalog.Removal) {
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
