// Package builder makes hard routing workloads of a labelled file. It marks the
// questions whose neighbours belong to other classes, picks a group of similar
// classes, and asks that group's questions among similar options and among random ones.
package builder

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"gavel/bench/workload"
	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
	"gavel/target"
)

// The defaults are those of AIMultiple's article.
const (
	DefaultNeighbours = 20
	DefaultElsewhere  = 5
	DefaultOthers     = 10
)

// Config describes a build.
type Config struct {
	// File has one choice question, whose options are the classes, or is routing or bird. Out is a folder.
	File, Out string
	// Options say how it is read. Their Limit, when above 0, is the most questions in a workload.
	workload.Options
	// Embeddings is a Hub id, a folder or an OpenAI-style URL.
	Embeddings target.Target
	// A question is hard if Elsewhere of its Neighbours have other classes, and most of any Jury agrees.
	Neighbours, Elsewhere int
	Jury                  []target.Target
	// Others is the number of wrong options in the paired workloads.
	Others int

	// Concurrency, Retries and Timeout are for the requests to URLs.
	Concurrency, Retries int
	Timeout              time.Duration
}

type example struct {
	id    string
	state model.Value
	class int
	// rivals are the classes of its neighbours that are not its own, the nearest first.
	rivals []int
	votes  []string
}

type build struct {
	Config
	// question is the file's, whose options are classes.
	question model.Value
	id       string
	classes  []string
	examples []*example
	jury     jury
	summary  Summary
}

// Build writes the workloads into c.Out. It checks what it can before it embeds.
func Build(ctx context.Context, c Config) (*Summary, error) {
	b := &build{Config: c}
	b.Log = cmp.Or(c.Log, io.Discard)
	if err := c.check(); err != nil {
		return nil, err
	}
	if err := b.read(ctx); err != nil {
		return nil, err
	}
	if err := b.checkOut(); err != nil {
		return nil, err
	}
	defer b.jury.close()
	if err := b.seatJury(ctx); err != nil {
		return nil, err
	}
	vectors, err := b.findNeighbours(ctx)
	if err != nil {
		return nil, err
	}
	workloads := append([]output{b.marked()}, b.paired(vectors)...)
	if err := os.MkdirAll(c.Out, 0o777); err != nil {
		return nil, err
	}
	if err := b.judge(ctx, b.suspects(workloads)); err != nil {
		return nil, err
	}
	return &b.summary, b.write(workloads)
}

func (c Config) check() error {
	switch {
	case c.Out == "":
		return errors.New("there is nowhere to write; add --out FOLDER")
	case c.Elsewhere < 1 || c.Elsewhere > c.Neighbours:
		return fmt.Errorf("--elsewhere is %d; use 1 to the %d of --neighbours", c.Elsewhere, c.Neighbours)
	case c.Others < 1 || c.Concurrency < 1 || c.Timeout <= 0:
		return errors.New("--others, --concurrency and --timeout must be above 0")
	case c.Limit < 0 || c.Retries < 0:
		return errors.New("--limit and --retries cannot be negative")
	}
	return c.Check(c.File)
}

func (c Config) open(ctx context.Context, t target.Target) (*target.Client, error) {
	client, err := t.Open(ctx)
	if err != nil {
		return nil, err
	}
	client.Timeout, client.Retries = c.Timeout, c.Retries
	return client, nil
}

// readFile takes a built-in routing workload, whole, as if it were a file.
func (c Config) readFile(ctx context.Context) (*dataset.File, error) {
	if !workload.IsRouting(c.File) {
		return dataset.Read(ctx, c.File, c.Options.Options)
	}
	c.Limit = 0
	w, err := workload.Open(ctx, c.File, c.Options)
	if err != nil {
		return nil, err
	}
	file := &dataset.File{QuestionSet: w.QuestionSet, Note: w.Credit}
	for _, item := range w.Items(0) {
		file.Examples = append(file.Examples, item.Example)
	}
	return file, nil
}

func (b *build) read(ctx context.Context) error {
	file, err := b.readFile(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(b.Log, plain.Line(file.Note))
	q := file.Questions[0]
	switch {
	case file.Varied || len(file.Questions) > 1 || q.Type != model.Choice:
		return fmt.Errorf("%s must be labelled for one choice question, whose options are the classes; "+
			"name it with --questions", b.File)
	case len(file.Examples) <= b.Neighbours:
		return fmt.Errorf("%s has %d examples, too few for %d neighbours each; add more, or lower --neighbours",
			b.File, len(file.Examples), b.Neighbours)
	}
	b.question = tree.At(file.Request, "questions", q.ID)
	b.id, b.classes = q.ID, q.Labels
	for _, e := range file.Examples {
		if e.Labels[0] == nil {
			return fmt.Errorf("the row %s of %s has no label; add one, or delete the row", e.ID, b.File)
		}
		state, err := model.ParseValue(e.State)
		if err != nil {
			return err
		}
		b.examples = append(b.examples, &example{id: e.ID, state: state, class: slices.Index(b.classes, *e.Labels[0])})
	}
	return nil
}

func (b *build) findNeighbours(ctx context.Context) ([][]float32, error) {
	texts, sizes := make([]string, len(b.examples)), map[int]int{}
	for i, e := range b.examples {
		texts[i] = tree.Text(e.state)
		sizes[e.class]++
	}
	b.summary = Summary{
		Format: summaryFormat, Version: summaryVersion, Examples: len(b.examples), Classes: len(sizes),
		Seed: b.Seed, Neighbours: b.Neighbours, Elsewhere: b.Elsewhere, Others: b.Others,
	}
	vectors, err := b.embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	found, err := nearest(ctx, vectors, b.Neighbours)
	if err != nil {
		return nil, err
	}
	for i, e := range b.examples {
		for _, neighbour := range found[i] {
			if class := b.examples[neighbour].class; class != e.class {
				e.rivals = append(e.rivals, class)
			}
		}
		if b.isSuspect(e) {
			b.summary.Suspects++
		}
		if b.Neighbours-(sizes[e.class]-1) >= b.Elsewhere {
			b.summary.InSmallClasses++
		}
	}
	return vectors, nil
}

func (b *build) isSuspect(e *example) bool { return len(e.rivals) >= b.Elsewhere }

func (b *build) isHard(e *example) bool {
	return b.isSuspect(e) && (len(b.Jury) == 0 || 2*count(e.votes, misleading) > len(b.Jury))
}

func count(votes []string, vote string) (n int) {
	for _, cast := range votes {
		if cast == vote {
			n++
		}
	}
	return n
}

func (b *build) criteria(classes []int) (criteria model.Value) {
	for _, class := range classes {
		criteria = tree.With(criteria, b.classes[class], tree.At(b.question, "criteria", b.classes[class]))
	}
	return criteria
}

// shuffled sorts by a hash, so that a seed means the same in every version of Go.
func shuffled[T any](items []T, name func(T) string, salt ...any) []T {
	ranks := map[string][]byte{}
	for _, item := range items {
		rank := sha256.Sum256(fmt.Appendln(nil, salt, name(item)))
		ranks[name(item)] = rank[:]
	}
	byRank := func(a, b T) int { return bytes.Compare(ranks[name(a)], ranks[name(b)]) }
	return slices.SortedFunc(slices.Values(items), byRank)
}
