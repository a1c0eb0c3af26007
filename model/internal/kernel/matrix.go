package kernel

import (
	"fmt"
	"unsafe"

	"gavel/model/internal/ops"
	"gavel/model/internal/quant"
)

// Matrix is a weight and its bias, packed for the kernels and held outside the Go
// heap: there, weights would let as much garbage again pile up between collections.
//
// It is cut into panels of panelWidth outputs. A panel is the bias, and then what
// float.go, int16.go or int8.go describes.
type Matrix struct {
	Form
	outputs, panelBytes int
	packed              []byte
	release             func()
}

// Form is how a matrix wants its input. Matrices of equal forms can share one.
type Form struct {
	format ops.Format
	// width is inputs, padded.
	inputs, width int
	// In int8 and int16, block inputs share a scale.
	block     int
	transform *quant.Transform
}

// Activations are the rows that a matrix multiplies. The zero value is ready, and
// can be reused.
type Activations struct {
	rows int
	// words has floats, pairs of int16, or int8's outlier channels.
	words      []float32
	wordStride int
	// values are 8 bits with 128 added.
	values []uint8
	// scales has one for each block of integers.
	scales []float32
	// terms has one for each block of int16.
	terms []int32
}

const biasBytes = 4 * panelWidth

// Pack prepares a matrix. bias may be nil.
func (c *Cores) Pack(w *ops.Weight, bias []float32) (_ *Matrix, err error) {
	form := Form{format: w.Format, inputs: w.Width(), width: roundUp(w.Width(), lanes), transform: w.Transform}
	m := &Matrix{Form: form, outputs: w.Dims[0]}
	name, setPanel := "panels", c.setFloatPanel
	m.panelBytes = biasBytes + panelWidth*m.width*floatBytes(m.format)
	switch m.format {
	case ops.Int16:
		m.block, setPanel = int16Block, c.setInt16Panel
		m.panelBytes += m.blocks() * blockHeader
		name = fmt.Sprint("panels in columns of ", c.int16Columns())
	case ops.Int8:
		m.width, setPanel = len(m.transform.Factor), c.setInt8Panel
		m.block = quant.Block(m.width, c.LacksVNNI())
		m.panelBytes = biasBytes + outlierBytes + panelWidth*m.width + m.blocks()*blockHeader
		if c.LacksVNNI() {
			name = "panels without VNNI"
		}
	}
	if w.Map != nil {
		m.packed, m.release = w.Map(name, m.panels()*m.panelBytes)
	}
	if m.packed != nil {
		return m, nil
	}
	m.packed, m.release, err = allocate(m.panels() * m.panelBytes)
	if err != nil {
		return nil, err
	}
	w.Keep(name, [][]byte{m.packed}, func() {
		w.Rows(func(first int, rows []float32) {
			panel := m.panel(first / panelWidth)
			clear(panel) // A damaged entry may have been read first.
			if bias != nil {
				copy(floatsAt(panel, panelWidth), bias[first:])
			}
			setPanel(m, panel, rows)
		})
	})
	return m, nil
}

// Free gives the matrix's memory back.
func (m *Matrix) Free() {
	m.release()
	m.packed = nil
}

// Same reports whether two forms take the same Activations.
func (f Form) Same(g Form) bool {
	return f.format == g.format && f.inputs == g.inputs && (f.transform == nil || f.transform.ID() == g.transform.ID())
}

func (m *Matrix) panels() int { return roundUp(m.outputs, panelWidth) / panelWidth }

func (m *Matrix) panel(number int) []byte { return m.packed[number*m.panelBytes:][:m.panelBytes] }

// nextPanel is where the panel starts that a worker is likely to take after this one.
func nextPanel(panel []byte) uintptr { return addressOf(panel) + uintptr(len(panel)) }

func floatsAt(memory []byte, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&memory[:4*n][0])), n)
}

