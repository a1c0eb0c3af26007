package kernel

import (
	"unsafe"
)

// Format is the type of a FloatMatrix's values, by their size in bytes.
type Format int

// The formats. Both sum in fp32.
const (
	BF16 Format = 2
	FP32 Format = 4
)

// ofActivations is how the rows that multiply a matrix of the format are held.
func (f Format) ofActivations() Format {
	if dotsBF16 {
		return f
	}
	return FP32
}

// depthAtOnce words of a panel, and the next as many, stay in the second-level cache.
const depthAtOnce = 512

// FloatMatrix is an fp32 or bf16 matrix, packed for the tile kernel.
//
// It is cut into panels of Width outputs. A panel is [depth, Width] words of four
// bytes, each of one input in fp32 or of two in bf16.
type FloatMatrix struct {
	outputs, depth int
	format         Format
	packed         []byte
}

// FloatFits reports whether a FloatMatrix can be packed.
func FloatFits(outputs, inputs int) bool { return outputs%Width == 0 && inputs%Lanes == 0 }

// NewFloatMatrix allocates a matrix that FloatFits, outside the Go heap.
func NewFloatMatrix(outputs, inputs int, format Format) (*FloatMatrix, error) {
	packed, err := allocate(outputs * inputs * int(format))
	if err != nil {
		return nil, err
	}
	return &FloatMatrix{outputs: outputs, depth: inputs * int(format) / 4, format: format, packed: packed}, nil
}

// Free gives the matrix's memory back.
func (m *FloatMatrix) Free() { release(&m.packed) }

// Bytes is the packed form, to be stored or filled. It is valid until Free.
func (m *FloatMatrix) Bytes() []byte { return m.packed }

// panel has words as float32s, which are only moved.
func (m *FloatMatrix) panel(number int) []float32 {
	size := m.depth * Width
	return unsafe.Slice((*float32)(unsafe.Pointer(&m.packed[4*number*size])), size)
}

// SetPanel packs Width outputs from first on. values has a row for each, and is overwritten.
func (m *FloatMatrix) SetPanel(first int, values []float32) {
	if m.format == BF16 {
		narrow(&values[0], &values[0], len(values))
	}
	// A cache line of each row at a time.
	panel := m.panel(first / Width)
	for start := 0; start < m.depth; start += Lanes {
		for output := range Width {
			column := panel[start*Width+output:]
			for i, word := range values[output*m.depth:][start:min(start+Lanes, m.depth)] {
				column[i*Width] = word
			}
		}
	}
}

// Copy takes the rows of x for a FloatMatrix of the format.
func (a *Activations) Copy(threads int, x []float32, width int, format Format) {
	a.rows, a.width = len(x)/width, width
	// An odd number of cache lines keeps a tile's rows in different cache sets.
	a.wordStride = roundUp(width*int(format.ofActivations())/4, 2*Lanes) + Lanes
	a.words = resized(a.words, roundUp(a.rows, TileRows)*a.wordStride)
	// The last tile reads whole rows past the end, where a subnormal number would be slow.
	clear(a.words[a.rows*a.wordStride:])
	eachSpan(threads, a.rows, width, func(first, end int) {
		for r := first; r < end; r++ {
			switch row, words := x[r*width:][:width], a.words[r*a.wordStride:]; {
			case format == FP32:
				copy(words, row)
			case dotsBF16:
				narrow(&words[0], &row[0], width)
			default:
				coarsenAVX2(&words[0], &row[0], width)
			}
		}
	})
}

// Multiply writes a·mᵀ + bias to out. bias may be nil.
func (m *FloatMatrix) Multiply(threads int, out []float32, a *Activations, bias []float32) {
	// The rows come from the last-level cache, for every panel again.
	const mostRows = 512
	eachPanel(threads, a.rows, mostRows, m.outputs/Width, func(panel, first, end int) {
		m.multiplyPanel(out, a, bias, panel, first, end, threads)
	})
}

func (m *FloatMatrix) multiplyPanel(out []float32, a *Activations, bias []float32, panel, first, end, threads int) {
	var spill [TileRows * Width]float32
	words, column := m.panel(panel), panel*Width
	t := floatTile{rowStride: 4 * a.wordStride, columnStride: 4 * Width, aheadStride: prefetchStride(end - first)}
	for start := 0; start < m.depth; start += depthAtOnce {
		t.columns, t.depth = &words[start*Width], min(depthAtOnce, m.depth-start)
		// Fetch the panel's next part, or the first of the one that this worker is likely to take next.
		next := (start + depthAtOnce) * Width
		if next >= len(words) {
			next = threads * len(words)
		}
		t.ahead = uintptr(unsafe.Pointer(&words[0])) + uintptr(4*next)
		for row := first; row < end; row += TileRows {
			t.rows = &a.words[row*a.wordStride+start*int(m.format.ofActivations()/m.format)]
			t.out, t.outStride = tileOf(out, m.outputs, row, end, column, &spill)
			t.base, t.baseStride = t.out, t.outStride
			if start == 0 {
				t.base, t.baseStride = biasOf(bias, column), 0
			}
			if m.format == BF16 {
				multiplyBF16(&t)
			} else {
				multiplyFloat(&t)
			}
			t.ahead += uintptr(t.depth * t.aheadStride)
		}
	}
	unspill(out, m.outputs, first, end, column, &spill)
}
