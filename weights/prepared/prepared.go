// Package prepared keeps on disk what is slow to derive from a checkpoint: merged
// and quantised weights, the verdict of the precision probe, and its files' hashes.
//
// Everything here can be rebuilt, so a failure to store is a warning, and an
// entry that is damaged or of another format is made again.
package prepared

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gavel/internal/machine"
	"gavel/internal/osfile"
)

// An entry is a header, the data, and the data's CRC-32C in little-endian order. The header
// is the magic, whose digit is the format's version, and a digest of whose entry it is.
const magic = "gavel/2\n"

// headerSize starts the data on a cache line.
const headerSize = 64

// diskReserve is what storing leaves free for everything else.
const diskReserve = 2 << 30

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Cache is the entries of one checkpoint. It is not safe for concurrent use, but
// processes may share its folder.
type Cache struct {
	dir     string
	content *Content
	warn    func(error)
	// stopped: storing failed, and is not tried again.
	stopped bool
	// mapped has the file of each entry in use, and its os.FileInfo at the time.
	mapped sync.Map
}

// DefaultRoot is the user's cache folder for gavel.
func DefaultRoot() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "gavel"), err
}

// Dir is the folder under root that holds all that was derived from a source.
func Dir(root, source string) string { return filepath.Join(root, "prepared", digest(source)) }

// OpenCache returns the cache of a source's revision, which has this content. It deletes
// what was derived from another content, or by another recipe.
func (c *Content) OpenCache(root, source, revision, recipe string, warn func(error)) *Cache {
	parent := filepath.Join(Dir(root, source), digest(revision))
	current := digest(recipe, c.Fingerprint())
	versions, _ := os.ReadDir(parent) // absent at first
	for _, version := range versions {
		if version.Name() != current {
			_ = os.RemoveAll(filepath.Join(parent, version.Name()))
		}
	}
	cache := &Cache{dir: filepath.Join(parent, current), content: c, warn: warn}
	cache.sweep()
	return cache
}

// sweep deletes what a killed process left half written.
func (c *Cache) sweep() {
	files, _ := os.ReadDir(c.dir)
	for _, file := range files {
		info, err := file.Info()
		if err == nil && filepath.Ext(file.Name()) == ".tmp" && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(c.dir, file.Name()))
		}
	}
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return hex.EncodeToString(sum[:12])
}

// Path is the file of an entry.
func (c *Cache) Path(key string) string { return filepath.Join(c.dir, digest(key)) }

// Fill reads the entry under key into parts. If it is absent or damaged, Fill
// calls prepare to fill them, and stores the result.
func (c *Cache) Fill(key string, parts [][]byte, prepare func()) {
	if c.read(key, parts) {
		return
	}
	prepare()
	if c.stopped {
		return
	}
	if err := c.store(key, parts); err != nil {
		c.stopped = true
		c.warn(err)
	}
}

func (c *Cache) store(key string, parts [][]byte) error {
	free, err := machine.FreeDisk(c.dir)
	if err == nil && free < diskReserve {
		return fmt.Errorf("%s has only %s free", c.dir, machine.Size(free))
	}
	return c.write(key, parts)
}

// Recall decodes the entry under key, and reports whether there was a sound one.
func (c *Cache) Recall(key string, value any) bool {
	info, err := os.Stat(c.Path(key))
	if err != nil || info.Size() > 1<<20 {
		return false
	}
	data := make([]byte, max(0, int(info.Size())-headerSize-crc32.Size))
	return c.read(key, [][]byte{data}) && json.Unmarshal(data, value) == nil
}

// Remember stores a value for Recall. That is tiny, and worth trying when the weights did not fit.
func (c *Cache) Remember(key string, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		c.warn(err)
		return
	}
	if err := c.write(key, [][]byte{data}); err != nil {
		c.warn(err)
	}
}

// header ties an entry to its key, and by the folder's name to its checkpoint and recipe.
func (c *Cache) header(key string) string {
	return fmt.Sprintf("%-*s", headerSize, magic+digest(filepath.Base(c.dir), key))
}

func (c *Cache) read(key string, parts [][]byte) (sound bool) {
	file, err := osfile.Open(c.Path(key))
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, headerSize)
	trailer := make([]byte, crc32.Size)
	for _, part := range slices.Concat([][]byte{header}, parts, [][]byte{trailer}) {
		if _, err := io.ReadFull(file, part); err != nil {
			return false
		}
	}
	return string(header) == c.header(key) && binary.LittleEndian.Uint32(trailer) == checksum(parts)
}

// write needs no sync: an entry that a crash tears fails its checksum.
func (c *Cache) write(key string, parts [][]byte) error {
	// What was derived from files that have since been replaced must not be filed under the old ones.
	if c.content != nil {
		if err := c.content.Check(context.Background()); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.dir, "*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	header := []byte(c.header(key))
	trailer := binary.LittleEndian.AppendUint32(nil, checksum(parts))
	for _, part := range slices.Concat([][]byte{header}, parts, [][]byte{trailer}) {
		if _, err := file.Write(part); err != nil {
			return err
		}
	}
	if err := errors.Join(file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return osfile.Rename(file.Name(), c.Path(key))
}

func checksum(parts [][]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}