// Prepare brings the rows of x into a form. norm, if set, is applied on the way.
func (c *Cores) Prepare(a *Activations, f Form, x []float32, norm *Norm) {
	a.rows, a.wordStride = len(x)/f.inputs, quant.OutlierCount
	// The last tile reads whole rows past the end, and its results for them are dropped.
	padded := roundUp(a.rows, tileRows)
	if f.block > 0 {
		a.scales = resized(a.scales, padded*f.blocks())
		a.terms = resized(a.terms, padded*f.blocks())
	}
	if f.format == ops.Int8 {
		a.values = resized(a.values, padded*f.width)
	} else {
		// An odd number of cache lines keeps a tile's rows in different cache sets.
		a.wordStride = roundUp(f.width/c.inputsInWord(f.format), 2*lanes) + lanes
	}
	a.words = resized(a.words, padded*a.wordStride)
	clear(a.words[a.rows*a.wordStride:]) // a subnormal number would be slow
	c.eachRow(a.rows, f.width, func(w *worker, r int) {
		row := x[r*f.inputs:][:f.inputs]
		if norm != nil || f.width != f.inputs {
			w.row = resized(w.row, f.width)
			clear(w.row[f.inputs:])
			if norm != nil {
				norm.apply(w.row[:f.inputs], row)
			} else {
				copy(w.row, row)
			}
			row = w.row
		}
		switch f.format {
		case ops.Int8:
			c.roundRow(w, a, f, r, row)
		case ops.Int16:
			roundInt16(a.words[r*a.wordStride:], a.scales[r*f.blocks():][:f.blocks()], a.terms[r*f.blocks():], row)
		default:
			c.copyRow(a.words[r*a.wordStride:], row, f.format)
		}
	})
}

// Product is a matrix product and its epilogue, which runs while the sums are
// still in the cache:
//
//	Activation(x·Matrixᵀ) ⊙ x·Gateᵀ ⊙ Times + Plus
//
// Only Matrix is needed. Gate has its form and size, and the slices are shaped
// like the result.
type Product struct {
	Matrix, Gate *Matrix
	Activation   ops.Func
	Times, Plus  []float32
}

// Multiply writes a Product to out, a panel by a strip of rows at a time.
func (c *Cores) Multiply(p Product, out []float32, a *Activations) {
	m := p.Matrix
	sum, mostRows := c.sumFloatPanel, 512
	switch m.format {
	case ops.Int16:
		sum, mostRows = c.sumInt16Panel, c.cachedRows(2*m.width)
	case ops.Int8:
		sum, mostRows = c.sumInt8Panel, c.cachedRows(m.width)
	}
	panels := m.panels()
	strips := c.parts(panels, divideUp(a.rows, mostRows), a.rows/(2*tileRows))
	stripRows := roundUp(divideUp(a.rows, strips), tileRows)
	c.each(strips*panels, func(w *worker, task int) {
		panel, first := task%panels, task/panels*stripRows
		count := min(stripRows, a.rows-first)
		if count <= 0 {
			return
		}
		w.sums = resized(w.sums, stripRows*panelWidth)
		sums, next := w.sums[:count*panelWidth], nextPanel(m.panel(panel))
		if p.Gate != nil {
			w.gates = resized(w.gates, len(w.sums))
			sum(w, w.gates, p.Gate, p.Gate.panel(panel), a, first, count, addressOf(m.panel(panel)))
			next = nextPanel(p.Gate.panel(panel))
		}
		sum(w, w.sums, m, m.panel(panel), a, first, count, next)
		if p.Activation != 0 {
			apply(p.Activation, sums, sums, sums)
		}
		if p.Gate != nil {
			apply(ops.Mul, sums, sums, w.gates)
		}
		p.store(out, sums, first*m.outputs+panel*panelWidth, min(panelWidth, m.outputs-panel*panelWidth))
	})
}

// cachedRows is how many rows of a size stay in the second-level cache beside a
// panel. That cache is smaller on processors without AVX-512.
func (s Set) cachedRows(rowBytes int) int {
	cached := 512 << 10
	if !s.wide() {
		cached /= 2
	}
	return min(max(cached/rowBytes, 10*tileRows), 512)
}

// store writes the first columns of each row of sums, from a place in out on.
func (p *Product) store(out, sums []float32, at, columns int) {
	if rows := len(sums) / panelWidth; columns == panelWidth && p.Times == nil {
		var plus *float32
		if p.Plus != nil {
			plus = &p.Plus[at]
		}
		storePanelAVX2(&out[at : at+(rows-1)*p.Matrix.outputs+panelWidth][0], &sums[0], plus, 4*p.Matrix.outputs, rows)
		return
	}
	for ; len(sums) > 0; sums, at = sums[panelWidth:], at+p.Matrix.outputs {
		row := sums[:columns]
		if p.Times != nil {
			apply(ops.Mul, row, row, p.Times[at:])
		}
		if p.Plus != nil {
			apply(ops.Add, out[at:][:columns], row, p.Plus[at:])
		} else {
			copy(out[at:], row)
		}
	}
}
