package train

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/head"
	"gavel/model/tree"
)

// corpus is the rows of all files, and the questions that are asked of them.
type corpus struct {
	rows      []*row
	questions []*question
	byDigest  map[string]*question
	// parsed has the questions of each distinct request, by its JSON.
	parsed map[string][]asked
	texts  map[digest]*text
}

// row is a table's row or a logged call.
type row struct {
	// place names the file and the line.
	place   string
	state   json.RawMessage
	set     *dataset.QuestionSet
	asked   []asked
	content string
	// isCall rows are not for the teacher: a busy server's log would run up a bill.
	isCall bool
	text   *text
}

// question is known by its digest, whatever the files call it.
type question struct {
	model.Question
	// names are its options as people write them.
	names  []string
	labels []label
	// hints are texts made of a choice's options. They are learnt from, and never tested on.
	hints []*text
}

// asked is a question as one request has it, perhaps with the options in another order.
type asked struct {
	*question
	// order has the index in question.Options of each of the request's options.
	order []int
}

// label is one row's answer to one question.
type label struct {
	row    *row
	option int
	// probabilities follow the question's options, or are nil.
	probabilities []float64
	// byModel says that a teacher gave it, or a log.
	byModel bool
}

func readCorpus(ctx context.Context, c Config) (*corpus, error) {
	all := &corpus{byDigest: map[string]*question{}, parsed: map[string][]asked{}, texts: map[digest]*text{}}
	c.Read.LabelsOptional = true
	for _, path := range c.Files {
		if err := all.read(ctx, c, path); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (c *corpus) read(ctx context.Context, config Config, path string) error {
	source, err := dataset.Open(ctx, path, config.Read)
	if err != nil {
		return err
	}
	defer source.Close()
	if source.IsLog() {
		return c.readLog(ctx, config, source)
	}
	file, err := source.Read(ctx)
	if err != nil {
		return err
	}
	config.logf("%s", file.Note)
	unlabelled := 0
	for _, example := range file.Examples {
		if err := c.add(source, example); err != nil {
			return err
		}
		if !example.IsLabelled() {
			unlabelled++
		}
	}
	if unlabelled > 0 && config.Teacher == nil {
		config.logf("%s: %s rows have no label and are left out; --teacher would label them",
			source.Name, plain.Count(unlabelled))
	}
	return nil
}

// readLog keeps only the answers of a fallback or of another service. A head that learnt
// from its own would grow sure of its mistakes.
func (c *corpus) readLog(ctx context.Context, config Config, source *dataset.Source) error {
	var used, own int
	log, err := source.Calls(func(example dataset.Example) error {
		for i, answer := range example.Call.Reply.Answers {
			if answer.Local && example.Labels[i] != nil {
				example.Labels[i] = nil
				own++
			}
		}
		if !example.IsLabelled() {
			return ctx.Err()
		}
		used++
		return c.add(source, example)
	})
	if err != nil {
		return err
	}
	config.logf("%s", log.Note)
	if own > 0 {
		config.logf("%s: learning from the fallback's answers in %s calls, and not from the local model's %s",
			source.Name, plain.Count(used), plain.Count(own))
	}
	return nil
}

func (c *corpus) add(source *dataset.Source, example dataset.Example) error {
	r := &row{
		place: source.At(example.Line), state: example.State, set: example.QuestionSet, isCall: example.Call != nil,
	}
	state, err := model.ParseValue(example.State)
	if err != nil {
		return fmt.Errorf("%s: %w", r.place, err)
	}
	r.content = head.Text(state)
	r.asked, err = c.questionsOf(example.QuestionSet)
	if err != nil {
		return fmt.Errorf("%s: %w", r.place, err)
	}
	for i, given := range example.Labels {
		if given == nil {
			continue
		}
		var probabilities []float64
		if example.Golds != nil {
			probabilities = example.Golds[i].Probabilities
		}
		r.asked[i].addLabel(r, slices.Index(example.QuestionSet.Questions[i].Labels, *given), probabilities, r.isCall)
	}
	c.rows = append(c.rows, r)
	return nil
}

// addLabel takes an option and probabilities in the request's order.
func (a asked) addLabel(r *row, option int, probabilities []float64, byModel bool) {
	l := label{row: r, option: a.order[option], byModel: byModel}
	if slices.ContainsFunc(probabilities, func(p float64) bool { return p > 0 }) {
		l.probabilities = make([]float64, len(a.order))
		for i, p := range probabilities {
			l.probabilities[a.order[i]] = p
		}
	}
	a.labels = append(a.labels, l)
}

func (c *corpus) questionsOf(set *dataset.QuestionSet) ([]asked, error) {
	if known, found := c.parsed[string(set.RequestJSON)]; found {
		return known, nil
	}
	request, err := model.ReadRequest(tree.With(set.Request, "state", model.Text("")))
	if err != nil {
		return nil, err
	}
	all := make([]asked, len(request.Questions))
	for i, q := range request.Questions {
		all[i].question = c.questionFor(q, set.Questions[i].Names())
		// Such questions would be merged, and the head would give one's answer for the other.
		twin := slices.IndexFunc(all[:i], func(a asked) bool { return a.question == all[i].question })
		if twin >= 0 && q.Instructions.IsBlank() {
			return nil, fmt.Errorf("the questions %.80q and %.80q differ only in their ids, "+
				"which a head does not read; give each its own instructions", request.Questions[twin].ID, q.ID)
		}
		for _, option := range q.Options {
			sameLabel := func(o model.Option) bool { return o.Label == option.Label }
			all[i].order = append(all[i].order, slices.IndexFunc(all[i].Options, sameLabel))
		}
	}
	c.parsed[string(set.RequestJSON)] = all
	return all, nil
}

func (c *corpus) questionFor(q model.Question, names []string) *question {
	if known, found := c.byDigest[q.Digest()]; found {
		return known
	}
	q.OptionOrder = nil
	// A log may have two wordings under one id.
	if slices.ContainsFunc(c.questions, func(other *question) bool { return other.ID == q.ID }) {
		q.ID = fmt.Sprintf("%s_%.8s", q.ID, q.Digest())
	}
	added := &question{Question: q, names: slices.Clone(names)}
	if q.Type == model.Score {
		for i, level := range q.Options {
			added.names[i] = tree.Text(level.Description)
		}
	}
	c.questions = append(c.questions, added)
	c.byDigest[q.Digest()] = added
	return added
}

// checkLabels refuses a question that a head could not learn.
func (c *corpus) checkLabels() error {
	if len(c.questions) == 0 {
		return errors.New("there is nothing to learn from: no row has a label, and no call an answer from a fallback")
	}
	for _, q := range c.questions {
		if len(q.Options) < 2 {
			return fmt.Errorf("question %.80q has one option, so there is nothing to learn; give it two or more", q.ID)
		}
		if len(q.labels) == 0 {
			return fmt.Errorf("question %.80q has no labels; add a column of that name, name one with --label-column, "+
				"or have --teacher label the rows", q.ID)
		}
		missing := q.optionsWithoutLabel()
		if len(missing) > 0 {
			return fmt.Errorf("question %.80q has no example of %s; label some rows so, "+
				"or leave the option or the question out of --questions", q.ID, listSome(missing))
		}
	}
	return nil
}

func (q *question) optionsWithoutLabel() (quoted []string) {
	seen := make([]bool, len(q.Options))
	for _, l := range q.labels {
		seen[l.option] = true
	}
	for i, name := range q.names {
		if !seen[i] {
			quoted = append(quoted, fmt.Sprintf("%.80q", name))
		}
	}
	return quoted
}

// listSome keeps a list short enough to read.
func listSome(items []string) string {
	const most = 10
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
