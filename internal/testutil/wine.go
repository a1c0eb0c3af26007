//go:build wine

package testutil

import _ "unsafe" // for go:linkname

// Wine 8 lacks the call with which os.RemoveAll deletes a TempDir. This is
// Go's own switch to the call that it uses on older Windows. It needs -ldflags=-checklinkname=0.
//
//go:linkname deleteAsOnOlderWindows internal/syscall/windows.TestDeleteatFallback
var deleteAsOnOlderWindows bool

func init() { deleteAsOnOlderWindows = true }
