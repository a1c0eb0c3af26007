package nn

import (
	"reflect"
	"unsafe"
)

// Store keeps prepared weights from one start to the next.
type Store interface {
	// Fill reads what is stored under key into parts. If that is absent or
	// damaged, it calls prepare to fill them, and stores the result.
	Fill(key string, parts [][]byte, prepare func())
}

// Recipe names the way in which weights are prepared. A change to merging,
// rotating or rounding must change it, so that no stored weight is mistaken for
// a current one.
const Recipe = "1"

// preparation is a loader's optional store.
type preparation struct{ store Store }

// fill gets some rows of a named matrix into parts, which are slices of numbers.
func (p preparation) fill(name string, rows selection, merged bool, parts []any, prepare func()) {
	if p.store == nil {
		prepare()
		return
	}
	data := make([][]byte, len(parts))
	for i, part := range parts {
		slice := reflect.ValueOf(part)
		data[i] = unsafe.Slice((*byte)(slice.UnsafePointer()), slice.Len()*int(slice.Type().Elem().Size()))
	}
	p.store.Fill(keyOf(Recipe, name, rows.first, merged, reflect.TypeOf(parts[0]).Elem().Name()), data, prepare)
}

// fillIfMerged is fill for a matrix of floats. Without an adapter to merge,
// converting one is as quick as reading a copy back.
func (p preparation) fillIfMerged(name string, stored storedMatrix, rows selection, flat any, prepare func()) {
	if stored.lora == nil {
		p.store = nil
	}
	p.fill(name, rows, true, []any{flat}, prepare)
}
