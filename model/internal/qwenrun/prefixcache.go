package qwenrun

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// prefixCache keeps the KV caches of the most recently used prefixes, within a budget
// of bytes. Users know it as the state cache, since a request's state is the prefix.
// Every method but contains can free device memory, so is only for the pass that has
// the device.
type prefixCache struct {
	budget int64

	mutex   sync.Mutex
	used    int64
	entries *simplelru.LRU[prefixKey, *cacheEntry]
}

// prefixKey stands for the exact tokens of a prefix, as one model prefilled them.
type prefixKey struct {
	model  *qwenModel
	tokens [sha256.Size]byte
}

func (m *qwenModel) keyOf(prefix []int32) prefixKey {
	data, _ := binary.Append(nil, binary.LittleEndian, prefix) // fails only for a type of no fixed size
	return prefixKey{m, sha256.Sum256(data)}
}

// cacheEntry counts its references, since a pass may be preempted by one that evicts
// the entry that it is using.
type cacheEntry struct {
	prefilled
	references int
}

func (e *cacheEntry) release() {
	e.references--
	if e.references == 0 {
		e.kv.Free()
	}
}

func newPrefixCache(budget int64) *prefixCache {
	c := &prefixCache{budget: budget}
	evicted := func(_ prefixKey, entry *cacheEntry) {
		c.used -= entry.bytes()
		entry.release()
	}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, evicted) // fails only for a size below 1
	return c
}

// contains marks the entry as recently used, so that it is still there when its
// request has waited for the device.
func (c *prefixCache) contains(key prefixKey) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, found := c.entries.Get(key)
	return found
}

// acquire returns an entry, which stays valid until it is released, or nil.
func (c *prefixCache) acquire(key prefixKey) *cacheEntry {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry, found := c.entries.Get(key)
	if found {
		entry.references++
	}
	return entry
}

// put takes over a KV cache. It frees it at once if it could never fit, or if
// another pass has put the same prefix meanwhile.
func (c *prefixCache) put(key prefixKey, prefix prefilled) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if prefix.bytes() > c.budget || c.entries.Contains(key) {
		prefix.kv.Free()
		return
	}
	c.entries.Add(key, &cacheEntry{prefilled: prefix, references: 1})
	c.used += prefix.bytes()
	for c.used > c.budget {
		c.entries.RemoveOldest()
	}
}

func (c *prefixCache) clear() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries.Purge()
}
