package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// Row is a record with its state and its questions.
type Row struct {
	Record
	// State is compact JSON, or nil if the row has no text.
	State json.RawMessage
	// Asks is nil only for an empty row among rows that carry their own questions.
	Asks *Asks

	// labels are the cells of the label columns.
	labels []string
}

// Rows visits the states and the questions, and reads no label.
func (s *Source) Rows(visit func(Row) error) error { return s.newPass(nil).run(visit) }

// Survey is what a first reading found.
type Survey struct {
	Rows int
	// Note tells the user how the file was read.
	Note string

	source *Source
	// names are the columns or keys in the order in which they first came, and width is that of a table's widest row.
	names []string
	width int
}

// Survey visits every row as [Source.Rows] does, and refuses a file whose text could be in another column.
func (s *Source) Survey(visit func(Row) error) (*Survey, error) {
	p, survey, seen := s.newPass(nil), &Survey{source: s}, map[string]bool{}
	err := p.survey(func(row Row) error {
		if s.Format != JSONL && len(row.Cells.Fields) > len(survey.names) {
			survey.names = namesOf(row.Cells)
		}
		for _, cell := range row.Cells.Fields {
			if s.Format == JSONL && !seen[cell.Key] {
				seen[cell.Key], survey.names = true, append(survey.names, cell.Key)
			}
		}
		return visit(row)
	})
	if err != nil {
		return nil, err
	}
	if p.text == nil {
		return nil, fmt.Errorf("%s is empty; add a header and rows with a text", s.Name)
	}
	if survey.names == nil {
		survey.names = namesOf(p.first.Cells)
	}
	survey.Rows, survey.Note, survey.width = p.rows, p.note(plain.Count(p.rows)+" rows", ""), p.width
	return survey, nil
}

// pass is one reading of a file.
type pass struct {
	*Source
	wanted columns
	places places
	// carried is the latest row's own questions, which the next is likely to share.
	carried *Asks

	rows, titles, width int
	// text and labels name the columns that were found, and are empty for one that was not.
	text, labels []string
	// first is the first header or object, which is blamed for a column that no row has.
	first Record
}

func (s *Source) newPass(labels []column) *pass {
	p := &pass{Source: s, wanted: s.columns, labels: make([]string, len(labels))}
	p.wanted.labels = labels
	return p
}

// run visits the rows below the header.
func (p *pass) run(visit func(Row) error) error {
	return p.walk(func(row Row) error {
		if row.part != dataPart {
			return nil
		}
		return visit(row)
	})
}

// walk visits every part of the file. Only those below the header have a state.
func (p *pass) walk(visit func(Row) error) error {
	return p.scan(func(r Record) error {
		switch p.width = max(p.width, r.width); r.part {
		case titlePart:
			p.titles++
			return visit(Row{Record: r})
		case fillerPart:
			return visit(Row{Record: r})
		}
		row, err := p.read(r)
		switch {
		case errors.Is(err, errNoQuestions) && p.carried == nil:
			return fmt.Errorf("%s needs a question to ask of each row; add --questions FILE", p.Name)
		case err != nil:
			return p.fault(r.Line, err)
		case r.part == dataPart:
			p.rows++
		}
		return visit(row)
	})
}

func (p *pass) survey(visit func(Row) error) error {
	var guess guess
	guessed := p.options.TextColumn == "" && p.Asks != nil
	err := p.run(func(row Row) error {
		if guessed {
			guess.add(row)
		}
		return visit(row)
	})
	if err != nil || p.text == nil {
		return err
	}
	header, texts := namesOf(p.first.Cells), p.wanted.parts
	if len(p.text) == 1 {
		texts = []column{p.wanted.text}
	}
	found := slices.Concat(p.text, p.labels)
	for i, wanted := range slices.Concat(texts, p.wanted.labels) {
		if found[i] == "" && !wanted.optional {
			return p.fault(p.first.Line, wanted.missing(header))
		}
	}
	if other, found := guess.rival(p.text[0], p.labels); found {
		return fmt.Errorf("%s: %w", p.Name, p.wanted.text.either(p.text[0], other))
	}
	return nil
}

func namesOf(cells model.Value) []string {
	names := make([]string, len(cells.Fields))
	for i, cell := range cells.Fields {
		names[i] = cell.Key
	}
	return names
}

