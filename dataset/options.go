package dataset

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"gavel/internal/plain"
)

// Options say how a file is read.
type Options struct {
	// Question is the file that defines the questions. Without one, each row carries its own.
	Question string
	// IsSchema says that it is a JSON Schema.
	IsSchema bool
	// TextColumn is NAME[,NAME...], and LabelColumn NAME or ID=NAME[,ID=NAME...].
	// When empty, the columns are found by their usual names.
	TextColumn, LabelColumn string
	// FirstLevel is "0" or "1": the number by which the labels mean a score's lowest level.
	// When it is empty, they must show that themselves.
	FirstLevel string
	// Encoding names that of a text file which is not UTF-8, and Sheet a workbook's sheet.
	Encoding, Sheet string
	// HeaderLine is the line or row that names a table's columns, or 0 if the file must show it.
	HeaderLine uint
	// Quotes is "csv" if quotes enclose a text file's cells, "none" if they are text, or empty.
	Quotes string
	// RequestKey and ResponseKey are dotted paths in a log's line, if not "request" and "response".
	RequestKey, ResponseKey string
	// LabelsOptional accepts a file in which some rows, or all, have no label.
	LabelsOptional bool
	// Stdin is the file called "-". Nil means the process's own.
	Stdin io.Reader
}

// The values of [Options.Quotes].
const (
	csvQuotes = "csv"
	noQuotes  = "none"
)

const flagHeading = "Files"

// Register adds the flags of every command that reads rows.
func (o *Options) Register(flags *pflag.FlagSet) {
	flags.Var(questionFlag{o, false}, "questions",
		"JSON `file` with the questions to ask of each row, unless the rows carry their own")
	flags.Var(questionFlag{o, false}, "question", "the same as --questions, which takes a `file` of one question too")
	flags.Var(questionFlag{o, true}, "schema",
		"JSON Schema `file` whose properties are the questions, in place of --questions")
	flags.StringVar(&o.TextColumn, "text-column", "",
		"column or key of the text, if it has no usual name; several, as NAME,NAME, make one JSON state")
	flags.StringVar(&o.Encoding, "encoding", "",
		"`name` of the file's encoding, such as windows-1252 or shift_jis (default UTF-8)")
	flags.StringVar(&o.Sheet, "sheet", "", "`name` of a workbook's sheet, if several have the columns")
	flags.UintVar(&o.HeaderLine, "header-line", 0, "`number` of the line or row that names the columns, if two could")
	flags.StringVar(&o.Quotes, "quotes", "", "csv if double quotes enclose cells, or none if they are part of the text")
	plain.GroupFlags(flags, flagHeading, "question", "schema", "encoding", "sheet", "header-line", "quotes")
}

// RegisterLabels adds the flags of the commands that read right answers too, from a table or a log.
func (o *Options) RegisterLabels(flags *pflag.FlagSet) {
	flags.StringVar(&o.LabelColumn, "label-column", "",
		"column or key of the label, or ID=NAME,ID=NAME for several questions (default: the id, or a usual name)")
	flags.StringVar(&o.FirstLevel, "first-level", "",
		"0 or 1: the label of a score's lowest level, if the file does not show it")
	plain.GroupFlags(flags, flagHeading, "label-column", "first-level")
	o.RegisterLog(flags)
}

// RegisterLog adds only the flags that say where a log's line has its call.
func (o *Options) RegisterLog(flags *pflag.FlagSet) {
	flags.StringVar(&o.RequestKey, "request-key", "",
		"dotted `path` of the request in a log's line, such as http.request.body (default request)")
	flags.StringVar(&o.ResponseKey, "response-key", "", "dotted `path` of the reply in a log's line (default response)")
	plain.GroupFlags(flags, flagHeading, "request-key", "response-key")
}

// IsSet reports whether any of the flags was given.
func (o Options) IsSet() bool {
	o.LabelsOptional, o.Stdin = false, nil
	return o != Options{}
}

// checkFor refuses the flags that would do nothing to a table.
func (o Options) checkFor(s *Source) error {
	misplaced := func(flag, subject string) error {
		return fmt.Errorf("%s is for %s, and %s is %s; drop it", flag, subject, s.Name, s.Format)
	}
	switch {
	case o.Encoding != "" && s.encoding == nil:
		return misplaced("--encoding", "a text file")
	case o.Sheet != "" && s.Format != XLSX:
		return misplaced("--sheet", "a workbook")
	case o.HeaderLine != 0 && s.Format != CSV && s.Format != XLSX:
		return misplaced("--header-line", "CSV or a workbook")
	case o.Quotes != "" && s.Format != CSV:
		return misplaced("--quotes", "CSV")
	case o.Quotes != "" && o.Quotes != csvQuotes && o.Quotes != noQuotes:
		return fmt.Errorf("--quotes is %q; give csv or none", o.Quotes)
	}
	return nil
}

// questionFlag is one of the flags that name the questions, of which none may silently replace another.
type questionFlag struct {
	options  *Options
	isSchema bool
}

func (f questionFlag) Type() string   { return "string" }
func (f questionFlag) String() string { return f.options.Question }

func (f questionFlag) Set(path string) error {
	o := f.options
	if o.Question != "" && (o.Question != path || o.IsSchema != f.isSchema) {
		return errors.New("a file of questions is already named; put all the questions in one")
	}
	o.Question, o.IsSchema = path, f.isSchema
	return nil
}
