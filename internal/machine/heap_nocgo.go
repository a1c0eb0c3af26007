//go:build !cgo

package machine

func trimC() {}

func allocatedInC() int64 { return 0 }
