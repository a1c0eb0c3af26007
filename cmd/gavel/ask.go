package main

import (
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"gavel/cmd/gavel/internal/display"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/family/alias"
	"gavel/model/tree"
	"gavel/serve"
	"gavel/target"
)

type askFlags struct {
	json      bool
	questions questionFlags
	target    oneTarget
}

func newAskCommand() *cobra.Command {
	var f askFlags
	cmd := &cobra.Command{
		Use:   "ask TARGET [TEXT|FILE|-]",
		Short: "Answer one request, without a server",
		Long: "Answer one request, without a server.\n\n" +
			"With --choice, --score, --noul or --schema, it asks about TEXT, or else standard input.\n" +
			"A folder from `gavel train` needs none of them: it is asked the questions that it knows.\n" +
			"Otherwise FILE, or else standard input, holds the JSON body of POST /v1/systemone.\n\n" +
			oneTargetHelp + " It replaces the request's own model.",
		Example: `  gavel ask MODEL "I was charged twice" --choice billing,shipping` + "\n" +
			`  gavel ask MODEL "I was charged twice" --score calm,angry --instructions "How upset are they?"` + "\n" +
			`  gavel ask MODEL "I was charged twice" --noul "Is money owed to the customer?"` + "\n" +
			"  gavel ask MODEL --schema ticket.schema.json < ticket.txt\n" +
			"  gavel ask MODEL request.json\n" +
			`  gavel ask ./trained "I was charged twice"`,
		Args: cobra.RangeArgs(1, 2),
		RunE: f.ask,
	}
	cmd.Flags().BoolVar(&f.json, "json", false,
		"print the server's JSON reply instead of a table; with --schema, the object is its field values")
	f.questions.register(cmd.Flags())
	f.target.register(cmd.Flags())
	return cmd
}

func (f *askFlags) ask(cmd *cobra.Command, args []string) (err error) {
	limit := int64(f.target.config.Limits.BodyBytes)
	questions, err := f.questions.read(cmd, limit)
	if err != nil {
		return err
	}
	t, err := f.target.parse(cmd, args[0])
	if err != nil {
		return err
	}
	var client *target.Client
	open := sync.OnceValue(func() (err error) {
		client, err = t.Open(cmd.Context())
		return err
	})
	defer func() {
		if client != nil {
			err = errors.Join(err, client.Close())
		}
	}()
	trained := func() (model.Value, error) {
		if !t.MayBeTrained() {
			return model.Value{}, nil
		}
		if err := open(); err != nil {
			return model.Value{}, err
		}
		return client.TrainedQuestions(cmd.Context()), nil
	}

	// The request comes first, so that a typo in it costs no download.
	request, body, err := askInput{cmd, args[1:], limit, trained}.read(questions)
	if err != nil {
		return err
	}
	if err := open(); err != nil {
		return err
	}
	asked, name := request.Model, client.Info().Name
	if asked != name && asked != t.Model && !alias.MeansDefault(asked) {
		const format = "The request names the model %.80q; %s answers, as the command line says.\n"
		fmt.Fprintf(cmd.ErrOrStderr(), format, asked, plain.Line(name))
	}
	request.Model = ""
	reply, replyJSON, err := client.Reply(cmd.Context(), request, body)
	if fit := client.Info().Fit; err != nil && fit != nil && fit.Closed && questions.Kind != model.Null {
		return fmt.Errorf("%w; give only a text, and the head is asked its own questions", err)
	}
	if err != nil {
		return err
	}
	return f.print(cmd, reply, replyJSON, client.Info())
}

func (f *askFlags) print(cmd *cobra.Command, reply serve.Reply, replyJSON model.Value, info model.Info) error {
	text := display.Reply(reply, replyJSON, info)
	if schema := f.questions.schema; schema != nil {
		values := schema.Values(reply.Answers, reply.MinConfidence)
		replyJSON = tree.With(replyJSON, "values", values)
		if !f.json {
			// The table says what was cut and how sure each value is, and stays out of a pipe's way.
			fmt.Fprint(cmd.ErrOrStderr(), text)
			return printJSON(cmd, values)
		}
	}
	if f.json {
		return printJSON(cmd, replyJSON)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text)
	return err
}

func printJSON(cmd *cobra.Command, v model.Value) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n", tree.JSON(v))
	return err
}
