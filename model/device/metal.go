//go:build cgo

package device

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/gomlx/compute"
	"github.com/gomlx/go-darwinml/compute/mlx"
)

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
		return nil, fmt.Errorf("MLX did not start "+
			"(run `brew install mlx` before building gavel, or set MLX_LIBRARY_PATH): %w", err)
	}
	if err := checkMLX(backend.Description()); err != nil {
		backend.Finalize()
		return nil, err
	}
	return backend, nil
}
