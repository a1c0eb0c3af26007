package catalog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Removal says what [Remove] deleted, and what it left on purpose.
type Removal struct{ Freed, Kept []Part }

// Part is some of a model's files.
type Part struct {
	// What describes them to people, with the reason if they were kept.
	What string
	// Size is their bytes, or 0 for a user's folder.
	Size int64
}

// Remove deletes one revision of a model from the Hub's cache, with its base and
// the weights prepared from it. It keeps files that another cached revision or
// checkpoint uses. Of a folder it deletes only the prepared weights.
//
// It uses no network. Of options, only CacheDir applies. With an error, the
// Removal has what was done until then.
func Remove(ctx context.Context, spec string, options Options) (removal Removal, err error) {
	if spec == "" {
		return removal, errors.New("the model's name is empty; name the model to remove")
	}
	derived := options.derived()
	_, at, err := parse(spec)
	if err != nil {
		// A folder that has been deleted may have left prepared weights.
		dir, _ := filepath.Abs(spec)
		if dirs := derived.ofPlace(place{dir: dir}); len(dirs) > 0 {
			err = removal.removeDerived(dirs)
		}
		return removal, err
	}
	if at.dir != "" {
		removal.keep(0, "the folder %s, since gavel never deletes a folder of yours", at.dir)
		err = removal.removeDerived(derived.ofPlace(at))
		return removal, err
	}
	if _, err := at.source(offline); err != nil {
		return removal, err
	}
	all, err := scanCache()
	if err != nil {
		return removal, err
	}
	i := slices.IndexFunc(all, func(c *cached) bool { return c.isAt(at) })
	if i < 0 {
		err = notCached(spec, at, all)
		if dirs := derived.ofPlace(at); len(dirs) > 0 && len(alike(at, all)) == 0 {
			err = removal.removeDerived(dirs)
		}
		return removal, err
	}
	if err := ctx.Err(); err != nil {
		return removal, err
	}
	err = removal.removeCached(ctx, all[i], all, derived)
	return removal, err
}

func (r *Removal) removeCached(ctx context.Context, c *cached, all []*cached, derived derived) error {
	others := slices.DeleteFunc(slices.Clone(all), func(other *cached) bool { return other == c })
	user := needing(c.snapshot, others)
	if user != nil && c.subfolder == "" {
		return fmt.Errorf("%s is the base of %s; remove that first", c.spec(), user.spec())
	}
	// The checkpoint goes last, because it is what leads to the rest.
	if err := r.removeDerived(derived.of(c, all)); err != nil {
		return err
	}
	if err := r.removeBase(c.base, others); err != nil {
		return err
	}
	// An unfinished download does not say whose it is.
	awaited := slices.ContainsFunc(others, func(other *cached) bool {
		return (other.repo == c.repo || other.base.repo == c.repo) && other.describe(ctx).State == Partial
	})
	return r.removeFiles(c.snapshot, "the checkpoint", !awaited)
}

// needing returns a checkpoint that has s as its base, or nil.
func needing(s snapshot, all []*cached) *cached {
	for _, c := range all {
		if c.base.repo == s.repo && c.base.commit == s.commit {
			return c
		}
	}
	return nil
}

// alike names the cached revisions of a place.
func alike(at place, all []*cached) (specs []string) {
	for _, c := range all {
		if c.at(at.revision) == at {
			specs = append(specs, c.spec())
		}
	}
	return specs
}

func notCached(spec string, at place, all []*cached) error {
	if specs := alike(at, all); len(specs) > 0 {
		return fmt.Errorf("%s is not in the cache at that revision; name one of %s", spec, strings.Join(specs, ", "))
	}
	return fmt.Errorf("%s is no decision model in the cache; `gavel list` shows those that are", spec)
}

func (r *Removal) keep(size int64, format string, args ...any) {
	r.Kept = append(r.Kept, Part{fmt.Sprintf(format, args...), size})
}

func (r *Removal) removeDerived(dirs []string) error {
	size := sizeOf(dirs)
	err := removeDerived(dirs)
	if freed := size - sizeOf(dirs); freed > 0 {
		r.Freed = append(r.Freed, Part{"prepared weights", freed})
	}
	return err
}

func (r *Removal) removeBase(base snapshot, others []*cached) error {
	if len(base.files) == 0 {
		return nil
	}
	what := "the base " + base.repo.ID
	if user := needing(base, others); user != nil {
		r.keep(base.size(), "%s, which %s needs", what, user.spec())
		return nil
	}
	for _, file := range base.files {
		if file != "config.json" && !strings.Contains(file, ".safetensors") {
			r.keep(base.size(), "%s, which another program may use, since gavel did not download its %s; it is in %s",
				what, file, base.repo.Path())
			return nil
		}
	}
	return r.removeFiles(base, what, len(base.repo.Commits()) == 1)
}

func (r *Removal) removeFiles(s snapshot, what string, leftovers bool) error {
	removed, err := s.repo.Remove(s.commit, s.files, leftovers)
	if removed.Freed > 0 || err == nil {
		r.Freed = append(r.Freed, Part{what, removed.Freed})
	}
	if removed.Shared > 0 {
		r.keep(removed.Shared, "files that another revision or checkpoint of %s uses", s.repo.ID)
	}
	if removed.Stored > 0 {
		r.keep(removed.Stored, "Xet blobs of %s in %s, which Python shares between repositories; "+
			"`hf cache prune` frees those that no other uses", what, s.repo.XetStore())
	}
	return err
}
