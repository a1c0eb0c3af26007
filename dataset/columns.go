package dataset

import (
	"fmt"
	"slices"
	"strings"

	"gavel/internal/plain"
)

// columns finds the text and the labels among a header's or an object's names.
type columns struct {
	text column
	// parts are the text's columns, if its name is a list and no one column's.
	parts []column
	// labels has one for each question of --questions.
	labels []column
}

type column struct {
	role, flag string
	// names are the accepted ones.
	names []string
	// optional lets the column be absent.
	optional bool
}

// absent is the index of an optional column that is not there.
const absent = -1

// places are the indexes of the columns in one header.
type places struct {
	header       []string
	text, labels []int
	id           int
}

var (
	usualText = column{names: []string{
		"state", "text", "question", "input", "query", "prompt", "message", "utterance",
	}}
	usualLabels = []string{"label", "answer", "expected", "class", "category", "intent"}
)

func textColumn(names ...string) column {
	return column{role: "text", flag: "--text-column", names: names}
}

func newColumns(options Options, set *QuestionSet) (c columns, err error) {
	c.text = textColumn(slices.Clone(usualText.names)...)
	if options.TextColumn != "" {
		c.text = textColumn(options.TextColumn)
	} else if set == nil {
		c.text.names = slices.DeleteFunc(c.text.names, func(name string) bool { return name == "question" })
	}
	if strings.Contains(options.TextColumn, ",") {
		for name := range strings.SplitSeq(options.TextColumn, ",") {
			c.parts = append(c.parts, textColumn(strings.TrimSpace(name)))
		}
	}
	if set == nil {
		return c, nil
	}
	given, err := labelNames(options.LabelColumn, set.Questions)
	if err != nil {
		return c, err
	}
	for _, q := range set.Questions {
		label := column{role: fmt.Sprintf("%q label", q.ID), flag: "--label-column", names: []string{q.ID}}
		if len(set.Questions) == 1 {
			label.role, label.names = "label", slices.Clone(usualLabels)
			if !usualText.accepts(q.ID) {
				label.names = append(label.names, q.ID)
			}
		}
		if name, found := given[q.ID]; found {
			label.names = []string{name}
		} else {
			label.optional = options.LabelsOptional
		}
		c.labels = append(c.labels, label)
	}
	return c, nil
}

// labelNames reads --label-column. Names with no id follow the order of the questions.
func labelNames(list string, questions []Question) (map[string]string, error) {
	if list == "" {
		return nil, nil
	}
	if len(questions) == 1 {
		id := questions[0].ID
		return map[string]string{id: strings.TrimPrefix(list, id+"=")}, nil
	}
	named := map[string]string{}
	items := strings.Split(list, ",")
	for i, item := range items {
		id, name, hasID := strings.Cut(item, "=")
		id = strings.TrimSpace(id)
		known := slices.ContainsFunc(questions, func(q Question) bool { return q.ID == id })
		switch {
		case hasID && !known:
			return nil, fmt.Errorf("--label-column: there is no question %q", id)
		case !hasID && known:
			name = id
		case !hasID && len(items) == len(questions):
			id, name = questions[i].ID, id
		case !hasID:
			return nil, fmt.Errorf("--label-column: %q could belong to any of %d questions; write ID=%[1]s",
				id, len(questions))
		}
		if _, twice := named[id]; twice {
			return nil, fmt.Errorf("--label-column: the question %q has two columns; write ID=NAME once for each", id)
		}
		named[id] = name
	}
	return named, nil
}

func (c columns) textIn(header []string) []column {
	if c.parts == nil || len(c.text.matches(header)) > 0 {
		return []column{c.text}
	}
	return c.parts
}

// fit is 2 if header names a text and a label, if perhaps ambiguously, and 1 for a text alone.
func (c columns) fit(header []string) int {
	named := func(c column) bool { return len(c.matches(header)) > 0 }
	switch {
	case !slices.ContainsFunc(c.textIn(header), named):
		return 0
	case !slices.ContainsFunc(c.labels, named):
		return 1
	}
	return 2
}

// find lets the text be absent if sparse, since an object may leave out an empty cell.
func (c columns) find(header []string, sparse bool) (p places, err error) {
	p.header = header
	p.id = absent
	if ids := idColumn.matches(header); len(ids) == 1 {
		p.id = ids[0]
	}
	for _, text := range c.textIn(header) {
		text.optional = sparse
		at, err := text.find(header)
		if err != nil {
			return p, err
		}
		if at != absent && slices.Contains(p.text, at) {
			return p, fmt.Errorf("%s names %q twice", text.flag, header[at])
		}
		p.text = append(p.text, at)
	}
	for _, label := range c.labels {
		label.optional = label.optional || sparse && len(c.labels) > 1
		at, err := label.find(header)
		if err != nil {
			return p, err
		}
		if at != absent && slices.Contains(p.text, at) {
			return p, fmt.Errorf("%q would be both the text and the label; set %s and %s",
				header[at], c.text.flag, label.flag)
		}
		p.labels = append(p.labels, at)
	}
	return p, nil
}

func (c column) find(header []string) (int, error) {
	found := c.matches(header)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, c.either(header[found[0]], header[found[1]])
	case c.optional:
		return absent, nil
	}
	return 0, c.missing(header)
}

func (c column) missing(header []string) error {
	among := plain.Shorten(strings.Join(header, ", "), 120)
	return fmt.Errorf("no %s column among %q; call it %q, or set %s", c.role, among, c.names[0], c.flag)
}

func (c column) either(one, other string) error {
	return fmt.Errorf("both %q and %q could hold the %s; rename one, or set %s", one, other, c.role, c.flag)
}

func (c column) matches(header []string) (found []int) {
	for i, name := range header {
		if c.accepts(name) {
			found = append(found, i)
		}
	}
	return found
}

func (c column) accepts(name string) bool {
	key := columnKey(name)
	return slices.ContainsFunc(c.names, func(known string) bool { return columnKey(known) == key })
}

var wordJoiners = strings.NewReplacer(" ", "", "_", "", "-", "")

func columnKey(name string) string { return wordJoiners.Replace(fold(name)) }
