package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"gavel/cmd/gavel/internal/serverlog"
	"gavel/internal/machine"
	"gavel/internal/plain"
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
	keys        keyFlags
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
			"GET /v1/models lists the names, with those that pick a model for each request.\n\n" +
			reloadTrigger + " reloads the models, the calibration and the keys, and reopens the decision log.",
		Example: "  gavel serve\n" +
			"  gavel serve MODEL tuned=./my-checkpoint --addr :8008 --api-key secret\n" +
			"  gavel serve ./trained --fallback MODEL --decision-log decisions.jsonl",
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.address, "addr", defaultAddress, "listen on `HOST:PORT`; port 0 picks a free one")
	flags.StringVar(&f.config.DecisionLog, "decision-log", "",
		"append each request and its reply to `FILE`, which then holds your callers' text")
	registerServerFlags(flags, &f.config)
	registerRequestFlags(flags, &f.config)
	f.keys.register(flags)
	f.calibration.register(flags)
	f.fallback.register(flags)
	f.log.Register(flags)
	plain.GroupFlags(flags, "Log", "log-format", "log-level")
	flags.AddFlagSet(f.load.FlagSet)
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command, specs []string) error {
	// From here on SIGHUP does not end the process. One that comes while it loads is acted on afterwards.
	hangUps := make(chan os.Signal, 1)
	defer notifyOfReloads(hangUps)()

	if len(specs) == 0 {
		specs = []string{catalog.Default}
	}
	if err := f.fallback.check(cmd.Flags()); err != nil {
		return err
	}
	ctx := cmd.Context()
	return endWithin(ctx, f.config.Limits.DrainTime, func() error {
		log := f.log.Open(cmd.ErrOrStderr())
		defer log.Close()
		return f.serve(ctx, specs, log, hangUps)
	})
}

// serve binds the port first, so that a busy one costs no download and probes
// get an answer while the models load.
func (f *serveFlags) serve(ctx context.Context, specs []string, log serverlog.Log, hangUps <-chan os.Signal) error {
	server, err := f.newServer(ctx, log)
	if err != nil {
		return err
	}
	defer server.Close()
	listener, err := listen(f.address)
	if err != nil {
		return err
	}

	models := f.newModelLoader(specs, server, log.Notes)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx, listener) })
	group.Go(func() error {
		if err := models.load(ctx); err != nil {
			return err
		}
		defer machine.LimitGarbage(garbageBytes)()
		f.fallback.announce(log.Notes)
		fmt.Fprintf(log.Notes, "Listening on http://%s\n", listener.Addr())
		fmt.Fprintf(log.Notes, "Ready: POST http://%s/v1/systemone\n", listener.Addr())
		for {
			select {
			case <-hangUps:
				f.reload(ctx, server, models, log.Logger)
			case <-ctx.Done():
				return nil
			}
		}
	})
	err = group.Wait()
	return errors.Join(err, models.close())
}

// newServer reads all that can be checked before the models load.
func (f *serveFlags) newServer(ctx context.Context, log serverlog.Log) (_ *serve.Server, err error) {
	config := f.config
	config.Log = log.Logger
	if err := f.calibration.read(); err != nil {
		return nil, err
	}
	config.Keys, err = f.keys.read()
	if err != nil {
		return nil, err
	}
	config.Fallback, err = f.fallback.open(ctx, f.load, log.Notes)
	if err != nil {
		return nil, fmt.Errorf("--fallback: %w", err)
	}
	if f.fallback.settings.Shadow {
		f.load.SpareCore()
	}
	return serve.New(config)
}

// reload takes each part by itself, so that a bad model cannot keep a revoked key working.
func (f *serveFlags) reload(ctx context.Context, server *serve.Server, models *modelLoader, log *slog.Logger) {
	failures := 0
	keepOld := func(part string, err error) {
		if err != nil && ctx.Err() == nil {
			failures++
			log.Error("reload failed, so the server keeps the old "+part, "error", err.Error())
		}
	}
	keepOld("decision log", server.ReopenDecisionLog())
	keepOld("keys", f.keys.reload(server))
	keepOld("models and calibration", models.reload(ctx))
	log.Info("reload ended", "failures", failures)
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
	case errors.Is(err, errAddressInUse):
		return nil, fmt.Errorf("%s is already in use; "+
			"stop the program that listens there, or choose another port with --addr", address)
	case err != nil:
		return nil, fmt.Errorf("%w; set --addr or GAVEL_ADDR to a HOST:PORT of this machine, such as %s",
			err, defaultAddress)
	}
	return listener, nil
}
