// Package prepared keeps on disk what is slow to derive from a checkpoint: merged
// and quantised weights, and the verdict of the precision probe.
//
// Everything here can be rebuilt, so a failure to store is a warning, and an
// entry that is damaged or of another format is made again.
package prepared

import (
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
	"time"

	"gavel/internal/machine"
)

// An entry is the magic, whose digit is the format's version, the data, and the
// data's CRC-32C in little-endian order.
const magic = "gavel/1\n"

// diskReserve is what storing leaves free for everything else.
const diskReserve = 2 << 30

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Cache is the entries of one checkpoint. It is not safe for concurrent use, but
// processes may share its folder.
type Cache struct {
	dir  string
	warn func(error)
	// stopped: storing failed, and is not tried again.
	stopped bool
}

// DefaultRoot is the user's cache folder for gavel.
func DefaultRoot() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "gavel"), err
}

// Dir is the folder under root that holds all that was derived from a source.
func Dir(root, source string) string { return filepath.Join(root, "prepared", digest(source)) }

// Open returns the cache of a source's revision, whose checkpoint consists of
// files. It deletes what was derived from those files before they last changed, or
// by another recipe.
func Open(root, source, revision, recipe string, files []string, warn func(error)) (*Cache, error) {
	identity := []any{recipe}
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		identity = append(identity, file, info.Size(), info.ModTime().UnixNano())
	}
	parent, current := filepath.Join(Dir(root, source), digest(revision)), digest(identity...)
	versions, _ := os.ReadDir(parent) // absent at first
	for _, version := range versions {
		if version.Name() != current {
			_ = os.RemoveAll(filepath.Join(parent, version.Name()))
		}
	}
	c := &Cache{dir: filepath.Join(parent, current), warn: warn}
	c.sweep()
	return c, nil
}

// sweep deletes what a killed process left half written.
func (c *Cache) sweep() {
	leftovers, _ := os.ReadDir(c.dir)
	for _, file := range leftovers {
		if info, err := file.Info(); err == nil && filepath.Ext(file.Name()) == ".tmp" && time.Since(info.ModTime()) > time.Hour {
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
	if read(c.Path(key), parts) != nil {
		prepare()
		c.store(key, parts)
	}
}

// Recall decodes the entry under key, and reports whether there was a sound one.
func (c *Cache) Recall(key string, value any) bool {
	info, err := os.Stat(c.Path(key))
	if err != nil || info.Size() > 1<<20 {
		return false
	}
	data := make([]byte, max(0, int(info.Size())-len(magic)-crc32.Size))
	return read(c.Path(key), [][]byte{data}) == nil && json.Unmarshal(data, value) == nil
}

// Remember stores a value for Recall.
func (c *Cache) Remember(key string, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		c.warn(err)
		return
	}
	// A verdict is tiny, and worth trying when the weights did not fit.
	if err := write(c.Path(key), [][]byte{data}); err != nil {
		c.warn(err)
	}
}

func (c *Cache) store(key string, parts [][]byte) {
	if c.stopped {
		return
	}
	free, err := machine.FreeDisk(c.dir)
	if err == nil && free < diskReserve {
		err = fmt.Errorf("%s has only %s free", c.dir, machine.Size(free))
	}
	if err == nil {
		err = write(c.Path(key), parts)
	}
	if err != nil {
		c.stopped = true
		c.warn(err)
	}
}

func read(path string, parts [][]byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	header, trailer := make([]byte, len(magic)), make([]byte, crc32.Size)
	for _, part := range slices.Concat([][]byte{header}, parts, [][]byte{trailer}) {
		if _, err := io.ReadFull(file, part); err != nil {
			return err
		}
	}
	if string(header) != magic || binary.LittleEndian.Uint32(trailer) != checksum(parts) {
		return errors.New("damaged, or of another format")
	}
	return nil
}

// write needs no sync: an entry that a crash tears fails its checksum.
func write(path string, parts [][]byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	for _, part := range slices.Concat([][]byte{[]byte(magic)}, parts, [][]byte{binary.LittleEndian.AppendUint32(nil, checksum(parts))}) {
		if _, err = file.Write(part); err != nil {
			break
		}
	}
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func checksum(parts [][]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}
