package machine

import "runtime"

// ComputeThreads is one for each physical core, within a container's quota. A core's
// second thread finds the multipliers busy, and only makes each barrier slower.
func ComputeThreads() int {
	allowed, physical := runtime.GOMAXPROCS(0), physicalCores()
	if physical == 0 {
		return allowed
	}
	// A small virtual machine may report one core, though its two threads run on two.
	return min(allowed, max(physical, 2))
}
