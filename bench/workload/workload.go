// Package workload supplies the requests of a benchmark: database routing, the
// three speed cells, a mix of hard questions, an agent's tasks, or a user's file or log.
package workload

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"gavel/bench/agent"
	"gavel/bench/internal/record"
	"gavel/dataset"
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
	// Databases is the folder of BIRDAgent, in place of BIRD's. Agent reads it.
	Databases string
	Agent     *agent.Agent
	// Hard is a file from gavel workload, whose hard rows mark the agent's questions of the same text.
	Hard string
	// Options are for a file.
	dataset.Options
}

// Check refuses an option that none of the named workloads would use.
func (o Options) Check(names ...string) error {
	hasFile := slices.ContainsFunc(names, func(name string) bool { return !IsBuiltin(name) })
	switch {
	case slices.Contains(names, BIRDAgent):
		return o.checkAgent(names)
	case o.Databases != "":
		return errors.New("--databases is for an agent; add --workload bird-agent")
	case o.Hard != "":
		return errors.New("--hard is for an agent; add --workload bird-agent, or give --workload the marked file")
	case o.IsSet() && !hasFile:
		return errors.New("--questions and the column flags describe a labelled file, and a built-in workload " +
			"has its own question; add --workload FILE, or write ./NAME for a file")
	case o.Labels != "" && !slices.ContainsFunc(names, IsRouting):
		return errors.New("--labels applies to the workloads routing, bird and bird-243 only; drop it")
	case o.Data != "" && !slices.ContainsFunc(names, IsBIRD):
		return errors.New("--data applies to the workloads bird, bird-243 and bird-agent only; " +
			"add --workload bird, or drop it")
	}
	return nil
}

// Workload is one request, asked about many states.
type Workload struct {
	Name, Credit string
	// QuestionSet is every item's, unless they are Varied. Only a file's has its RequestJSON.
	*dataset.QuestionSet
	Varied bool
	// Warmup is the excluded first request.
	Warmup Item
	// Size is the number of items in a pass.
	Size int
	// Notes tell the user how a file was read.
	Notes []string
	// Databases are what an agent chooses among. Request then is a router's.
	Databases []agent.Database

	pool []Item
	// log is nil unless the items are logged calls.
	log *record.CallLog
	// fresh gives every pass new items, so that no server's cache can answer.
	fresh bool
	// byQuestion scores every question of a request. ownQuestions says that a file's rows carried them.
	byQuestion, ownQuestions bool
}

// Item is one state, with its questions. Its Labels are those of the first ones, and may be none.
type Item struct {
	dataset.Example
	// Key orders the sample, and is what digests cover: in a table, the row's number.
	Key string
	// Task is the question of an agent's workload.
	Task *agent.Question
}

// Label is the right answer to the first question, or nil.
func (item Item) Label() *string { return cmp.Or(item.Labels[:min(len(item.Labels), 1)]...) }

// IsLog reports whether the items are logged calls, whose labels are a model's answers.
func (w *Workload) IsLog() bool { return w.log != nil }

// HasLabels reports whether any item, in the sample or not, has a right answer.
func (w *Workload) HasLabels() bool {
	return slices.ContainsFunc(w.pool, func(item Item) bool {
		return slices.ContainsFunc(item.Labels, func(label *string) bool { return label != nil })
	})
}

// Open returns a built-in workload by its name, or else reads a file.
func Open(ctx context.Context, name string, options Options) (w *Workload, err error) {
	if IsBuiltin(name) {
		w, err = openBuiltin(ctx, name, options)
	} else {
		w, err = openFile(ctx, name, options)
	}
	if err != nil {
		return nil, err
	}
	for i, item := range w.pool {
		w.pool[i].Key = cmp.Or(item.Key, item.ID)
		w.pool[i].QuestionSet = cmp.Or(item.QuestionSet, w.QuestionSet)
	}
	w.Size = cmp.Or(w.Size, len(w.pool))
	if name != Mixed {
		shuffle(w.pool, options.Seed)
	}
	if options.Limit > len(w.pool) {
		w.Notes = append(w.Notes, fmt.Sprintf("%s has %d questions, fewer than the limit", w.Name, len(w.pool)))
	}
	if options.Limit > 0 {
		w.Size = min(options.Limit, len(w.pool))
	}
	if w.Warmup.State == nil {
		// A refused warm-up ends the run, so take the request least likely to be too long.
		length := func(item Item) int { return len(item.State) + len(item.QuestionSet.RequestJSON) }
		shortest := slices.MinFunc(w.pool, func(a, b Item) int { return length(a) - length(b) })
		w.Warmup = Item{State: shortest.State, QuestionSet: shortest.QuestionSet, Task: shortest.Task}
	}
	return w, nil
}

// shuffle sorts by a hash, so that a seed means the same in every version of Go
// and a smaller sample is the start of a larger one.
func shuffle(items []Item, seed uint64) {
	key := func(item Item) string { return cmp.Or(item.Key, item.ID) }
	ranks := make(map[string][]byte, len(items))
	for _, item := range items {
		rank := sha256.Sum256(fmt.Appendf(nil, "%d:%s", seed, key(item)))
		ranks[key(item)] = rank[:]
	}
	slices.SortFunc(items, func(a, b Item) int { return bytes.Compare(ranks[key(a)], ranks[key(b)]) })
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
