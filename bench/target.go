package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"gavel/bench/cost"
	"gavel/bench/internal/endpoint"
	"gavel/bench/internal/jsonobject"
	"gavel/bench/internal/record"
	"gavel/bench/internal/workload"
)

// Target is a server to measure.
type Target struct {
	// Name defaults to the chat model, the URL's host, or Source.
	Name string
	// Source is a URL: a base URL or full route of Jev's protocol, or one that
	// ends in /chat/completions. With Start, it is the name of what Start serves.
	Source string
	// Start, when set, starts a server for the length of the run. Flags are its
	// settings, for the record.
	Start func(context.Context) (url string, stop func(), err error)
	Flags map[string]string
	// Resident, when set, returns the server's bytes in memory, or 0 if they are
	// unknown. [Drift] asks after each reply.
	Resident func() int64

	// Model is the request's "model". Jev's protocol defaults to "jev-latest".
	Model string
	// Extra is a JSON object that is merged into every request. A null removes
	// its field.
	Extra string
	// KeyVariable names the environment variable that holds the bearer key.
	KeyVariable string
	// Hardware describes the server's machine, for the record.
	Hardware string
	Price    cost.Price
}

type target struct {
	entry    record.Target
	endpoint endpoint.Endpoint
	start    func(context.Context) (string, func(), error)
	stop     func()
	resident func() int64
	// unreachable counts the latest attempts in a row that found no server.
	unreachable atomic.Int32
}

func (c Config) newTargets(workloads []*workload.Workload) ([]*target, error) {
	if len(c.Targets) == 0 {
		return nil, errors.New("there is no target; give a model or a URL")
	}
	var targets []*target
	for i, given := range c.Targets {
		t, err := newTarget(given, workloads)
		if err != nil {
			return nil, fmt.Errorf("target %d: %w", i+1, err)
		}
		if slices.ContainsFunc(targets, func(other *target) bool { return other.entry.Name == t.entry.Name }) {
			if given.Name != "" {
				return nil, fmt.Errorf("two targets are called %q; rename one", given.Name)
			}
			t.entry.Name += fmt.Sprintf(" #%d", i+1)
		}
		t.endpoint.Timeout, t.endpoint.Transport = c.timeout(), cmp.Or(c.transport, newTransport())
		targets = append(targets, t)
	}
	return targets, nil
}

// newTransport keeps every connection, so that none is opened on the clock twice.
func newTransport() http.RoundTripper {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: maxConcurrency, ForceAttemptHTTP2: true}
}

func newTarget(given Target, workloads []*workload.Workload) (_ *target, err error) {
	if err := given.Price.Check(); err != nil {
		return nil, err
	}
	t := &target{start: given.Start, resident: given.Resident, entry: record.Target{
		Name: given.Source, Source: given.Source, Flags: given.Flags,
		Model: cmp.Or(given.Model, "jev-latest"), Hardware: given.Hardware, Price: given.Price,
	}}
	t.endpoint.Model = t.entry.Model
	if t.endpoint.Key, err = readKey(given.KeyVariable); err != nil {
		return nil, err
	}
	if given.Extra != "" {
		if t.endpoint.Extra, err = parseExtra(given.Extra); err != nil {
			return nil, err
		}
		t.entry.Extra = redactValues(t.endpoint.Extra, t.endpoint.Key).JSON()
	}
	if given.Start == nil {
		if t.endpoint.URL, err = endpoint.Resolve(given.Source); err != nil {
			return nil, err
		}
		t.entry.Name, t.entry.Source = t.endpoint.URL.Host, endpoint.Public(t.endpoint.URL)
		if endpoint.IsChat(t.endpoint.URL) {
			if err := checkChat(given, workloads); err != nil {
				return nil, err
			}
			t.entry.Name = given.Model
		}
	}
	t.entry.Name = strings.ToValidUTF8(cmp.Or(given.Name, t.entry.Name), "\uFFFD")
	return t, nil
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// readKey does not quote an odd name, which is likely to be the key itself.
func readKey(variable string) (string, error) {
	key := strings.TrimSpace(os.Getenv(variable))
	switch {
	case variable == "" || key != "":
		return key, nil
	case variableName.MatchString(variable):
		return "", fmt.Errorf("the variable %s is empty; export the key in it", variable)
	default:
		return "", errors.New("key-env names no variable that is set; give the variable's name, not the key")
	}
}

func parseExtra(text string) (jsonobject.Object, error) {
	extra, err := jsonobject.Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf(`extra: %w; write it as {"field": value}`, err)
	}
	for _, field := range []string{"state", "questions", "messages"} {
		if extra.Get(field) != nil {
			return nil, fmt.Errorf("extra sets %q, which must be the same for every target; drop it", field)
		}
	}
	return extra, nil
}

func redactValues(extra jsonobject.Object, key string) jsonobject.Object {
	for _, field := range extra {
		if key != "" && strings.Contains(string(field.Value), key) {
			extra = extra.With(field.Key, jsonobject.Quote("[key]"))
		}
	}
	return extra
}

func checkChat(given Target, workloads []*workload.Workload) error {
	if given.Model == "" {
		return errors.New("a chat endpoint needs a model; add ,model=NAME")
	}
	for _, w := range workloads {
		if len(w.Questions) > 1 {
			return fmt.Errorf("a chat endpoint answers one question, and %s asks %d; choose another workload", w.Name, len(w.Questions))
		}
	}
	return nil
}

func (t *target) launch(ctx context.Context) (err error) {
	if t.start == nil {
		return nil
	}
	var address string
	if address, t.stop, err = t.start(ctx); err != nil {
		return err
	}
	t.endpoint.URL, err = endpoint.Resolve(address)
	return err
}

func (r *runner) stopTargets() {
	for _, t := range r.targets {
		t.halt()
	}
}

func (t *target) halt() {
	if transport, ok := t.endpoint.Transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
	if t.stop != nil {
		t.stop()
		t.stop = nil
	}
}
