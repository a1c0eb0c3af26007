// Package family is where a kind of model makes itself known: how its checkpoints
// are recognised and loaded, its catalog names, and its flags. A family is a folder
// under model that calls [Register], and one import in model/catalog/families.go.
package family

import (
	"cmp"
	"context"
	"embed"
	"io/fs"
	"path"
	"slices"

	"github.com/spf13/pflag"

	"gavel/model"
	"gavel/model/family/alias"
	"gavel/model/nn"
	"gavel/weights"
)

// Family is all that the rest of gavel knows of a kind of model.
type Family struct {
	// Name is its [model.Info.Family].
	Name string
	// Markers are the files by any of which its checkpoints are known. Of two in one
	// folder, the family with the lower Rank counts, and then its first.
	Markers []string
	Rank    int
	// Weights are the files that tell its checkpoints apart, besides the marker and
	// the safetensors beside it.
	Weights []string
	// Inspect reads the small files of a checkpoint.
	Inspect func(context.Context, weights.Source, Options) (Checkpoint, error)
	// Base, if set, reads from the marker the Hub repository that a checkpoint
	// builds on. The id is empty if there is none.
	Base func(markerPath string) (id, revision string)

	Catalog []Entry
	Aliases alias.Names

	// Tiny has seeded checkpoints with their oracle's answers, for the self-check.
	Tiny []Tiny
	// Tolerance is the most that a probability may differ from the oracle's in fp32.
	Tolerance float64
}

// Options are the switches of catalog.Options that are left to the family.
type Options struct {
	UnmergedLoRA, DateFacts bool
	StateCache              int64
	// Hub is how a base is fetched.
	Hub weights.HubOptions
}

// Checkpoint is a model whose configs have been read and accepted.
type Checkpoint interface {
	// Files starts with one that is in the checkpoint's own folder.
	Files() []weights.File
	// MatrixValues counts the weights that go to the device.
	MatrixValues() int64
	// OtherBytes is what else it keeps there: a full state cache and, if they are
	// not left in their files, its embedding tables.
	OtherBytes(tablesOnDevice bool) int64
	// Notes are what a user should know of its answers.
	Notes() []string
	Load(ctx context.Context, target nn.Target) (model.Model, error)
}

// Entry is a catalog name. Its figures come from the published file sizes and
// shapes, and stand in until the files themselves are here.
type Entry struct {
	Name, Repo, Revision, Subfolder string
	// Licence is the SPDX id of the weights' licence.
	Licence string
	// LeastSize is a lower bound on the bytes to download.
	LeastSize, MatrixValues int64
}

var registered []Family

// Register is for a family's init function.
func Register(f Family) {
	registered = append(registered, f)
	slices.SortStableFunc(registered, func(a, b Family) int { return cmp.Compare(a.Rank, b.Rank) })
	alias.Register(f.Name, f.Aliases)
}

// All returns the families that the program imports, by rank.
func All() []Family { return registered }

// Named returns the zero Family for a name that none has.
func Named(name string) (f Family) {
	if i := slices.IndexFunc(registered, func(f Family) bool { return f.Name == name }); i >= 0 {
		f = registered[i]
	}
	return f
}

// Flags declares flags that only some families have. Once they are parsed, read
// puts them into Options.
type Flags func(*pflag.FlagSet) (read func(*Options) error)

var flags []Flags

// RegisterFlags is for the init function of a family, or of what several share.
func RegisterFlags(declare Flags) { flags = append(flags, declare) }

// AllFlags returns what has been registered.
func AllFlags() []Flags { return flags }

// Tiny is a checkpoint that the binary carries.
type Tiny struct {
	fs.FS
	Name string
}

// Folders returns, in the order of their names, the checkpoints that were embedded
// from a family's folder tiny.
func Folders(embedded embed.FS) (all []Tiny) {
	names, _ := fs.Glob(embedded, "tiny/*") // The pattern is valid, and so are the names.
	for _, name := range names {
		folder, _ := fs.Sub(embedded, name)
		all = append(all, Tiny{folder, path.Base(name)})
	}
	return all
}
