package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/serve"
	"gavel/target"
)

// fallbackFlags are --fallback and its settings.
type fallbackFlags struct {
	spec     string
	settings serve.Fallback

	target target.Target
	client *target.Client
}

func (f *fallbackFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.spec, "fallback", "", "send the unsure questions to `TARGET`: a model or a URL, with options as for gavel bench")
	flags.Func("fallback-below", "an answer is unsure if its top probability is under `P`; a question that --calibration has fitted goes by its own threshold", func(text string) (err error) {
		if f.settings.Below, err = strconv.ParseFloat(text, 64); err != nil || !(f.settings.Below >= 0 && f.settings.Below <= 1) {
			return errors.New("use a probability from 0 to 1, such as 0.8")
		}
		return nil
	})
	timeoutFlag(flags, &f.settings.Timeout, "fallback-timeout", serve.DefaultFallbackTimeout, "keep the local answer if the fallback takes longer than `TIME`")
	countFlag(flags, &f.settings.InFlight, "fallback-in-flight", serve.DefaultFallbackInFlight, "make at most `N` calls of the fallback at a time")
}

// check refuses flags that would have no effect.
func (f *fallbackFlags) check(flags *pflag.FlagSet, calibrated bool) (err error) {
	if f.spec != "" && !calibrated && !flags.Changed("fallback-below") {
		return errors.New("--fallback has no threshold; add --fallback-below P, or a --calibration with one for each question")
	}
	flags.Visit(func(flag *pflag.Flag) {
		if f.spec == "" && strings.HasPrefix(flag.Name, "fallback-") {
			err = fmt.Errorf("--%s has no effect alone; name a target with --fallback", flag.Name)
		}
	})
	return err
}

// read returns nil without the flag. It comes before the models load, so that a
// mistake costs no download, and its result answers once open has returned.
func (f *fallbackFlags) read(loading *target.Loading, notes io.Writer) (*serve.Fallback, error) {
	if f.spec == "" {
		return nil, nil
	}
	targets, err := target.Defaults{Loading: loading}.Parse([]string{f.spec}, notes)
	if err == nil {
		f.target = targets[0]
		_, err = f.target.Endpoint()
	}
	if err != nil {
		return nil, fmt.Errorf("--fallback: %w", err)
	}
	f.settings.Name = f.target.Title()
	f.settings.Decide = func(ctx context.Context, request *model.Request) (*model.Result, error) {
		return f.client.Decide(ctx, request)
	}
	return &f.settings, nil
}

func (f *fallbackFlags) open(ctx context.Context, notes io.Writer) (err error) {
	if f.spec == "" {
		return nil
	}
	if f.client, err = f.target.Open(ctx); err != nil {
		return fmt.Errorf("--fallback: %w", err)
	}
	where := "in this process"
	if f.target.Start == nil {
		where = "at " + f.client.URL.Host
	}
	fmt.Fprintln(notes, plain.Line(fmt.Sprintf("Unsure questions go with their state to %s, %s.", f.settings.Name, where)))
	return nil
}

func (f *fallbackFlags) close() error {
	if f.client == nil {
		return nil
	}
	return f.client.Close()
}
