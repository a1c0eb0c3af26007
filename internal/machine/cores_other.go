//go:build !linux && !windows

package machine

import "github.com/klauspost/cpuid/v2"

func physicalCores() int { return cpuid.CPU.PhysicalCores }
