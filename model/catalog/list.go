package catalog

import (
	"context"
	"errors"
	"slices"

	"gavel/model/device"
	"gavel/model/family"
	"gavel/weights"
)

// Inventory is the catalog, and the checkpoints in the Hub's cache.
type Inventory struct {
	// Models has the catalog's names first.
	Models []Listing
	// OtherPrepared is the bytes of prepared weights that are for none of Models:
	// for folders, and for checkpoints that have left the cache.
	OtherPrepared int64
}

// Listing describes a model without loading it.
type Listing struct {
	// Spec names it to [Open], [Pull] and [Remove].
	Spec string
	// Licence is the SPDX id of its weights' licence, or empty if Spec is no catalog name.
	Licence string
	State   State
	// Problem says why it is [Unusable].
	Problem error
	// Size is the bytes of its files in the cache, its base's included. For a
	// [Remote] model it is the least that they will take.
	Size int64
	// Prepared is the bytes of the weights that Open has derived from it.
	Prepared int64
	// Memory is about how many bytes it needs in "fp32", "bf16" and "int8". It is
	// nil if its configs cannot be read.
	Memory map[string]int64
}

// State says how much of a model is on this machine.
type State string

// The states of a model.
const (
	// Remote has not been downloaded.
	Remote State = "remote"
	// Partial lacks files, which [Pull] fetches.
	Partial State = "partial"
	// Cached opens with no network.
	Cached State = "cached"
	// Unusable has a config or a head that gavel refuses.
	Unusable State = "unusable"
)

// List describes the catalog and what is cached. It uses no network, and reads
// no weights. Of options, only CacheDir applies.
func List(ctx context.Context, options Options) (Inventory, error) {
	all, err := scanCache()
	if err != nil {
		return Inventory{}, err
	}
	derived := options.derived()
	inventory := Inventory{OtherPrepared: sizeOf(derived.all())}
	for _, e := range entries() {
		inventory.Models = append(inventory.Models, Listing{
			Spec: e.Name, Licence: e.Licence, State: Remote, Size: e.LeastSize,
			Memory: memoryByPrecision(e.MatrixValues),
		})
	}
	for _, c := range all {
		listing := c.describe(ctx)
		listing.Prepared = sizeOf(derived.of(c, all))
		inventory.OtherPrepared = max(0, inventory.OtherPrepared-listing.Prepared)
		i := slices.Index(Names(), listing.Spec)
		if i < 0 {
			inventory.Models = append(inventory.Models, listing)
			continue
		}
		if listing.Memory == nil {
			listing.Memory = inventory.Models[i].Memory
		}
		listing.Licence = inventory.Models[i].Licence
		inventory.Models[i] = listing
	}
	return inventory, ctx.Err()
}

func memoryByPrecision(matrixValues int64) map[string]int64 {
	memory := map[string]int64{}
	for _, precision := range []device.Precision{device.FP32, device.BF16, device.Int8} {
		memory[string(precision)] = memoryNeeded(matrixValues, precision)
	}
	return memory
}

func (c *cached) describe(ctx context.Context) Listing {
	listing := Listing{Spec: c.spec(), State: Cached, Size: c.size() + c.base.size()}
	found, err := c.inspect(ctx)
	if err == nil {
		listing.Memory = memoryByPrecision(found.MatrixValues())
		err = checkPresent(ctx, found.Files())
	}
	if errors.Is(err, weights.ErrOffline) {
		listing.State = Partial
	} else if err != nil {
		listing.State, listing.Problem = Unusable, err
	}
	return listing
}

func checkPresent(ctx context.Context, files []weights.File) error {
	for _, file := range files {
		if _, _, err := file.Source.Stat(ctx, file.Name); err != nil {
			return err
		}
	}
	return nil
}

func (c *cached) inspect(ctx context.Context) (family.Checkpoint, error) {
	source, err := c.at(c.commit).source(offline)
	if err != nil {
		return nil, err
	}
	return c.family.Inspect(ctx, source, family.Options{Hub: offline})
}
