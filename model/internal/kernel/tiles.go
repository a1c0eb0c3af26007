package kernel

// floatTile is the arguments of multiplyFloat and multiplyBF16: out = base +
// rows·columns, where columns is [depth, Width] words. Strides are in bytes.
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

// int8Tile is the arguments of multiplyInt8, which are as floatTile's, with four
// inputs in a word.
type int8Tile struct {
	rows        *uint8
	rowStride   int
	scales      *float32
	scaleStride int
	block       *byte
	quads       int
	base        *float32
	baseStride  int
	out         *float32
	outStride   int
	ahead       uintptr
	aheadStride int
}

// eachPanel hands out a product as panels of its matrix by strips of about mostRows at most.
func eachPanel(threads, rows, mostRows, panels int, do func(panel, first, end int)) {
	strips := (rows + mostRows - 1) / mostRows
	stripRows := roundUp((rows+strips-1)/strips, TileRows)
	each(threads, strips*panels, func(_, task int) {
		if first := task / panels * stripRows; first < rows {
			do(task%panels, first, min(first+stripRows, rows))
		}
	})
}

// prefetchStride spreads the fetching of the next weights, which come from main
// memory, evenly over the tiles that share the present ones.
func prefetchStride(rows int) int {
	const cacheLine = 64
	tiles := (rows + TileRows - 1) / TileRows
	return min((4*Width+tiles-1)/tiles, cacheLine)
}

var noBias [Width]float32

func biasOf(bias []float32, column int) *float32 {
	if bias == nil {
		return &noBias[0]
	}
	return &bias[column:][:Width][0]
}

// tileOf is where a tile's results go: into out, or into spill if its rows pass end.
func tileOf(out []float32, outputs, row, end, column int, spill *[TileRows * Width]float32) (first *float32, stride int) {
	if row+TileRows > end {
		return &spill[0], 4 * Width
	}
	_ = out[(row+TileRows-1)*outputs+column+Width-1]
	return &out[row*outputs+column], 4 * outputs
}

// unspill copies the rows of a strip's last tile, if that was not whole.
func unspill(out []float32, outputs, first, end, column int, spill *[TileRows * Width]float32) {
	count := (end - first) % TileRows
	for i := range count {
		copy(out[(end-count+i)*outputs+column:][:Width], spill[i*Width:])
	}
}
