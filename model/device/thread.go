package device

import (
	"iter"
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

// onFixedThread returns once call has. A panic in call reaches the caller.
func onFixedThread(call func()) {
	ended := make(chan any)
	fixedThread() <- func() {
		defer func() { ended <- recover() }()
		call()
	}
	if cause := <-ended; cause != nil {
		panic(cause)
	}
}

// offThread is how the pass that has the fixed thread leaves
// it to others during a wait. Only that thread touches the variable.
var offThread func(wait func())

// onOneThread is for MLX, whose streams belong to the thread that made them.
// The work is a coroutine, since one that is made on a locked thread stays on it.
func onOneThread(work func() error) func() error {
	return func() (err error) {
		var resume func() (func(), bool)
		onFixedThread(func() {
			resume, _ = iter.Pull(func(yield func(func()) bool) {
				var leave func(wait func())
				leave = func(wait func()) {
					yield(wait)
					offThread = leave
				}
				offThread = leave
				err = work()
			})
		})
		for {
			var wait func()
			onFixedThread(func() { wait, _ = resume() })
			if wait == nil {
				return err
			}
			wait()
		}
	}
}
