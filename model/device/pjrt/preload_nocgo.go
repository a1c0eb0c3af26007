//go:build !cgo || !unix

package pjrt

// preload has nothing to prepare: without cgo no plugin is ever loaded.
func preload(string) {}
