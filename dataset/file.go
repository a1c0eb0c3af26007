package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// Example is one state, with its questions and their right answers.
type Example struct {
	// ID is the row's number, or the id of a row that carries its questions.
	ID string
	// State is compact JSON.
	State json.RawMessage
	Asks  *Asks
	// Labels has one for each question, which is nil where no answer is known to be right.
	Labels []*string
	// Label is the first of them.
	Label *string
	// Golds is nil, or has one for each question.
	Golds []Gold
	// Tags are those of a row that carries its questions.
	Tags []string
}

// File is a file's examples, in memory.
type File struct {
	// Asks is every example's, or with Varied the first one's.
	*Asks
	// Varied says that the rows carry questions that are not all the same.
	Varied   bool
	Examples []Example
	// Note tells the user how the file was read.
	Note string
}

// Read reads a labelled file. If there is none, the error matches [os.ErrNotExist].
func Read(path string, options Options) (*File, error) {
	source, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	defer source.Close()

	pass, size := source.newPass(source.columns.labels), 0
	var rows []Row
	err = pass.survey(func(row Row) error {
		if row.isEmpty() && source.Format != JSONL {
			return nil
		}
		if size += len(row.State); size > maxFileBytes {
			return fmt.Errorf("%s has more than %d MiB of text; save a sample of it", source.Name, maxFileBytes>>20)
		}
		if row.text, row.native = "", nil; source.Asks != nil {
			row.Cells = model.Value{}
		}
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s has no examples; add rows with a text and a label", source.Name)
	}
	file, label := &File{Asks: rows[0].Asks}, pass.labelFromColumns
	for i, row := range rows {
		if row.State == nil {
			return nil, source.rowFault(row, errors.New("the text is empty"))
		}
		file.Examples = append(file.Examples, Example{ID: strconv.Itoa(i + 1), State: row.State, Asks: row.Asks})
		file.Varied = file.Varied || row.Asks != file.Asks
	}
	if source.Asks == nil {
		label = pass.labelFromRows
	}
	labels, err := label(rows, file.Examples)
	if err != nil {
		return nil, err
	}
	for i, example := range file.Examples {
		file.Examples[i].Label = example.Labels[0]
	}
	file.Note = pass.note(fmt.Sprintf("%d examples", len(rows)), labels)
	return file, nil
}

func (s *Source) rowFault(row Row, err error) error {
	return s.fault(row.Line, fmt.Errorf("%w; correct or delete the row", err))
}

func isLabelled(example Example) bool {
	return slices.ContainsFunc(example.Labels, func(label *string) bool { return label != nil })
}

// labelFromColumns matches each question's cells with its options, and returns its part of the note.
func (p *pass) labelFromColumns(rows []Row, examples []Example) (note string, err error) {
	questions := slices.Clone(p.Asks.Questions)
	if p.options.FirstLevel != "" && !slices.ContainsFunc(questions, func(q Question) bool { return q.countsLevels() }) {
		return "", fmt.Errorf("%s: --first-level is for a score whose levels are words; drop it", p.Name)
	}
	note = " and labels from " + quoteAll(p.labels)
	if quoteAll(p.labels) == "" {
		note = " and no labels"
	}
	for i := range questions {
		q := &questions[i]
		has := func(n int) bool {
			return slices.ContainsFunc(rows, func(r Row) bool { return sameNumber(fold(r.labels[i]), strconv.Itoa(n)) })
		}
		if q.firstLevel, err = q.findFirstLevel(has, p.options.FirstLevel); err != nil {
			return "", fmt.Errorf("%s%s: %w", p.Name, p.inColumn(i), err)
		}
		if q.firstLevel == 1 {
			note += ", which count from 1" + p.inColumn(i)
		}
	}
	for at, row := range rows {
		example := &examples[at]
		example.Labels = make([]*string, len(questions))
		for i, cell := range row.labels {
			if strings.TrimSpace(cell) == "" {
				continue
			}
			label, err := questions[i].Match(cell)
			if err != nil {
				return "", p.rowFault(row, fmt.Errorf("the label%s %w", p.inColumn(i), err))
			}
			example.Labels[i] = &label
		}
		if !isLabelled(*example) && !p.options.LabelsOptional {
			return "", p.rowFault(row, errors.New("the label is empty"))
		}
	}
	return note, nil
}

// inColumn says which labels are meant, where there are several.
func (p *pass) inColumn(question int) string {
	if len(p.labels) == 1 {
		return ""
	}
	return fmt.Sprintf(" in %q", p.labels[question])
}

// labelFromRows reads the answers, ids and tags of rows that carry their questions.
func (p *pass) labelFromRows(rows []Row, examples []Example) (note string, err error) {
	if p.options.LabelColumn+p.options.FirstLevel != "" {
		return "", fmt.Errorf("the rows of %s carry their own questions and answers; drop --label-column and --first-level, or add --questions", p.Name)
	}
	var ids []string
	rounded := 0
	for at, row := range rows {
		example := &examples[at]
		questions, sole, _ := carriedQuestions(row.Cells, p.Format) // They were read once before.
		answers, err := carriedAnswers(row.Cells, questions, sole)
		if err != nil {
			return "", p.rowFault(row, err)
		}
		for _, q := range row.Asks.Questions {
			answer := tree.At(answers, q.ID)
			label, gold, err := q.readAnswer(answer)
			if err != nil {
				return "", p.rowFault(row, fmt.Errorf("the answer to %q %w", q.ID, err))
			}
			if answer.Kind != model.Object && gold.Score != nil {
				rounded++
			}
			example.Labels, example.Golds = append(example.Labels, label), append(example.Golds, gold)
		}
		for _, tag := range embedded(tree.At(row.Cells, "tags")).Items {
			example.Tags = append(example.Tags, tree.Text(tag))
		}
		ids = append(ids, cmp.Or(tree.At(row.Cells, "id").Text, tree.At(embedded(tree.At(row.Cells, "_meta")), "id").Text))
	}
	if sorted := slices.Compact(slices.Sorted(slices.Values(ids))); len(sorted) == len(ids) && sorted[0] != "" {
		for at, id := range ids {
			examples[at].ID = id
		}
	}
	switch labelled := slices.ContainsFunc(examples, isLabelled); {
	case !labelled && !p.options.LabelsOptional:
		return "", fmt.Errorf(`%s has questions but no right answers; give each row "expected": {"ID": ANSWER}`, p.Name)
	case !labelled:
		return " and no labels", nil
	case rounded > 0:
		return fmt.Sprintf(", %d score(s) counted as the nearest level", rounded), nil
	}
	return "", nil
}
