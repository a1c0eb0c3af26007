package kernel

import "golang.org/x/sys/unix"

// adviseHugePages spares a pass most of its page-table walks, where the system agrees.
func adviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
