// Package workload supplies the requests of a benchmark: database routing, the
// three speed cells, a mix of hard questions, or a user's file.
package workload

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"gavel/bench/internal/jsonobject"
	"gavel/bench/internal/record"
)

// Options choose among a workload's forms.
type Options struct {
	// Limit, when above 0, is the size of a seeded sample.
	Limit int
	Seed  uint64
	// Labels is how the databases are shown: aliases (the default), names or both.
	Labels string
	// Data is a copy of BIRD. Without one it is downloaded into CacheDir, with a progress bar on Log.
	Data, CacheDir string
	Log            io.Writer
	// Question is the file that defines the question for a user's own workload.
	Question string
	// TextColumn and LabelColumn, when empty, are found by their usual names.
	TextColumn, LabelColumn string
	// LabelsOptional accepts a file in which some rows, or all, have no label.
	LabelsOptional bool
}

// Workload is one request, asked about many states.
type Workload struct {
	Name, Credit string
	// Request is the body, whose state each item replaces.
	Request   jsonobject.Object
	Questions []Question
	// Varied says that each item has its own, which For finds. Those above are the warm-up's.
	Varied bool
	// Warmup is the state of the excluded first request.
	Warmup json.RawMessage
	// Size is the number of items in a pass.
	Size int
	// Notes tell the user how a file was read.
	Notes []string

	pool []Item
	// fresh gives every pass new items, so that no server's cache can answer.
	fresh bool
}

// Item is one state. Label is nil where no answer is known to be right.
type Item struct {
	ID    string
	State json.RawMessage
	Label *string

	// asks, when set, has the item's own request and questions.
	asks *Workload
}

// For returns the workload whose Request and Questions apply to the item.
func (w *Workload) For(item Item) *Workload { return cmp.Or(item.asks, w) }

// Open returns a built-in workload by its name, or else reads a file.
func Open(ctx context.Context, name string, options Options) (w *Workload, err error) {
	if IsBuiltin(name) {
		w, err = openBuiltin(ctx, name, options)
	} else {
		w, err = openFile(name, options)
	}
	if err != nil {
		return nil, err
	}
	if w.Questions, err = parseQuestions(w.Request); err != nil {
		return nil, err
	}
	if !w.Varied {
		shuffle(w.pool, options.Seed)
	}
	if options.Limit > len(w.pool) {
		w.Notes = append(w.Notes, fmt.Sprintf("%s has %d questions, fewer than the limit", w.Name, len(w.pool)))
	}
	if options.Limit > 0 {
		w.Size = min(options.Limit, len(w.pool))
	}
	if w.Warmup == nil {
		// A refused warm-up ends the run, so take the state least likely to be too long.
		w.Warmup = slices.MinFunc(w.pool, func(a, b Item) int { return len(a.State) - len(b.State) }).State
	}
	return w, nil
}

// shuffle sorts by a hash, so that a seed means the same in every version of Go
// and a smaller sample is the start of a larger one.
func shuffle(items []Item, seed uint64) {
	ranks := make(map[string][]byte, len(items))
	for _, item := range items {
		rank := sha256.Sum256(fmt.Appendf(nil, "%d:%s", seed, item.ID))
		ranks[item.ID] = rank[:]
	}
	slices.SortFunc(items, func(a, b Item) int { return bytes.Compare(ranks[a.ID], ranks[b.ID]) })
}

// Items returns the items of a pass, counted from 0 over loads and repeats.
func (w *Workload) Items(pass int) []Item {
	if !w.fresh {
		return w.pool[:w.Size]
	}
	items := make([]Item, w.Size)
	for i := range items {
		items[i] = w.pool[(pass*w.Size+i)%len(w.pool)]
	}
	return items
}

// Describe returns the workload's entry in a result file.
func (w *Workload) Describe() record.Workload {
	digest, options := sha256.New(), w.Questions[0].Labels
	digest.Write(w.Request.Without("state").JSON())
	for _, item := range w.Items(0) {
		fmt.Fprintf(digest, "\n%s %s", item.ID, item.State)
		if item.Label != nil {
			fmt.Fprintf(digest, " %q", *item.Label)
		}
		if w.Varied {
			digest.Write(item.asks.Request.JSON())
			options = nil
		}
	}
	return record.Workload{
		Name: w.Name, Credit: w.Credit, Digest: fmt.Sprintf("%x", digest.Sum(nil)[:8]),
		Items: w.Size, Options: options,
	}
}
