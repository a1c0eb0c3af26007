package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"gavel/bench/internal/record"
	"gavel/model"
	"gavel/model/tree"
	"gavel/target"
	"gavel/target/endpoint"
)

// benchTarget is a target under test.
type benchTarget struct {
	entry    record.Target
	endpoint endpoint.Endpoint
	start    func(context.Context) (string, func(), error)
	stop     func()
	resident func() int64
	// unreachable counts the latest attempts in a row that found no server.
	unreachable atomic.Int32
	// fingerprint is that of the weights that first answered, as a string.
	fingerprint atomic.Value
}

func (c Config) newTargets() ([]*benchTarget, error) {
	if len(c.Targets) == 0 {
		return nil, errors.New("there is no target; give a model or a URL")
	}
	var targets []*benchTarget
	for i, given := range c.Targets {
		t, err := c.newTarget(given)
		if err != nil {
			return nil, fmt.Errorf("target %d: %w", i+1, err)
		}
		if slices.ContainsFunc(targets, t.isNamedAlike) {
			if given.Name != "" {
				return nil, fmt.Errorf("two targets are called %q; rename one", given.Name)
			}
			t.entry.Name += fmt.Sprintf(" #%d", i+1)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func (t *benchTarget) isNamedAlike(other *benchTarget) bool { return t.entry.Name == other.entry.Name }

func (c Config) newTarget(given target.Target) (_ *benchTarget, err error) {
	if err := given.Price.Check(); err != nil {
		return nil, err
	}
	t := &benchTarget{resident: given.Resident, entry: record.Target{
		Name: given.Title(), Source: given.Source, Flags: given.Flags, Hardware: given.Hardware, Price: given.Price,
	}}
	t.endpoint, err = given.Endpoint()
	if err != nil {
		return nil, err
	}
	t.entry.Model = t.endpoint.Model
	t.endpoint.Timeout, t.endpoint.Retries = c.timeout(), c.Retries
	// Every connection is kept, so that none is opened on the clock twice.
	t.endpoint.Transport = cmp.Or[http.RoundTripper](c.transport, &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: maxConcurrency, ForceAttemptHTTP2: true,
	})
	t.endpoint.Header = http.Header{"Cache-Control": {"no-cache"}, "User-Agent": {"gavel-bench"}}
	if given.Extra != "" {
		t.entry.Extra = tree.JSON(redactedExtra(&t.endpoint))
	}
	if given.Start == nil {
		t.entry.Source = endpoint.Public(t.endpoint.URL)
	} else {
		t.start = given.Serve
	}
	return t, nil
}

func redactedExtra(e *endpoint.Endpoint) model.Value {
	extra := e.Extra
	for _, field := range extra.Fields {
		text := tree.Text(field.Value)
		if e.Redact(text) != text {
			extra = tree.With(extra, field.Key, "[key]")
		}
	}
	return extra
}

func (t *benchTarget) launch(ctx context.Context) error {
	if t.start == nil {
		return nil
	}
	address, stop, err := t.start(ctx)
	if err != nil {
		return err
	}
	t.stop = stop
	t.endpoint.URL, err = endpoint.Resolve(address)
	return err
}

// hasChanged reports whether a reply came from other weights than the first did, as after a reload.
func (t *benchTarget) hasChanged(x endpoint.Exchange) bool {
	t.fingerprint.CompareAndSwap("", x.Fingerprint)
	return x.Fingerprint != "" && x.Fingerprint != t.fingerprint.Load()
}

func (t *benchTarget) halt() {
	if transport, ok := t.endpoint.Transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
	if t.stop != nil {
		t.stop()
	}
}
