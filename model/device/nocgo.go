//go:build !cgo || !unix

package device

import (
	"errors"
	"runtime"

	"github.com/gomlx/compute"
)

func openXLA(string, Options) (compute.Backend, error) { return nil, errOnlyCPU() }

func openMetal(string, Options) (compute.Backend, error) { return nil, errOnlyCPU() }

func clearMLXCache() {}

func errOnlyCPU() error {
	if runtime.GOOS == "windows" {
		return errors.New("on Windows there is only the cpu device; for an NVIDIA GPU, run the Linux build in WSL 2")
	}
	return errors.New("this binary was built without cgo and has only the cpu device; " +
		"use --device cpu, or rebuild with CGO_ENABLED=1 and a C compiler")
}
