package builder

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"gavel/bench/internal/record"
	"gavel/internal/replace"
	"gavel/model/tree"
)

const (
	markedFile  = "marked.jsonl"
	similarFile = "similar.jsonl"
	randomFile  = "random.jsonl"
	summaryFile = "summary.json"
)

// output is a workload that is to be written.
type output struct {
	file     string
	examples []*example
	// options is nil where a question keeps all the classes. tag then is empty.
	options func(*example) []int
	tag     string
}

func (b *build) sample(examples []*example) []*example {
	if b.Limit == 0 || b.Limit >= len(examples) {
		return examples
	}
	return shuffled(examples, func(e *example) string { return e.id }, b.Seed, "sample")[:b.Limit]
}

func (b *build) marked() output { return output{file: markedFile, examples: b.sample(b.examples)} }

// paired asks the questions of the tightest group twice: among that group, and among
// classes drawn from all. It is empty if there is nothing else to draw.
func (b *build) paired(vectors [][]float32) []output {
	// A class with no examples has no place to be near or far.
	var present, classOf []int
	for _, e := range b.examples {
		if !slices.Contains(present, e.class) {
			present = append(present, e.class)
		}
		classOf = append(classOf, slices.Index(present, e.class))
	}
	if len(present) <= b.Others+1 {
		return nil
	}
	cosines := newSimilarity(vectors, classOf, len(present))
	var group []int
	members := cosines.tightest(b.Others + 1)
	for _, member := range members {
		group = append(group, present[member])
		b.summary.Group = append(b.summary.Group, b.classes[present[member]])
	}
	b.summary.GroupCosine, b.summary.AllCosine = cosines.mean(members), cosines.mean(indices(len(present)))
	isOutside := func(e *example) bool { return !slices.Contains(group, e.class) }
	examples := b.sample(slices.DeleteFunc(slices.Clone(b.examples), isOutside))
	among := func(classes []int) func(*example) []int {
		return func(e *example) []int { return b.draw(e, classes) }
	}
	return []output{
		{similarFile, examples, among(group), record.SimilarTag},
		{randomFile, examples, among(present), record.RandomTag},
	}
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// draw gives a question's right option the same place among any classes, so that a liking for one place cancels out.
func (b *build) draw(e *example, classes []int) []int {
	others := slices.DeleteFunc(slices.Clone(classes), func(class int) bool { return class == e.class })
	others = shuffled(others, func(class int) string { return b.classes[class] }, b.Seed, "options", e.id)[:b.Others]
	place := shuffled(indices(b.Others+1), strconv.Itoa, b.Seed, "place", e.id)[0]
	return slices.Insert(others, place, e.class)
}

// checkOut lets a build replace only what a build wrote.
func (b *build) checkOut() error {
	var earlier Summary
	text, _ := os.ReadFile(filepath.Join(b.Out, summaryFile))
	err := json.Unmarshal(text, &earlier)
	ours := err == nil && earlier.Format == summaryFormat && earlier.Version == summaryVersion
	input, _ := os.Stat(b.File)
	for _, name := range []string{summaryFile, markedFile, similarFile, randomFile} {
		path := filepath.Join(b.Out, name)
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return fmt.Errorf("%w; give --out a folder", err)
		case !ours || os.SameFile(info, input):
			return fmt.Errorf("%s would be replaced; choose another --out", path)
		}
	}
	return nil
}

// write removes what an earlier build left first, so that a kill leaves no pair from two builds.
func (b *build) write(workloads []output) error {
	for _, name := range []string{markedFile, similarFile, randomFile} {
		if err := os.Remove(filepath.Join(b.Out, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	b.summarise(workloads)
	summary, err := json.MarshalIndent(b.summary, "", "  ")
	if err != nil {
		return err
	}
	if err := replace.WriteBytes(filepath.Join(b.Out, summaryFile), 0o666, append(summary, '\n')); err != nil {
		return err
	}
	for _, w := range workloads {
		rows := func(file io.Writer) error { return b.writeRows(file, w) }
		if err := replace.Write(filepath.Join(b.Out, w.file), 0o666, rows); err != nil {
			return err
		}
	}
	return nil
}

// row is in the layout of laya-evals, with why it is hard or not.
type row struct {
	ID        string            `json:"id"`
	State     json.RawMessage   `json:"state"`
	Questions json.RawMessage   `json:"questions"`
	Expected  map[string]string `json:"expected"`
	Tags      []string          `json:"tags"`
	Elsewhere int               `json:"neighbours_elsewhere"`
	Votes     []string          `json:"model_labelled_votes,omitempty"`
}

func (b *build) writeRows(file io.Writer, w output) error {
	out := bufio.NewWriter(file)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	for _, e := range w.examples {
		if err := lines.Encode(b.row(w, e)); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (b *build) row(w output, e *example) row {
	question, tags := b.question, []string{}
	if w.options != nil {
		// An order of the classes is none of these options.
		question = tree.Without(tree.With(question, "criteria", b.criteria(w.options(e))), "option_order")
		tags = append(tags, w.tag)
	}
	if b.isHard(e) {
		tags = append(tags, record.HardTag)
		if len(b.Jury) > 0 {
			tags = append(tags, record.JuryTag)
		}
	}
	return row{
		ID: e.id, State: tree.JSON(e.state), Questions: tree.JSON(tree.Of(b.id, question)),
		Expected: map[string]string{b.id: b.classes[e.class]}, Tags: tags, Elsewhere: len(e.rivals), Votes: e.votes,
	}
}
