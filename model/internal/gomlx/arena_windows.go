package gomlx

import "github.com/gomlx/compute"

// emptyArena has nothing to do where the Go backend keeps its packed weights on Go's heap.
func emptyArena(compute.Backend) {}
