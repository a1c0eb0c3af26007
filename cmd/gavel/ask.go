package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gavel/internal/alias"
	"gavel/internal/display"
	"gavel/internal/plain"
	"gavel/internal/target"
	"gavel/model"
	"gavel/serve"
)

type askFlags struct {
	json        bool
	config      serve.Config
	load        *target.Loading
	calibration calibrationFlag
}

func newAskCommand() *cobra.Command {
	f := askFlags{load: target.NewLoading()}
	cmd := &cobra.Command{
		Use:   "ask MODEL [FILE|-]",
		Short: "Answer one request, without a server",
		Long: "Ask answers one request, without a server.\n\n" +
			"FILE, or else standard input, holds the JSON body of POST /v1/systemone.\n" +
			"MODEL is a catalog name, owner/repo[@revision] or a folder, and replaces the request's own.",
		Example: "  gavel ask MODEL request.json\n" +
			`  echo '{"state": "I was charged twice.", "questions": {"team": {"type": "choice", "instructions": "Who handles this?", "criteria": ["billing", "shipping"]}}}' | gavel ask MODEL`,
		Args: cobra.RangeArgs(1, 2),
		RunE: f.ask,
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print the server's JSON reply instead of a table")
	registerRequestFlags(cmd.Flags(), &f.config)
	f.calibration.register(cmd.Flags())
	cmd.Flags().AddFlagSet(f.load.FlagSet)
	return cmd
}

func (f *askFlags) ask(cmd *cobra.Command, args []string) (err error) {
	// The request comes first, so that a typo in it costs no download.
	request, err := readRequestFile(cmd, args[1:], int64(f.config.Limits.BodyBytes))
	if err != nil {
		return err
	}
	if err := f.calibration.read(); err != nil {
		return err
	}
	m, err := f.load.Open(cmd.Context(), args[0], cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()

	if asked, name := request.Model, m.Info().Name; asked != name && !alias.MeansDefault(asked) {
		fmt.Fprintf(cmd.ErrOrStderr(), "The request names the model %.80q; %s answers, as the command line says.\n", asked, plain.Line(name))
	}
	request.Model = ""
	calibrated, err := f.calibration.apply([]model.Model{m}, io.Discard)
	if err != nil {
		return err
	}
	server, err := serve.New(f.config, calibrated...)
	if err != nil {
		return err
	}
	reply, err := server.Decide(cmd.Context(), request)
	if err != nil {
		return err
	}

	if !f.json {
		_, err = fmt.Fprint(cmd.OutOrStdout(), display.Reply(reply, m.Info()))
		return err
	}
	body, err := reply.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", body)
	return err
}
