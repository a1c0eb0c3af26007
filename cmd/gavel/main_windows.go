package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/windows"
)

const (
	errAddressInUse = windows.WSAEADDRINUSE
	// reloadEvent, with the server's process id, stands in for SIGHUP. Only
	// the server's user, or an administrator, may set it.
	reloadEvent   = `Global\gavel-reload-`
	reloadTrigger = "PowerShell's [Threading.EventWaitHandle]::OpenExisting('" + reloadEvent + "PID').Set(),\n" +
		"with the server's process id,"
)

func init() {
	// Go's clock moves with the system's tick, whose usual 15.6 ms is too coarse to time a request.
	_ = windows.TimeBeginPeriod(1)
}

func notifyOfReloads(hangUps chan<- os.Signal) (stop func()) {
	event, _ := windows.CreateEvent(nil, 0, 0, windows.StringToUTF16Ptr(fmt.Sprint(reloadEvent, os.Getpid())))
	if event == 0 {
		return func() {} // Whoever asks for a reload is told that there is no such event.
	}
	var stopped atomic.Bool
	go func() {
		defer windows.CloseHandle(event) //nolint:errcheck // It was only waited for.
		for {
			_, err := windows.WaitForSingleObject(event, windows.INFINITE)
			if err != nil || stopped.Load() {
				return
			}
			select {
			case hangUps <- syscall.SIGHUP:
			default: // One is waiting already.
			}
		}
	}()
	return func() {
		stopped.Store(true)
		_ = windows.SetEvent(event)
	}
}
