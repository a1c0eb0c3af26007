// Package target reads a TARGET, which is a local model or a URL with its options,
// and asks it.
package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"gavel/model"
	"gavel/serve"
	"gavel/target/cost"
)

// Target is something that answers.
type Target struct {
	// Name may be empty.
	Name string
	// Source is a URL: a base URL or full route of Jev's protocol, or one that
	// ends in /chat/completions. With Start, it is the name of what Start serves.
	Source string
	// Start, when set, starts a server. Flags are its settings.
	Start func(context.Context) (url string, stop func(), err error)
	Flags map[string]string
	// Resident, when set, returns that server's bytes in memory, or 0 if they are unknown.
	Resident func() int64

	// Model is the request's "model". Jev's protocol defaults to "jev-latest".
	Model string
	// Dialect is the shape of a decisions API: "jev", "openai", or empty to go by the URL and the model.
	Dialect string
	// Extra is a JSON object that is merged into every request. A null removes its field.
	Extra string
	// KeyVariable names the environment variable that holds the bearer key.
	KeyVariable string
	// Hardware describes the server's machine, for the record.
	Hardware string
	Price    cost.Price

	// Adapt, when set, wraps the local model that Open loads, as a calibration does.
	Adapt func(model.Model) (model.Model, error)
	// Serving has the overflow policy and the limits of the local model that Open loads.
	Serving serve.Config
	local   *local
}

// Defaults are a command's flags, which a target's own options replace.
type Defaults struct {
	Loading *Loading
	Price   cost.Flags
	// Isolated serves each model from a process of its own, because engines keep
	// memory after a model is closed.
	Isolated bool
}

var (
	targetName  = regexp.MustCompile(`^([^=:/,]+)=`)
	hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:]+\]):\d+(/|$)`)
)

// Parse reads targets. The local ones will log to stderr.
func (d Defaults) Parse(specs []string, stderr io.Writer) ([]Target, error) {
	return d.parseAfter(nil, specs, stderr)
}

func (d Defaults) parseAfter(targets []Target, specs []string, stderr io.Writer) ([]Target, error) {
	for i, spec := range specs {
		target, err := d.parse(spec, stderr)
		if err != nil {
			return nil, fmt.Errorf("target %d: %w", i+1, err)
		}
		targets = append(targets, target)
	}
	return targets, d.giveOutPrice(targets)
}

// parse reads [NAME=]MODEL|URL[,OPTION=VALUE...].
func (d Defaults) parse(spec string, stderr io.Writer) (target Target, err error) {
	// A training run's folder may be called lr=0.1,seed=2.
	source, list := spec, ""
	if match := targetName.FindStringSubmatch(spec); match != nil && !isFolder(spec) {
		target.Name, source = match[1], spec[len(match[0]):]
	}
	if !isFolder(source) {
		source, list, _ = strings.Cut(source, ",")
	}
	givenName := target.Name
	if source == "" {
		return target, errors.New("there is no model or URL; write [NAME=]MODEL|URL[,OPTION=VALUE...]")
	}
	if hostAndPort.MatchString(source) {
		source = "http://" + source
	}
	target.Source = source

	var price cost.Flags
	loading, options := loadingWith(d.Loading.changed()), pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlagSet(loading.FlagSet)
	price.Register(options)
	options.StringVar(&target.Model, "model", "", "")
	options.StringVar(&target.Dialect, "dialect", "", "")
	options.StringVar(&target.Extra, "extra", "", "")
	options.StringVar(&target.KeyVariable, "key-env", "", "")
	options.StringVar(&target.Hardware, "hardware", "", "")
	set, err := setOptions(options, list)
	if err != nil {
		return target, err
	}
	if target.Price, err = onePrice(price); err != nil {
		return target, err
	}

	isURL := strings.Contains(source, "://")
	name := filepath.Base(source)
	for _, flag := range set {
		if loading.Lookup(flag.Name) == nil {
			continue
		}
		if isURL {
			return target, fmt.Errorf("%s applies to a model that gavel loads itself; set it on the server at that URL", flag.Name)
		}
		name += " " + describeOption(flag)
	}
	if isURL {
		return target, nil
	}
	if name != source {
		target.Name = cmp.Or(target.Name, name)
	}
	target.Flags = loading.changed()
	served := &local{Source: source, name: givenName, Flags: target.Flags, stderr: stderr}
	if target.local, target.Start = served, served.serve; d.Isolated {
		target.Start, target.Resident = served.serveInChild, served.resident
	}
	return target, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// describeOption is an option's part of a default name, such as "MODEL cpu int8".
func describeOption(flag *pflag.Flag) string {
	if flag.Name == "device" || flag.Name == "precision" {
		return flag.Value.String()
	}
	return flag.Name + "=" + filepath.Base(flag.Value.String())
}
