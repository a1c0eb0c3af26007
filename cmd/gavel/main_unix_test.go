//go:build unix

package main

import (
	"os"
	"syscall"
)

func hangUp() error { return syscall.Kill(os.Getpid(), syscall.SIGHUP) }
