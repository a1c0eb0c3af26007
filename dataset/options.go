package dataset

import (
	"errors"
	"io"

	"github.com/spf13/pflag"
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
	// LabelsOptional accepts a file in which some rows, or all, have no label.
	LabelsOptional bool
	// Stdin is the file called "-". Nil means the process's own.
	Stdin io.Reader
}

// Register adds the flags of every command that reads rows.
func (o *Options) Register(flags *pflag.FlagSet) {
	flags.Var(questionFlag{o, false}, "questions", "JSON `file` with the questions to ask of each row, unless the rows carry their own")
	flags.Var(questionFlag{o, false}, "question", "the same as --questions, which takes a `file` of one question too")
	flags.Var(questionFlag{o, true}, "schema", "JSON Schema `file` whose properties are the questions, in place of --questions")
	flags.StringVar(&o.TextColumn, "text-column", "", "column or key of the text, if it has no usual name; several, as NAME,NAME, make one JSON state")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the file's encoding, such as windows-1252 or shift_jis (default UTF-8)")
	flags.StringVar(&o.Sheet, "sheet", "", "`name` of a workbook's sheet, if several have the columns")
}

// RegisterLabels adds the flags of the commands that read right answers too.
func (o *Options) RegisterLabels(flags *pflag.FlagSet) {
	flags.StringVar(&o.LabelColumn, "label-column", "", "column or key of the label, or ID=NAME,ID=NAME for several questions (default: each question's id, or a usual name)")
	flags.StringVar(&o.FirstLevel, "first-level", "", "0 or 1: the label of a score's lowest level, if the file does not show it")
}

// IsSet reports whether any of the flags was given.
func (o Options) IsSet() bool {
	return o.Question+o.TextColumn+o.LabelColumn+o.FirstLevel+o.Encoding+o.Sheet != ""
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
