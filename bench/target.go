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

	"gavel/bench/internal/endpoint"
	"gavel/bench/internal/record"
	"gavel/bench/workload"
	"gavel/internal/target"
	"gavel/internal/tree"
	"gavel/model"
)

// subject is a target under test.
type subject struct {
	entry    record.Target
	endpoint endpoint.Endpoint
	start    func(context.Context) (string, func(), error)
	stop     func()
	resident func() int64
	// unreachable counts the latest attempts in a row that found no server.
	unreachable atomic.Int32
}

func (c Config) newTargets(workloads []*workload.Workload) ([]*subject, error) {
	if len(c.Targets) == 0 {
		return nil, errors.New("there is no target; give a model or a URL")
	}
	var targets []*subject
	for i, given := range c.Targets {
		t, err := newTarget(given, workloads)
		if err != nil {
			return nil, fmt.Errorf("target %d: %w", i+1, err)
		}
		if slices.ContainsFunc(targets, func(other *subject) bool { return other.entry.Name == t.entry.Name }) {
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

func newTarget(given target.Target, workloads []*workload.Workload) (_ *subject, err error) {
	if err := given.Price.Check(); err != nil {
		return nil, err
	}
	t := &subject{start: given.Start, resident: given.Resident, entry: record.Target{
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
		t.entry.Extra = tree.JSON(redactValues(t.endpoint.Extra, t.endpoint.Key))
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

func parseExtra(text string) (model.Value, error) {
	extra, err := tree.ParseObject([]byte(text))
	if err != nil {
		return extra, fmt.Errorf(`extra: %w; write it as {"field": value}`, err)
	}
	for _, field := range extra.Fields {
		if slices.Contains([]string{"state", "questions", "messages"}, field.Key) {
			return extra, fmt.Errorf("extra sets %q, which must be the same for every target; drop it", field.Key)
		}
	}
	return extra, nil
}

func redactValues(extra model.Value, key string) model.Value {
	for _, field := range extra.Fields {
		if key != "" && strings.Contains(tree.Text(field.Value), key) {
			extra = tree.With(extra, field.Key, model.Text("[key]"))
		}
	}
	return extra
}

func checkChat(given target.Target, workloads []*workload.Workload) error {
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

func (t *subject) launch(ctx context.Context) (err error) {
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

func (t *subject) halt() {
	if transport, ok := t.endpoint.Transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
	if t.stop != nil {
		t.stop()
		t.stop = nil
	}
}
