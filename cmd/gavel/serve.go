package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"gavel/cmd/gavel/internal/display"
	"gavel/cmd/gavel/internal/serverlog"
	"gavel/internal/machine"
	"gavel/model"
	"gavel/model/catalog"
	"gavel/serve"
	"gavel/target"
)

const (
	defaultAddress = "127.0.0.1:8008"
	// garbageBytes is how much a server allocates between two collections.
	garbageBytes = 64 << 20
)

type serveFlags struct {
	address     string
	config      serve.Config
	load        *target.Loading
	log         serverlog.Flags
	calibration calibrationFlag
	fallback    fallbackFlags
}

func newServeCommand() *cobra.Command {
	f := serveFlags{load: target.NewLoading()}
	cmd := &cobra.Command{
		Use:   "serve [MODEL...]",
		Short: "Answer Jev's HTTP API with local models",
		Long: "Serve answers Jev's HTTP API with local models.\n\n" +
			"MODEL is a catalog name, owner/repo[@revision] or a folder, with name= before it to rename it.\n" +
			"The default is " + catalog.Default + ". The first model also answers to jev-latest.\n" +
			"GET /v1/models lists the names, with those that pick a model for each request.",
		Example: "  gavel serve\n  gavel serve MODEL tuned=./my-checkpoint --addr :8008 --api-key secret",
		RunE: func(cmd *cobra.Command, specs []string) error {
			if len(specs) == 0 {
				specs = []string{catalog.Default}
			}
			if err := f.fallback.check(cmd.Flags(), len(f.calibration.paths) > 0); err != nil {
				return err
			}
			ctx := cmd.Context()
			return endWithin(ctx, f.config.Limits.DrainTime, func() error { return f.serve(ctx, specs, cmd.ErrOrStderr()) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.address, "addr", defaultAddress, "listen on `HOST:PORT`; port 0 picks a free one")
	registerServerFlags(flags, &f.config)
	registerRequestFlags(flags, &f.config)
	f.calibration.register(flags)
	f.fallback.register(flags)
	f.log.Register(flags)
	flags.AddFlagSet(f.load.FlagSet)
	return cmd
}

// serve binds the port first, so that a busy one costs no download and probes
// get an answer while the models load.
func (f *serveFlags) serve(ctx context.Context, specs []string, stderr io.Writer) (err error) {
	log := f.log.Open(stderr)
	defer log.Close()
	f.config.Log = log.Logger
	if err := f.calibration.read(); err != nil {
		return err
	}
	if f.config.Fallback, err = f.fallback.read(f.load, log.Notes); err != nil {
		return err
	}
	server, err := serve.New(f.config)
	if err != nil {
		return err
	}
	listener, err := listen(f.address)
	if err != nil {
		return err
	}

	var models []model.Model
	defer func() {
		err = errors.Join(err, f.fallback.close())
		for _, m := range models {
			err = errors.Join(err, m.Close())
		}
	}()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx, listener) })
	group.Go(func() error {
		for _, spec := range specs {
			m, err := f.load.Open(ctx, spec, log.Notes)
			if err != nil {
				return err
			}
			models = append(models, m)
		}
		calibrated, err := f.calibration.apply(models, log.Notes)
		if err != nil {
			return err
		}
		if err := f.fallback.open(ctx, log.Notes); err != nil {
			return err
		}
		if err := server.Load(ctx, calibrated...); err != nil {
			return err
		}
		context.AfterFunc(ctx, machine.LimitGarbage(garbageBytes))
		for _, m := range models {
			fmt.Fprintf(log.Notes, "Serving %s.\n", display.Model(m.Info()))
		}
		fmt.Fprintf(log.Notes, "Listening on http://%s\n", listener.Addr())
		fmt.Fprintf(log.Notes, "Ready: POST http://%s/v1/systemone\n", listener.Addr())
		return nil
	})
	return group.Wait()
}

// endWithin gives up on run just short of limit after ctx has ended. Neither an execution
// on the device nor a write to a stuck log can be interrupted, but the process can end.
func endWithin(ctx context.Context, limit time.Duration, run func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- run() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(limit - limit/20):
		return nil
	}
}

func listen(address string) (net.Listener, error) {
	if address == "" { // net.Listen would take it for any port on every interface.
		return nil, fmt.Errorf("--addr is empty; give a HOST:PORT, such as %s", defaultAddress)
	}
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use; stop the program that listens there, or choose another port with --addr", address)
	case err != nil:
		return nil, fmt.Errorf("%w; set --addr or GAVEL_ADDR to a HOST:PORT of this machine, such as %s", err, defaultAddress)
	}
	return listener, nil
}
