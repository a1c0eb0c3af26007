package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"

	"gavel/internal/child"
	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/serve"
)

// local is a model that gavel loads itself. Its exported fields are sent to a child process.
type local struct {
	Source string
	Flags  map[string]string

	// name is the one that the user gave, if any.
	name   string
	stderr io.Writer
	child  child.Conn
}

// IsLocal reports whether the target is a model that gavel loads itself, and not a URL.
func (t Target) IsLocal() bool { return t.Start != nil }

// Load opens a local target's model, with its own flags and with no server around it.
func (t Target) Load(ctx context.Context) (model.Model, error) {
	spec := t.Source
	if t.local.name != "" {
		spec = t.local.name + "=" + spec
	}
	return loadingWith(t.Flags).Open(ctx, spec, t.local.stderr)
}

// Serve is Start, but a model that Adapt wraps is served so, from this process.
func (t Target) Serve(ctx context.Context) (url string, stop func(), err error) {
	if t.Adapt == nil || t.local == nil {
		return t.Start(ctx)
	}
	return t.listen(ctx)
}

// openServer loads the model, and gives it a server that has no port yet.
func (t Target) openServer(ctx context.Context) (loaded model.Model, server *serve.Server, err error) {
	loaded, err = t.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	served := loaded
	if t.Adapt != nil {
		served, err = t.Adapt(loaded)
	}
	// The caller bounds the requests in flight, and a benchmark measures waiting, not refusals.
	t.Serving.Limits.QueueTokens = math.MaxInt32
	if err == nil {
		server, err = serve.New(t.Serving, served)
	}
	if err != nil {
		return nil, nil, errors.Join(err, loaded.Close())
	}
	return loaded, server, nil
}

// listen serves the model on loopback.
func (t Target) listen(ctx context.Context) (url string, stop func(), err error) {
	t.local = &local{stderr: t.local.stderr} // A result records the model's own name.
	loaded, server, err := t.openServer(ctx)
	if err != nil {
		return "", nil, err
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
			fmt.Fprintln(t.local.stderr, "gavel:", plain.Line(err.Error()))
		}
	}, nil
}

// childReport says first where a child listens, and then, each time that it is asked, its memory.
type childReport struct {
	URL, Error string
	Resident   int64
}

// The child ends with its input, so that it cannot outlive its parent.
func init() {
	child.Roles["target"] = func(ctx context.Context, parent child.Conn) error {
		l := local{stderr: os.Stderr}
		if err := parent.Decode(&l); err != nil {
			return err
		}
		url, stop, err := Target{Source: l.Source, Flags: l.Flags, local: &l}.listen(ctx)
		if err != nil {
			return parent.Encode(childReport{Error: err.Error()})
		}
		defer stop()
		err = parent.Encode(childReport{URL: url})
		for err == nil && parent.Decode(new(any)) == nil {
			err = parent.Encode(childReport{Resident: machine.Resident()})
		}
		return err
	}
}

func (l *local) serveInChild(ctx context.Context) (url string, stop func(), err error) {
	conn, end, err := child.Start(ctx, "target", l, l.stderr)
	if err != nil {
		return "", nil, err
	}
	l.child = conn
	var first childReport
	err = conn.Decode(&first)
	if err == nil && first.Error == "" {
		return first.URL, func() { _ = end() }, nil // A crash has shown as an unanswered request.
	}
	err = end()
	switch {
	case ctx.Err() != nil:
		return "", nil, ctx.Err()
	case first.Error != "":
		return "", nil, errors.New(first.Error)
	}
	return "", nil, fmt.Errorf("the model's process ended while loading (%w); check that it has enough memory", err)
}

func (l *local) resident() int64 {
	var report childReport
	if l.child.Encode(nil) == nil {
		_ = l.child.Decode(&report)
	}
	return report.Resident
}
