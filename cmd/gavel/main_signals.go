package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// exitInterrupted is what a shell reports for a command ended by Ctrl-C.
const exitInterrupted = 130

// gracePeriod is how long a command may take to clean up. One that takes longer waits
// in a call that no context ends, such as opening a named pipe.
const gracePeriod = 5 * time.Second

// signalContext ends when a signal asks for a clean end. A second SIGINT or SIGTERM then kills.
func signalContext(isServer bool) context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A server reloads on SIGHUP, and has its own limit on finishing its requests.
	if isServer {
		context.AfterFunc(ctx, stop)
		return ctx
	}
	// Under nohup, SIGHUP stays ignored. A second one must not kill, since a terminal that closes sends two.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	context.AfterFunc(ctx, func() {
		stop()
		time.Sleep(gracePeriod)
		fmt.Fprintln(os.Stderr, "gavel: interrupted")
		os.Exit(exitInterrupted)
	})
	return ctx
}
