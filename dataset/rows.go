package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Row is a record with its state and its questions.
type Row struct {
	Record
	// State is compact JSON, or nil if the row has no text.
	State json.RawMessage
	// QuestionSet is nil only for an empty row among rows that carry their own questions.
	QuestionSet *QuestionSet

	// labels are the cells of the label columns.
	labels []string
}

// Rows visits the states and the questions, and reads no label.
func (s *Source) Rows(visit func(Row) error) error { return s.newPass(nil).rows(visit) }

// pass is one reading of a table.
type pass struct {
	*Source
	wanted  columns
	places  places
	carried questionSets

	// counts has the records of each part, and width the cells of the widest.
	counts map[part]int
	width  int
	// text and labels name the columns that were found, and are empty for one that was not.
	text, labels []string
	// first is the first header or object, which is blamed for a column that no row has.
	first Record
}

func (s *Source) newPass(labels []column) *pass {
	p := &pass{Source: s, wanted: s.columns, carried: questionSets{}, counts: map[part]int{}}
	p.wanted.labels = labels
	p.labels = make([]string, len(labels))
	return p
}

// rows visits the rows below the header.
func (p *pass) rows(visit func(Row) error) error {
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
		p.width = max(p.width, r.width)
		p.counts[r.part]++
		if r.part != headerPart && r.part != dataPart {
			return visit(Row{Record: r})
		}
		row, err := p.read(r)
		if errors.Is(err, errNoQuestions) && len(p.carried) == 0 {
			return p.needsQuestions()
		}
		if err != nil {
			return p.fault(r.Line, err)
		}
		return visit(row)
	})
}

func (p *pass) needsQuestions() error {
	remedy := "add --questions FILE"
	if p.Format == JSONL {
		remedy += ", or --request-key and --response-key if it is a log of calls"
	}
	return fmt.Errorf("%s needs a question to ask of each row; %s", p.Name, remedy)
}

// checkedRows also refuses a file that lacks a column, or whose text could be in another.
func (p *pass) checkedRows(visit func(Row) error) error {
	var words wordCounts
	err := p.rows(func(row Row) error {
		if p.options.TextColumn == "" && p.QuestionSet != nil {
			words.add(row, cellAt(row.cells, p.places.text[0]))
		}
		return visit(row)
	})
	if err != nil || p.text == nil {
		return err
	}
	texts := p.wanted.parts
	if len(p.text) == 1 {
		texts = []column{p.wanted.text}
	}
	found := slices.Concat(p.text, p.labels)
	for i, wanted := range slices.Concat(texts, p.wanted.labels) {
		if found[i] == "" && !wanted.optional {
			return p.fault(p.first.Line, wanted.missing(namesOf(p.first.cells)))
		}
	}
	if other, found := words.rival(p.text[0], p.labels); found {
		return fmt.Errorf("%s: %w", p.Name, p.wanted.text.either(p.text[0], other))
	}
	return nil
}

func (p *pass) read(r Record) (row Row, err error) {
	sameName := func(c cell, name string) bool { return c.name == name }
	if p.text == nil || !slices.EqualFunc(r.cells, p.places.header, sameName) {
		if err := p.locate(r); err != nil {
			return row, err
		}
	}
	row = Row{Record: r, QuestionSet: p.QuestionSet}
	if r.part == headerPart {
		return row, nil
	}
	for _, at := range p.places.labels {
		label := cellAt(r.cells, at)
		if label.unknown != nil {
			return row, label.unknown
		}
		row.labels = append(row.labels, label.look())
	}
	row.State, err = p.state(r)
	if err != nil {
		return row, err
	}
	if p.QuestionSet != nil || r.isEmpty() {
		return row, nil
	}
	key := named(r.cells, "question").text + "\x00" + named(r.cells, "questions").text
	row.QuestionSet, err = p.carried.get(key, func() (*QuestionSet, error) { return carriedSet(r, p.Format) })
	return row, err
}

// locate finds the columns among a record's names.
func (p *pass) locate(r Record) (err error) {
	if p.QuestionSet == nil && p.text == nil && !has(r.cells, "questions") && !has(r.cells, "question") {
		return errNoQuestions
	}
	header := namesOf(r.cells)
	p.places, err = p.wanted.find(header, p.Format == JSONL)
	if err != nil {
		return err
	}
	if p.text == nil {
		p.first = r
	}
	if cmp.Or(p.text...) == "" {
		p.text = make([]string, len(p.places.text))
	}
	for i, at := range p.places.text {
		if at == absent || i >= len(p.text) {
			continue
		}
		p.text[i] = header[at]
		if p.QuestionSet == nil && answerCells.accepts(header[at]) {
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

func (p *pass) note(count, labels string) string {
	note := fmt.Sprintf("%s: %s, text from %s%s", filepath.Base(p.Name), count, quoteAll(p.text), labels)
	if p.QuestionSet == nil {
		note += ", with their own questions"
	}
	if p.book != nil && len(p.book.sheets) > 1 {
		note += fmt.Sprintf(", on the sheet %q", p.book.sheet.name)
	}
	if titles := p.counts[titlePart]; titles > 0 {
		note += fmt.Sprintf(", below %d title line(s)", titles)
	}
	if p.counts[totalsPart] > 0 {
		note += ", above a row of totals"
	}
	if headers := p.counts[headerPart]; headers > 1 {
		note += fmt.Sprintf(", and %d repeat(s) of the header", headers-1)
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
