package main

import (
	"fmt"
	"os"
	"sync"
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
	// An event that cannot be made fails the wait, and whoever asks for a reload is told that there is none.
	reload, _ := windows.CreateEvent(nil, 0, 0, windows.StringToUTF16Ptr(fmt.Sprint(reloadEvent, os.Getpid())))
	stopped, _ := windows.CreateEvent(nil, 0, 0, nil)
	var waiter sync.WaitGroup
	waiter.Go(func() {
		for {
			which, err := windows.WaitForMultipleObjects([]windows.Handle{reload, stopped}, false, windows.INFINITE)
			if err != nil || which != windows.WAIT_OBJECT_0 {
				return
			}
			select {
			case hangUps <- syscall.SIGHUP:
			default: // One is waiting already.
			}
		}
	})
	return func() {
		_ = windows.SetEvent(stopped)
		waiter.Wait()
		_ = windows.CloseHandle(reload)
		_ = windows.CloseHandle(stopped)
	}
}
