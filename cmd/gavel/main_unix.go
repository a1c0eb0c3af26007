//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

const (
	errAddressInUse = syscall.EADDRINUSE
	reloadTrigger   = "SIGHUP"
)

func notifyOfReloads(hangUps chan<- os.Signal) (stop func()) {
	signal.Notify(hangUps, syscall.SIGHUP)
	return func() { signal.Stop(hangUps) }
}
