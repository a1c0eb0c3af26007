// Package machine reports the memory, disk and processor that this process has.
package machine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// Memory returns the bytes of memory that this process may use in all, and those it could take
// now without swapping. Container limits count. A figure that is not known is 0.
func Memory() (total, available int64) { return memory() }

// Resident returns the bytes of this process that are in memory, mapped files included, or 0 if unknown.
func Resident() int64 { return resident() }

// CPU returns the processor's name, or its architecture if it has none.
func CPU() string {
	return cmp.Or(strings.TrimSpace(cpuid.CPU.BrandName), runtime.GOARCH)
}

// FreeDisk returns the bytes that can be written at path, which need not exist yet.
func FreeDisk(path string) (int64, error) {
	total, free, err := disk(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return FreeDisk(parent)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot measure the free space at %s: %w", path, err)
	}
	if total == 0 {
		return 0, fmt.Errorf("the file system of %s does not report its size", path)
	}
	return free, nil
}

// Size writes a number of bytes in decimal units, such as "1.7 GB" or "843 MB".
func Size(bytes int64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	value, unit := float64(bytes), 0
	for math.Abs(value) >= 999.5 {
		value /= 1000
		unit++
	}
	if unit == 0 || math.Abs(value) >= 99.95 {
		return fmt.Sprintf("%.0f %s", value, units[unit])
	}
	return fmt.Sprintf("%.1f %s", value, units[unit])
}
