package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/schema"
	"gavel/model/tree"
)

// questionFlags write questions on the command line.
type questionFlags struct {
	choices, scores, nouls []string
	instructions           []string
	schemaPath             string
	// schema is set by read.
	schema *schema.Schema
}

func (f *questionFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.choices, "choice", nil, "pick one of these `LABELS`, separated by commas")
	flags.StringArrayVar(&f.scores, "score", nil, "rate on these `LEVELS`, lowest first, separated by commas")
	flags.StringArrayVar(&f.nouls, "noul", nil, "give the probability that this `STATEMENT` holds")
	flags.StringArrayVar(&f.instructions, "instructions", nil, "the `QUESTION` of the one --choice or --score")
	flags.StringVar(&f.schemaPath, "schema", "",
		"print an object of the JSON Schema in this `FILE`, whose properties are enums, booleans or small ranges")
}

// read returns a request's questions, or null if no flag asks any.
func (f *questionFlags) read(cmd *cobra.Command, limit int64) (questions model.Value, err error) {
	listed := len(f.choices) + len(f.scores)
	switch {
	case len(f.instructions) > 1 || len(f.instructions) == 1 && listed != 1:
		return questions, errors.New("--instructions goes with exactly one --choice or --score; " +
			"to word several questions, use --schema or a request's file")
	case f.schemaPath != "" && listed+len(f.nouls) > 0:
		return questions, errors.New("--schema holds all the questions; drop --choice, --score and --noul")
	case f.schemaPath != "":
		return f.readSchema(cmd, limit)
	}
	for _, flag := range []struct {
		kind   model.Type
		values []string
	}{{model.Choice, f.choices}, {model.Score, f.scores}, {model.Noul, f.nouls}} {
		for i, value := range flag.values {
			question, err := f.question(flag.kind, value)
			if err != nil {
				return questions, fmt.Errorf("--%s %.60q: %w", flag.kind, value, err)
			}
			id := string(flag.kind)
			if i > 0 {
				id += strconv.Itoa(i + 1)
			}
			questions = tree.With(questions, id, question)
		}
	}
	return questions, nil
}

func (f *questionFlags) question(kind model.Type, value string) (question model.Value, _ error) {
	if kind == model.Noul {
		return tree.Of("type", "noul", "instructions", strings.TrimSpace(value)), nil
	}
	reader := csv.NewReader(strings.NewReader(value))
	reader.TrimLeadingSpace = true
	lines, err := reader.ReadAll()
	options := slices.Concat(lines...)
	for i := range options {
		options[i] = strings.TrimSpace(options[i])
	}
	switch {
	case err != nil:
		return question, errors.New(`write the list as a line of CSV, ` +
			`with an option that holds a comma or a quote in "double quotes"`)
	case slices.Contains(options, ""):
		return question, errors.New("an option is empty; remove the spare comma")
	case len(options) < 2:
		return question, errors.New("give at least two options in one flag, separated by commas")
	}
	// Jev's own service requires the instructions.
	return tree.Of("type", string(kind), "instructions", strings.Join(f.instructions, ""), "criteria", options), nil
}

func (f *questionFlags) readSchema(cmd *cobra.Command, limit int64) (model.Value, error) {
	name, text, err := readInput(cmd, f.schemaPath, limit)
	if err != nil {
		return model.Value{}, fmt.Errorf("--schema: %w", err)
	}
	f.schema, err = schema.ParseFile(dataset.WithoutFence(text))
	if err != nil {
		return model.Value{}, fmt.Errorf("--schema: %s: %w", name, err)
	}
	return f.schema.Questions(), nil
}
