package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/internal/plain"
	"gavel/serve"
)

// targetDefaults are the command's flags that a target's own options replace.
type targetDefaults struct {
	load  loadFlags
	price priceFlags
}

var (
	targetName  = regexp.MustCompile(`^([^=:/]+)=`)
	hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:]+\]):\d+(/|$)`)
)

func (d targetDefaults) parseTargets(specs []string, stderr io.Writer) (targets []bench.Target, err error) {
	for i, spec := range specs {
		target, err := d.parseTarget(spec, stderr)
		if err != nil {
			return nil, fmt.Errorf("target %d: %w", i+1, err)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// parseTarget reads [NAME=]MODEL|URL[,OPTION=VALUE...].
func (d targetDefaults) parseTarget(spec string, stderr io.Writer) (target bench.Target, err error) {
	source, list, _ := strings.Cut(spec, ",")
	if match := targetName.FindStringSubmatch(source); match != nil {
		target.Name, source = match[1], source[len(match[0]):]
	}
	if source == "" {
		return target, errors.New("there is no model or URL; write [NAME=]MODEL|URL[,OPTION=VALUE...]")
	}
	if hostAndPort.MatchString(source) {
		source = "http://" + source
	}
	target.Source = source

	var load loadFlags
	var price priceFlags
	loading, options := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	load.register(loading)
	load = d.load
	options.AddFlagSet(loading)
	price.register(options)
	options.StringVar(&target.Model, "model", "", "")
	options.StringVar(&target.Extra, "extra", "", "")
	options.StringVar(&target.KeyVariable, "key-env", "", "")
	options.StringVar(&target.Hardware, "hardware", "", "")
	set, err := setOptions(options, list)
	if err != nil {
		return target, err
	}
	if !price.isSet() {
		price = d.price
	}
	if target.Price, err = price.resolve(); err != nil {
		return target, err
	}

	isURL := strings.Contains(source, "://")
	name := filepath.Base(source)
	for _, flag := range set {
		if loading.Lookup(flag.Name) == nil {
			continue
		}
		if isURL {
			return target, fmt.Errorf("%s applies to a model that bench serves itself; set it on the server at that URL", flag.Name)
		}
		name += " " + describeOption(flag)
	}
	if isURL {
		return target, nil
	}
	if name != source {
		target.Name = cmp.Or(target.Name, name)
	}
	target.Flags = map[string]string{}
	loading.VisitAll(func(flag *pflag.Flag) {
		if value := flag.Value.String(); value != flag.DefValue {
			target.Flags[flag.Name] = value
		}
	})
	target.Start = func(ctx context.Context) (string, func(), error) { return serveOnLoopback(ctx, &load, source, stderr) }
	return target, nil
}

// describeOption is an option's part of a default name, such as "laya cpu int8".
func describeOption(flag *pflag.Flag) string {
	if flag.Name == "device" || flag.Name == "precision" {
		return flag.Value.String()
	}
	return flag.Name + "=" + filepath.Base(flag.Value.String())
}

func serveOnLoopback(ctx context.Context, load *loadFlags, spec string, stderr io.Writer) (url string, stop func(), err error) {
	loaded, err := load.open(ctx, spec, stderr)
	if err != nil {
		return "", nil, err
	}
	// A sweep of concurrency is there to measure waiting, not refusals.
	server, err := serve.New(serve.Config{Limits: serve.Limits{QueueTokens: math.MaxInt32}}, loaded)
	if err != nil {
		return "", nil, errors.Join(err, loaded.Close())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, errors.Join(err, loaded.Close())
	}
	// The server outlives an interrupt, so that its end is never taken for a failed attempt.
	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving, listener) }()
	return "http://" + listener.Addr().String(), func() {
		cancel()
		if err := errors.Join(<-served, loaded.Close()); err != nil {
			fmt.Fprintln(stderr, "gavel:", plain.Line(err.Error()))
		}
	}, nil
}
