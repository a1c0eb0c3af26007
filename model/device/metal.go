//go:build cgo && unix

package device

/*
#cgo linux LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

static size_t call_loaded(const char *symbol) {
	size_t (*function)(void) = dlsym(RTLD_DEFAULT, symbol);
	return function ? function() : 0;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gomlx/compute"
	"github.com/gomlx/go-darwinml/compute/mlx"
)

// oldestMLX is the first version whose interface go-darwinml's bridge fits.
// scripts/release/stage.sh holds the headers to it too.
var oldestMLX = []int{0, 32, 4}

func openMetal(string, Options) (compute.Backend, error) {
	// MLX would otherwise round fp32 products to TF32 on GPUs that can.
	if err := os.Setenv("MLX_ENABLE_TF32", "0"); err != nil {
		return nil, err
	}
	var backend compute.Backend
	err := onOneThread(func() (err error) {
		backend, err = mlx.New("")
		return err
	})()
	switch {
	case err != nil && runtime.GOOS != "darwin":
		return nil, errors.New("it needs a Mac with Apple silicon; here, use --device cpu, xla or cuda")
	case err != nil:
		return nil, fmt.Errorf("MLX did not start (run `brew install mlx`, and build gavel again with "+
			"`make build` or `go build -a`; MLX_LIBRARY_PATH names a library elsewhere): %w", err)
	}
	if err := checkMLX(backend.Description()); err != nil {
		backend.Finalize()
		return nil, err
	}
	return backend, nil
}

// checkMLX takes the backend's description, which starts with the library's version.
func checkMLX(description string) error {
	found := make([]int, 3)
	_, err := fmt.Sscanf(description, "MLX %d.%d.%d", &found[0], &found[1], &found[2])
	if err != nil || slices.Compare(found, oldestMLX) < 0 {
		return fmt.Errorf("it needs MLX %d.%d.%d or newer, and found %q; run `brew upgrade mlx`",
			oldestMLX[0], oldestMLX[1], oldestMLX[2], description)
	}
	return nil
}

// clearMLXCache gives the system the freed arrays that MLX keeps for reuse, which may
// be nearly all of a Mac's memory. go-darwinml has no call for it.
func clearMLXCache() { callMLX("_ZN3mlx4core11clear_cacheEv") }

// callMLX calls a function of no arguments by its C++ symbol, if MLX is loaded.
func callMLX(symbol string) int64 {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return int64(C.call_loaded(name))
}
