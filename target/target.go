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
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"gavel/model"
	"gavel/serve"
	"gavel/target/cost"
	"gavel/target/endpoint"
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

	// Adapt, when set, wraps the local model that Open or Serve loads, as a calibration does.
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
	// A name may end in a question mark. Anywhere else, that begins a URL's query.
	targetName  = regexp.MustCompile(`^([^=:/\\,?]+\??)=`)
	hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:]+\]):\d+([/?]|$)`)
	// queryOrPassword finds the parts of a URL that may be secret.
	queryOrPassword = regexp.MustCompile(`\?|(^|://)[^/\\]*:[^/\\]*@`)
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
	return targets, d.assignPrice(targets)
}

// parse reads [NAME=]MODEL|URL[,OPTION=VALUE...].
func (d Defaults) parse(spec string, stderr io.Writer) (Target, error) {
	name, source, list := splitSpec(spec)
	isURL := strings.Contains(source, "://")
	switch {
	case source == "":
		return Target{}, errors.New("there is no model or URL; write [NAME=]MODEL|URL[,OPTION=VALUE...]")
	case !isURL && queryOrPassword.MatchString(source) && !isFolder(source):
		// As the name of a model, it would be quoted in the error.
		return Target{}, endpoint.ErrMalformedURL
	}

	target := Target{Name: name, Source: source}
	loading := loadingWith(d.Loading.changed())
	loadingSet, err := target.readOptions(list, loading)
	if errors.Is(err, errUnknownOption) && queryOrPassword.MatchString(source+","+list) {
		// The comma may lie inside a secret, whose second half was then taken for an option.
		err = errors.New("what follows a comma is no option of a target; in a URL, write a comma as %2C")
	}
	switch {
	case err != nil:
		return Target{}, err
	case isURL && len(loadingSet) > 0:
		const message = "%s applies to a model that gavel loads itself; set it on the server at that URL"
		return Target{}, fmt.Errorf(message, loadingSet[0].Name)
	case isURL:
		return target, nil
	}

	defaultName := filepath.Base(source)
	for _, flag := range loadingSet {
		defaultName += " " + describeOption(flag)
	}
	if defaultName != source {
		target.Name = cmp.Or(name, defaultName)
	}
	target.Flags = loading.changed()
	target.local = &local{Source: source, Flags: target.Flags, name: name, stderr: stderr}
	target.Start = target.listen
	if d.Isolated {
		target.Start = target.local.serveInChild
		target.Resident = target.local.resident
	}
	return target, nil
}

func splitSpec(spec string) (name, source, options string) {
	source = spec
	// A training run's folder may be called lr=0.1,seed=2.
	if match := targetName.FindStringSubmatch(spec); match != nil && !isFolder(spec) {
		name, source = match[1], spec[len(match[0]):]
	}
	if !isFolder(source) {
		source, options, _ = strings.Cut(source, ",")
	}
	if hostAndPort.MatchString(source) {
		source = "http://" + source
	}
	return name, source, options
}

// readOptions fills in t and loading from a list, and returns the flags of loading that it set.
func (t *Target) readOptions(list string, loading *Loading) ([]*pflag.Flag, error) {
	options := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlagSet(loading.FlagSet)
	options.StringVar(&t.Model, "model", "", "")
	options.StringVar(&t.Dialect, "dialect", "", "")
	options.StringVar(&t.Extra, "extra", "", "")
	options.StringVar(&t.KeyVariable, "key-env", "", "")
	options.StringVar(&t.Hardware, "hardware", "", "")
	price, set, err := readPrice(options, list)
	t.Price = price
	return slices.DeleteFunc(set, func(flag *pflag.Flag) bool { return loading.Lookup(flag.Name) == nil }), err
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
