package kernel

import "unsafe"

// floatTile is the arguments of multiplyFloat and multiplyBF16: out = base +
// rows·columns, where columns is [depth, panelWidth] words. Strides are in bytes.
type floatTile struct {
	rows         *float32
	rowStride    int
	columns      *float32
	columnStride int
	depth        int
	// base may be out itself.
	base       *float32
	baseStride int
	out        *float32
	outStride  int
	// ahead is where to prefetch, and moves on with each word of depth. It is no
	// pointer, because it may lie past the matrix.
	ahead       uintptr
	aheadStride int
}

// integerTile is the arguments of dotInt8 and multiplyInt16, which are as
// floatTile's, with four or two inputs in a word.
type integerTile struct {
	rows        *uint8
	rowStride   int
	scales      *float32
	scaleStride int
	block       *byte
	words       int
	base        *float32
	baseStride  int
	out         *float32
	outStride   int
	ahead       uintptr
	aheadStride int
}

// multiplyWinogradAVX2 takes an integerTile as the start of any number of rows, which it
// does in tiles of its own. Its ahead moves on with every eight words of each.
const (
	winogradRows    = 2
	winogradColumns = 32
)

// byteStrip is the arguments of multiplyBytes, which adds one block's product to
// any number of rows of sums. A group is 16 inputs, and ahead moves on with each.
type byteStrip struct {
	rows        *uint8
	rowStride   int
	scales      *float32
	scaleStride int
	count       int
	block       *byte
	groups      int
	// offsets is scratch, of two for each column of each group.
	offsets     *int16
	sums        *float32
	ahead       uintptr
	aheadStride int
}

const cacheLine = 64

// prefetchStride spreads the fetching of the next weights, which come from main
// memory, evenly over the uses of the present ones. A step reads size bytes.
func prefetchStride(size, uses int) int { return min((size+uses-1)/uses, cacheLine) }

// addressOf is for prefetching alone.
func addressOf[T any](values []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(values))) }

var zeros [panelWidth]float32
