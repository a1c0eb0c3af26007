// Soak starts a gavel server on loopback, puts it under load, and checks how it holds.
//
//	go run ./scripts/checks/soak -duration 10m -clients 256
//	go run ./scripts/checks/soak -overload -model FOLDER -- --precision int8
//
// Arguments after -- go to gavel serve. The exit status is 1 if a check fails.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	mostClients  = 4096
	mostDuration = 24 * time.Hour
)

type options struct {
	binary, model string
	serveFlags    []string
	duration      time.Duration
	clients       int
	tolerance     float64
	overload      bool
}

func main() {
	var o options
	flag.StringVar(&o.binary, "gavel", "bin/gavel", "the gavel `binary`")
	flag.StringVar(&o.model, "model", "model/laya/tiny/laya-english", "the `model` to serve")
	flag.DurationVar(&o.duration, "duration", time.Minute, "how long the soak lasts, or the overload")
	flag.IntVar(&o.clients, "clients", 256, "clients in the soak; the most requests in flight in the overload")
	flag.Float64Var(&o.tolerance, "tolerance", 1e-4, "how far a probability may be from the one that its request got alone")
	flag.BoolVar(&o.overload, "overload", false, "measure capacity and then offer twice that, in place of the soak")
	flag.Parse()
	o.serveFlags = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak: FAILED:", err)
		os.Exit(1)
	}
	fmt.Println("passed")
}

func run(ctx context.Context, o options) (err error) {
	if o.clients < 1 || o.clients > mostClients || o.duration < 4*time.Second || o.duration > mostDuration {
		return fmt.Errorf("use 1 to %d clients, and a duration from 4s to %v", mostClients, mostDuration)
	}
	s, err := startServer(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ctx.Err(), s.stop()) }()
	if o.overload {
		return overload(ctx, s, o)
	}
	return soak(ctx, s, o)
}
