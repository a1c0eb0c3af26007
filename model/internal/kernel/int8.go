package kernel

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// Matrix is an int8 matrix, packed for the tile kernel.
//
// It is cut into panels of Width outputs, and each panel into blocks of inputs.
// A block holds, for each output: −128 times the sum of its values, which undoes
// the offset of the unsigned activations; its scale; and its values in fours.
type Matrix struct {
	outputs, inputs, block int
	panelBytes             int
	packed                 []byte
}

const (
	blockHeader = 2 * Width * 4
	// mostBlock keeps the sums of 16-bit products, up to 256·127² for each input, within 32 bits.
	mostBlock = 512
)

// Fits reports whether a matrix with one scale for each block of inputs can be packed.
func Fits(outputs, inputs, block int) bool {
	return outputs%Width == 0 && inputs%Width == 0 && block%Lanes == 0 && block <= mostBlock
}

// NewMatrix allocates a matrix that Fits, outside the Go heap: there, weights
// would let as much garbage again pile up between collections.
func NewMatrix(outputs, inputs, block int) (*Matrix, error) {
	m := &Matrix{outputs: outputs, inputs: inputs, block: block}
	m.panelBytes = inputs*Width + m.blocks()*blockHeader
	var err error
	if m.packed, err = allocate(outputs / Width * m.panelBytes); err != nil {
		return nil, err
	}
	return m, nil
}

// Free gives the matrix's memory back.
func (m *Matrix) Free() { release(&m.packed) }

func (m *Matrix) blocks() int { return (m.inputs + m.block - 1) / m.block }

// Bytes is the packed form, to be stored or filled. It is valid until Free.
func (m *Matrix) Bytes() []byte { return m.packed }

// SetPanel packs Width outputs from first on. values has a row for each, and
// scales one for each of a row's blocks.
func (m *Matrix) SetPanel(first int, values []int8, scales []float32) {
	panel := m.packed[first/Width*m.panelBytes:][:m.panelBytes]
	for b := range m.blocks() {
		size := min(m.block, m.inputs-b*m.block)
		for output := range Width {
			var sum int32
			for i, value := range values[output*m.inputs+b*m.block:][:size] {
				panel[blockHeader+i/4*4*Width+output*4+i%4] = byte(value)
				sum += int32(value)
			}
			binary.LittleEndian.PutUint32(panel[output*4:], uint32(-128*sum))
			binary.LittleEndian.PutUint32(panel[(Width+output)*4:], math.Float32bits(scales[output*m.blocks()+b]))
		}
		panel = panel[blockHeader+size*Width:]
	}
}

// Round rounds the rows of x. If signs is set, each run of Width values is first
// multiplied by signs and Hadamard-transformed.
func (a *Activations) Round(threads int, x []float32, width, block int, signs *[Width]float32) {
	const rowsAtOnce = 16
	a.rows, a.width, a.blocks = len(x)/width, width, (width+block-1)/block
	// The last tile reads whole rows past the end, and its results for them are dropped.
	a.values = resized(a.values, roundUp(a.rows, TileRows)*width)
	a.scales = resized(a.scales, roundUp(a.rows, TileRows)*a.blocks)
	a.rotated = resized(a.rotated, threads*width)
	if !dotsInt8 {
		a.spread = resized(a.spread, 2*len(a.values))
	}
	each(threads, (a.rows+rowsAtOnce-1)/rowsAtOnce, func(worker, task int) {
		for r := task * rowsAtOnce; r < min((task+1)*rowsAtOnce, a.rows); r++ {
			row := x[r*width:][:width]
			if signs != nil {
				rotated := a.rotated[worker*width:][:width]
				hadamard(&rotated[0], &row[0], width, signs)
				row = rotated
			}
			for b := range a.blocks {
				a.scales[r*a.blocks+b] = roundBlock(&a.values[r*width+b*block], &row[b*block], min(block, width-b*block))
			}
			if !dotsInt8 {
				spreadAVX2(&a.spread[2*r*width], &a.values[r*width], width)
			}
		}
	})
}

// Multiply writes a·mᵀ + bias to out. bias may be nil.
func (m *Matrix) Multiply(threads int, out []float32, a *Activations, bias []float32) {
	// So many values stay in the second-level cache beside a panel. Without dot
	// products they are twice as large, and the CPU's cache is smaller.
	cached := 512 << 10
	if !dotsInt8 {
		cached /= 4
	}
	mostRows := max(cached/m.inputs, 10*TileRows)
	eachPanel(threads, a.rows, mostRows, m.outputs/Width, func(panel, first, end int) {
		m.multiplyPanel(out, a, bias, panel, first, end, threads)
	})
}

func (m *Matrix) multiplyPanel(out []float32, a *Activations, bias []float32, panel, first, end, threads int) {
	var spill [TileRows * Width]float32
	packed, column := m.packed[panel*m.panelBytes:][:m.panelBytes], panel*Width
	values, size := a.values, 1
	if !dotsInt8 {
		values, size = a.spread, 2
	}
	t := int8Tile{rowStride: size * a.width, scaleStride: 4 * a.blocks, aheadStride: prefetchStride(end - first)}
	// Fetch the panel that this worker is likely to take next.
	t.ahead = uintptr(unsafe.Pointer(&packed[0])) + uintptr(threads*m.panelBytes)
	for row := first; row < end; row += TileRows {
		t.out, t.outStride = tileOf(out, m.outputs, row, end, column, &spill)
		t.base, t.baseStride = biasOf(bias, column), 0
		for b := range a.blocks {
			t.rows, t.scales = &values[size*(row*a.width+b*m.block)], &a.scales[row*a.blocks+b]
			t.block, t.quads = &packed[b*(blockHeader+m.block*Width)], min(m.block, m.inputs-b*m.block)/4
			multiplyInt8(&t)
			t.base, t.baseStride = t.out, t.outStride
			t.ahead += uintptr(t.quads * t.aheadStride)
		}
	}
	unspill(out, m.outputs, first, end, column, &spill)
}
