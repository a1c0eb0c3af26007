// Package osfile has what package os lacks, or does differently on Windows: files that can be renamed
// and deleted while open, private files, locks and mappings. Each function means what it does on Unix.
package osfile

import "os"

// Private is the mode of a file that only its owner may use.
const Private = 0o600

// Open is [OpenFile] for reading.
func Open(path string) (*os.File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// Stamp changes whenever a file does: no copy has its inode, and a write moves its change time.
// The times are in nanoseconds since 1970. Stored hashes hold a Stamp, as JSON.
type Stamp struct {
	Inode                   uint64
	Size, Modified, Changed int64
}
