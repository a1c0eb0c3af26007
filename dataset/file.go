package dataset

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
)

// Example is one state, with its questions and their right answers.
type Example struct {
	// ID is the row's own, if every row has a different one, or else its number among the rows.
	// In a log it is the request's id, or else the line's number.
	ID string
	// Line is where it starts in its file.
	Line int
	// State is compact JSON.
	State       json.RawMessage
	QuestionSet *QuestionSet
	// Labels has one for each question, which is nil where no answer is known to be right.
	Labels []*string
	// Golds is nil, or has one for each question.
	Golds []Gold
	// Tags are those of a row that carries its questions.
	Tags []string
	// Call is nil unless the example comes from a log. Its labels are then a model's.
	Call *Call
}

// File is a file's examples, in memory.
type File struct {
	// QuestionSet is every example's, or with Varied the first one's.
	*QuestionSet
	// Varied says that the rows carry questions that are not all the same.
	Varied   bool
	Examples []Example
	// Log is nil for a table.
	Log *Log
	// Note tells the user how the file was read.
	Note string

	stateBytes int
}

// Read reads a labelled table or a log. If there is none, the error matches [os.ErrNotExist].
func Read(ctx context.Context, path string, options Options) (*File, error) {
	source, err := Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return source.Read(ctx)
}

// Read reads all the examples of a labelled table or a log.
func (s *Source) Read(ctx context.Context) (*File, error) {
	file := &File{}
	read := file.readTable
	if s.IsLog() {
		read = file.readLog
	}
	err := read(ctx, s)
	if err != nil && s.options.RequestKey != "" && s.Format == JSONL && !s.IsLog() {
		return nil, fmt.Errorf("%w (it was read as a table, since it has no request at %q)", err, s.options.RequestKey)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (f *File) add(ctx context.Context, s *Source, example Example) error {
	f.stateBytes += len(example.State)
	if f.stateBytes > maxFileBytes {
		return fmt.Errorf("%s has more than %d MiB of text; save a sample of it", s.Name, maxFileBytes>>20)
	}
	if f.QuestionSet == nil {
		f.QuestionSet = example.QuestionSet
	}
	f.Varied = f.Varied || !bytes.Equal(f.RequestJSON, example.QuestionSet.RequestJSON)
	f.Examples = append(f.Examples, example)
	return ctx.Err()
}

func (f *File) readLog(ctx context.Context, s *Source) (err error) {
	seen := map[string]bool{}
	f.Log, err = s.Calls(func(example Example) error {
		// The states of a batch share its request's id.
		if seen[example.ID] {
			example.ID += ":" + strconv.Itoa(example.Line)
		}
		seen[example.ID] = true
		example.Call.Reply.Body = model.Value{}
		if example.Call.Shadow != nil {
			example.Call.Shadow.Body = model.Value{}
		}
		return f.add(ctx, s, example)
	})
	if err != nil {
		return err
	}
	f.Note = f.Log.Note
	return nil
}

var idColumn = column{names: []string{"id"}}

func (f *File) readTable(ctx context.Context, s *Source) error {
	p := s.newPass(s.columns.labels)
	var rows []Row
	err := p.checkedRows(func(row Row) error {
		if row.isEmpty() && s.Format != JSONL {
			return nil
		}
		rows = append(rows, Row{Record: Record{Line: row.Line}, labels: row.labels})
		if s.QuestionSet == nil {
			rows[len(rows)-1].cells = row.cells
		}
		if row.QuestionSet == nil {
			return s.rowFault(row.Line, errNoText)
		}
		id := cellAt(row.cells, p.places.id).text
		example := Example{ID: strings.Clone(id), Line: row.Line, State: row.State, QuestionSet: row.QuestionSet}
		return f.add(ctx, s, example)
	})
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return fmt.Errorf("%s has no examples; add rows with a text and a label", s.Name)
	}
	// This waits for the end, because a file with no text column at all has a better message.
	if at := slices.IndexFunc(f.Examples, func(e Example) bool { return e.State == nil }); at >= 0 {
		return s.rowFault(rows[at].Line, errNoText)
	}
	label := p.labelFromColumns
	if s.QuestionSet == nil {
		label = p.labelFromRows
	}
	note, err := label(rows, f.Examples)
	if err != nil {
		return err
	}
	settleIDs(f.Examples)
	f.Note = p.note(fmt.Sprintf("%d examples", len(rows)), note)
	return nil
}

var errNoText = errors.New("the text is empty")

// settleIDs numbers the examples unless their own ids tell them all apart.
func settleIDs(examples []Example) {
	distinct := map[string]bool{}
	for i := range examples {
		examples[i].ID = strings.TrimSpace(examples[i].ID)
		distinct[examples[i].ID] = true
	}
	if len(distinct) == len(examples) && !distinct[""] {
		return
	}
	for i := range examples {
		examples[i].ID = strconv.Itoa(i + 1)
	}
}

func (s *Source) rowFault(line int, err error) error {
	return s.fault(line, fmt.Errorf("%w; correct or delete the row", err))
}