func (p *pass) read(r Record) (row Row, err error) {
	if p.text == nil || !slices.EqualFunc(r.Cells.Fields, p.places.header, func(f model.Field, name string) bool { return f.Key == name }) {
		if err := p.locate(r); err != nil {
			return row, err
		}
	}
	if row = (Row{Record: r, Asks: p.Asks}); r.part == headerPart {
		return row, nil
	}
	for _, at := range p.places.labels {
		row.labels = append(row.labels, tree.Text(r.cell(at)))
	}
	if row.State = p.state(r); p.Asks != nil || r.isEmpty() {
		return row, nil
	}
	questions, _, err := carriedQuestions(r.Cells, p.Format)
	if err == nil {
		row.Asks, err = asksOf(questions)
	}
	if err != nil {
		return row, err
	}
	if p.carried != nil && bytes.Equal(p.carried.Spelling, row.Asks.Spelling) {
		row.Asks = p.carried
	}
	p.carried = row.Asks
	return row, nil
}

// locate finds the columns among a record's names.
func (p *pass) locate(r Record) (err error) {
	header := namesOf(r.Cells)
	if p.Asks == nil && p.text == nil && !slices.Contains(header, "questions") && !slices.Contains(header, "question") {
		return errNoQuestions
	}
	if p.places, err = p.wanted.find(header, p.Format == JSONL); err != nil {
		return err
	}
	if p.text == nil {
		p.first = r
	}
	if len(p.text) != len(p.places.text) && !slices.ContainsFunc(p.text, func(name string) bool { return name != "" }) {
		p.text = make([]string, len(p.places.text))
	}
	for i, at := range p.places.text {
		if at == absent || i >= len(p.text) {
			continue
		}
		if p.text[i] = header[at]; p.Asks == nil && len(answerCells.matches(header[at:at+1])) > 0 {
			return fmt.Errorf("%q holds the right answers, so it cannot be text; correct --text-column", header[at])
		}
	}
	for i, at := range p.places.labels {
		if at != absent {
			p.labels[i] = header[at]
		}
	}
	return nil
}

func (r Record) cell(at int) model.Value {
	if at == absent {
		return model.Value{}
	}
	return r.Cells.Fields[at].Value
}

func isEmpty(cell model.Value) bool {
	return cell.Kind != model.Object && cell.Kind != model.Array && strings.TrimSpace(cell.Text) == ""
}

func (r Record) isEmpty() bool {
	return !slices.ContainsFunc(r.Cells.Fields, func(f model.Field) bool { return !isEmpty(f.Value) })
}

// state spells a text in one way, whatever file it came from.
func (p *pass) state(r Record) json.RawMessage {
	at := p.places.text
	if !slices.ContainsFunc(at, func(at int) bool { return !isEmpty(r.cell(at)) }) {
		return nil
	}
	if len(at) > 1 {
		state := model.Value{Kind: model.Object}
		for i, part := range p.wanted.parts {
			cell := r.cell(at[i])
			if isEmpty(cell) {
				cell = model.Text("")
			}
			state.Fields = append(state.Fields, model.Field{Key: part.names[0], Value: cell})
		}
		return tree.JSON(state)
	}
	cell := r.cell(at[0])
	switch structured := cell.Kind == model.Object || cell.Kind == model.Array; {
	case structured && p.Format == JSONL:
		return spellings([]byte(r.text))[p.places.header[at[0]]]
	case structured:
		return tree.JSON(cell)
	case p.Asks == nil && tree.At(r.Cells, "questions").Kind == model.String:
		// Where the questions are JSON inside a text, a state may be too.
		if parsed := embedded(cell); parsed.Kind != cell.Kind {
			return tree.JSON(parsed)
		}
	}
	state, _ := json.Marshal(cell.Text) // A bare number is not a state, so it becomes text.
	return state
}

func (p *pass) note(count, labels string) string {
	note := fmt.Sprintf("%s: %s, text from %s%s", filepath.Base(p.Name), count, quoteAll(p.text), labels)
	if p.Asks == nil {
		note += ", with their own questions"
	}
	if p.book != nil && len(p.book.GetSheetList()) > 1 {
		note += fmt.Sprintf(", on the sheet %q", p.book.sheet)
	}
	if p.titles > 0 {
		note += fmt.Sprintf(", below %d title line(s)", p.titles)
	}
	return note
}

func quoteAll(names []string) string {
	var quoted []string
	for _, name := range names {
		if name != "" {
			quoted = append(quoted, strconv.Quote(name))
		}
	}
	return strings.Join(quoted, ", ")
}
