//go:build !cgo

package device

import (
	"errors"

	"github.com/gomlx/compute"
)

var errNoCgo = errors.New("this binary was built without cgo and has only the cpu device; " +
	"use --device cpu, or rebuild with CGO_ENABLED=1 and a C compiler")

func openXLA(string, Options) (compute.Backend, error) { return nil, errNoCgo }

func openMetal(string, Options) (compute.Backend, error) { return nil, errNoCgo }
