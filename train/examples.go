package train

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"gavel/internal/matvec"
	"gavel/model"
	"gavel/model/head"
	"gavel/model/tree"
	"gavel/tokenize"
)

const folds = 5

// digest identifies a text. Sorting by it is a shuffle that does not depend on the order of the rows.
type digest [16]byte

// text stands for all the rows that the encoder cannot tell apart, or only by their case.
type text struct {
	digest digest
	tokens []int32
	vector []float32
	// centred is the vector as the regression reads it.
	centred []float32
	ngrams  head.Sparse
}

func (t *text) compare(other *text) int { return slices.Compare(t.digest[:], other.digest[:]) }

// task is one question, with each of its texts once.
type task struct {
	*question
	// examples are in the order of their texts' digests.
	examples []*example
}

// example is a text with all its labels for one question. So duplicates never straddle two folds.
type example struct {
	*text
	labels []label
	// target is the mean of the labels' probabilities, and truth the option that most of them name.
	target []float32
	truth  int
	// rank counts the examples of the same truth that come before it.
	rank, fold int
	// nearest is its similarity with the nearest other example that the head keeps.
	nearest float64
}

// tokenize gives each row its text, and each choice its hints.
func (c *corpus) tokenize(tokenizer tokenize.Tokenizer) (err error) {
	for _, r := range c.rows {
		r.text, err = c.textOf(tokenizer, r.content)
		if err != nil {
			return fmt.Errorf("%s: %w", r.place, err)
		}
	}
	for _, q := range c.questions {
		if q.Type != model.Choice {
			continue
		}
		for _, option := range q.Options {
			words := strings.ReplaceAll(option.Label, "_", " ")
			if !option.Description.IsBlank() {
				words += ": " + tree.Text(option.Description)
			}
			hint, err := c.textOf(tokenizer, words)
			if err != nil {
				return fmt.Errorf("question %.80q: %w", q.ID, err)
			}
			q.hints = append(q.hints, hint)
		}
	}
	return nil
}

func (c *corpus) textOf(tokenizer tokenize.Tokenizer, content string) (*text, error) {
	folded, err := tokenizer.Encode(strings.ToLower(content))
	if err != nil {
		return nil, err
	}
	data, _ := binary.Append(nil, binary.LittleEndian, folded) // The type has a fixed size.
	sum := sha256.Sum256(data)
	key := digest(sum[:])
	if known, found := c.texts[key]; found {
		return known, nil
	}
	tokens, err := tokenizer.Encode(content)
	c.texts[key] = &text{digest: key, tokens: tokens}
	return c.texts[key], err
}

// tasks returns one for each question, and the texts that any of them needs.
func (c *corpus) tasks() (tasks []*task, texts []*text) {
	needed := map[*text]bool{}
	for _, q := range c.questions {
		t := newTask(q)
		tasks = append(tasks, t)
		for _, e := range t.examples {
			needed[e.text] = true
		}
		for _, hint := range q.hints {
			needed[hint] = true
		}
	}
	return tasks, slices.SortedFunc(maps.Keys(needed), (*text).compare)
}

func newTask(q *question) *task {
	byText := map[*text][]label{}
	for _, l := range q.labels {
		byText[l.row.text] = append(byText[l.row.text], l)
	}
	t := &task{question: q}
	counts := make([]int, len(q.Options))
	for _, text := range slices.SortedFunc(maps.Keys(byText), (*text).compare) {
		e := newExample(text, byText[text], len(q.Options))
		e.rank = counts[e.truth]
		counts[e.truth]++
		t.examples = append(t.examples, e)
	}
	// Dealt out option by option, so that each fold has its share of every one.
	byTruth := slices.Clone(t.examples)
	slices.SortStableFunc(byTruth, func(a, b *example) int { return cmp.Compare(a.truth, b.truth) })
	for i, e := range byTruth {
		e.fold = i % folds
	}
	return t
}

// newExample lets the files' own labels overrule a model's.
func newExample(t *text, labels []label, options int) *example {
	if slices.ContainsFunc(labels, func(l label) bool { return !l.byModel }) {
		labels = slices.DeleteFunc(labels, func(l label) bool { return l.byModel })
	}
	votes, sum := make([]float64, options), make([]float64, options)
	for _, l := range labels {
		votes[l.option]++
		if l.probabilities == nil {
			sum[l.option]++
		} else {
			floats.AddScaled(sum, 1/floats.Sum(l.probabilities), l.probabilities) // A reply's are rounded.
		}
	}
	e := &example{text: t, labels: labels, target: make([]float32, options), truth: floats.MaxIdx(votes)}
	for i := range sum {
		e.target[i] = float32(sum[i] / float64(len(labels)))
	}
	return e
}

// hintsAreMeaningful tells options such as "billing" from codes such as "C7", which would only be noise.
// A code is nearer to its own option's examples than to another's about half of the time.
func (t *task) hintsAreMeaningful() bool {
	if t.hints == nil {
		return false
	}
	options, width := len(t.hints), len(t.hints[0].centred)
	means, counts := make([]float32, options*width), make([]float32, options)
	for _, e := range t.examples {
		counts[e.truth]++
	}
	for _, e := range t.examples {
		blas32.Implementation().Saxpy(width, 1/counts[e.truth], e.centred, 1, means[e.truth*width:], 1)
	}
	similarities, nearer := make([]float32, options), 0
	for own, hint := range t.hints {
		matvec.Multiply(similarities, means, hint.centred)
		for _, other := range similarities {
			if similarities[own] > other {
				nearer++
			}
		}
	}
	return float64(nearer) > 0.75*float64(options*(options-1))
}
