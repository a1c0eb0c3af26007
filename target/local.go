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
	"gavel/serve"
)

// local is a model that is served on loopback for as long as it is a target.
type local struct {
	Source string
	Flags  map[string]string

	// name is the one that the user gave, if any.
	name   string
	stderr io.Writer
	child  child.Conn
}

func (l *local) serve(ctx context.Context) (url string, stop func(), err error) {
	loaded, err := loadingWith(l.Flags).Open(ctx, l.Source, l.stderr)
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
			fmt.Fprintln(l.stderr, "gavel:", plain.Line(err.Error()))
		}
	}, nil
}

// childSays is first where a child listens, and then, each time that it is asked,
// its memory. It ends with its input, so that it cannot outlive its parent.
type childSays struct {
	URL, Error string
	Resident   int64
}

func init() {
	child.Roles["target"] = func(ctx context.Context, parent child.Conn) error {
		l := local{stderr: os.Stderr}
		if err := parent.Decode(&l); err != nil {
			return err
		}
		url, stop, err := l.serve(ctx)
		if err != nil {
			return parent.Encode(childSays{Error: err.Error()})
		}
		defer stop()
		err = parent.Encode(childSays{URL: url})
		for err == nil && parent.Decode(new(any)) == nil {
			err = parent.Encode(childSays{Resident: machine.Resident()})
		}
		return err
	}
}

func (l *local) serveInChild(ctx context.Context) (url string, stop func(), err error) {
	var end func() error
	if l.child, end, err = child.Start(ctx, "target", l, l.stderr); err != nil {
		return "", nil, err
	}
	var first childSays
	if err := l.child.Decode(&first); err == nil && first.Error == "" {
		return first.URL, func() { _ = end() }, nil // A crash has shown as an unanswered request.
	}
	switch ended := end(); {
	case ctx.Err() != nil:
		return "", nil, ctx.Err()
	case first.Error != "":
		return "", nil, errors.New(first.Error)
	default:
		return "", nil, fmt.Errorf("the model's process ended while loading (%w); check that it has enough memory", ended)
	}
}

func (l *local) resident() int64 {
	var says childSays
	if l.child.Encode(nil) == nil {
		_ = l.child.Decode(&says)
	}
	return says.Resident
}
