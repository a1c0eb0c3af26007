package prepared

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"

	"gavel/internal/osfile"
)

// Map returns the data of the entry under key, read-only and shared with every process
// that maps it, or nil if that is absent, damaged or of another size.
func (c *Cache) Map(key string, size int) (data []byte, unmap func()) {
	file, err := osfile.OpenSteady(c.Path(key))
	if err != nil {
		return nil, nil
	}
	info, err := file.Stat()
	if err != nil || info.Size() != int64(headerSize+size+crc32.Size) {
		file.Close()
		return nil, nil
	}
	entry, err := osfile.Map(file, int(info.Size()))
	if err != nil {
		file.Close()
		return nil, nil
	}
	c.mapped.Store(file, info)
	unmap = func() {
		c.mapped.Delete(file)
		_ = osfile.Unmap(entry)
		file.Close()
	}
	data = entry[headerSize:][:size:size]
	stored := binary.LittleEndian.Uint32(entry[headerSize+size:])
	if string(entry[:headerSize]) != c.header(key) || crc32.Checksum(data, castagnoli) != stored {
		unmap()
		return nil, nil
	}
	return data, unmap
}

// CheckMapped fails if an entry has been written to since it was mapped. Deleting one,
// or replacing it as gavel does, harms no mapping. It is safe for concurrent use.
func (c *Cache) CheckMapped() error {
	for key, value := range c.mapped.Range {
		file, then := key.(*os.File), value.(os.FileInfo)
		now, err := file.Stat()
		if err == nil && (now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime())) {
			return fmt.Errorf("the prepared weights in %s changed while in use; restart to rebuild them", file.Name())
		}
	}
	return nil
}
