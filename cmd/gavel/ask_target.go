package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/internal/plain"
	"gavel/serve"
	"gavel/target"
)

const oneTargetHelp = "TARGET is a catalog name, owner/repo[@revision], a folder or a URL, with the options that\n" +
	"`gavel bench --help` lists."

// oneTarget is the flags of a command that hands whole requests to one TARGET.
type oneTarget struct {
	config      serve.Config
	load        *target.Loading
	calibration calibrationFlag
	// local has the flags that a URL cannot honour.
	local *pflag.FlagSet
}

func (f *oneTarget) register(flags *pflag.FlagSet) {
	f.load = target.NewLoading()
	f.local = pflag.NewFlagSet("", pflag.ContinueOnError)
	registerRequestFlags(f.local, &f.config)
	plain.GroupFlags(f.local, "Limits")
	f.calibration.register(f.local)
	flags.AddFlagSet(f.local)
	flags.AddFlagSet(f.load.FlagSet)
}

// parse checks all that can be checked without loading a model.
func (f *oneTarget) parse(cmd *cobra.Command, spec string) (t target.Target, err error) {
	targets, err := target.Defaults{Loading: f.load}.Parse([]string{spec}, cmd.ErrOrStderr())
	if err != nil {
		return t, err
	}
	t = targets[0]
	if t.IsLocal() && (t.Model != "" || t.Extra != "") {
		return t, errors.New("model and extra are options of a URL; put such fields in the request")
	}
	f.local.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !t.IsLocal() && flag.Name != "max-body-bytes" {
			const format = "--%s applies to a model that gavel loads itself; set it on the server at that URL"
			err = fmt.Errorf(format, flag.Name)
		}
	})
	if err != nil {
		return t, err
	}
	t.Serving = f.config
	err = f.calibration.read()
	t.Adapt = f.calibration.adapter(1, io.Discard)
	return t, err
}
