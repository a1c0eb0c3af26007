package device

import (
	"runtime"
	"sync"
)

// fixedThread runs functions on one OS thread for the life of the process.
var fixedThread = sync.OnceValue(func() chan<- func() {
	calls := make(chan func())
	go func() {
		runtime.LockOSThread()
		for call := range calls {
			call()
		}
	}()
	return calls
})

// onOneThread is for MLX, whose streams belong to the thread that made them.
// A panic in work reaches the caller.
func onOneThread(work func() error) func() error {
	return func() (err error) {
		ended := make(chan any)
		fixedThread() <- func() {
			defer func() { ended <- recover() }()
			err = work()
		}
		if cause := <-ended; cause != nil {
			panic(cause)
		}
		return err
	}
}
