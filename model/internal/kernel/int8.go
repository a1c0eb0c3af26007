package kernel

import (
	"encoding/binary"
	"math"
	"unsafe"

	"gavel/model/internal/quant"
)

// After its bias, an int8 panel has its outlier channels in fp32, and then blocks of
// inputs. A block holds, for each output: −128 times the sum of its values, which
// undoes the offset of the unsigned activations; its scale; and its values in fours.
const (
	outlierBytes = 4 * quant.OutlierCount * panelWidth
	blockHeader  = 2 * 4 * panelWidth
)

func (f Form) blocks() int { return (f.width + f.block - 1) / f.block }

func (c *Cores) setInt8Panel(m *Matrix, panel []byte, rows []float32) {
	r := m.transform.Round(rows, m.inputs, c.LacksVNNI())
	head := floatsAt(panel, (biasBytes+outlierBytes)/4)
	for output, offset := range r.Offsets {
		head[output] += offset
		for outlier, value := range r.Outliers[output*quant.OutlierCount:][:quant.OutlierCount] {
			head[(1+outlier)*panelWidth+output] = value
		}
	}
	panel = panel[biasBytes+outlierBytes:]
	block, blocks := m.block, m.blocks()
	for b := range blocks {
		size := min(block, m.width-b*block)
		for output := range r.Offsets {
			var sum int32
			values := r.Values[output*m.width+b*block:][:size]
			for i := 0; i < size; i += 4 {
				quad := (*[4]int8)(values[i:])
				*(*[4]byte)(panel[blockHeader+i*panelWidth+output*4:]) = *(*[4]byte)(unsafe.Pointer(quad))
				sum += int32(quad[0]) + int32(quad[1]) + int32(quad[2]) + int32(quad[3])
			}
			binary.LittleEndian.PutUint32(panel[output*4:], uint32(-128*sum))
			binary.LittleEndian.PutUint32(panel[(panelWidth+output)*4:], math.Float32bits(r.Scales[output*blocks+b]))
		}
		panel = panel[blockHeader+size*panelWidth:]
	}
}

// roundRow transforms and rounds row r of the activations.
func (c *Cores) roundRow(w *worker, a *Activations, f Form, r int, row []float32) {
	for i, outlier := range f.transform.Outliers {
		a.words[r*a.wordStride+i] = row[outlier]
	}
	w.transformed = resized(w.transformed, f.width)
	c.hadamard(&w.transformed[0], &row[0], f.width, &f.transform.Centre[0], &f.transform.Factor[0])
	block, blocks := f.block, f.blocks()
	for b := range blocks {
		// Zeros must divide.
		values, size, least := &w.transformed[b*block], min(block, f.width-b*block), float32(1e-30)
		if c.LacksVNNI() {
			least += float32(math.Sqrt(float64(longestGroupAVX2(values, size)))) * 127 / quant.MostInputGroup
		}
		a.scales[r*blocks+b] = c.roundBlock(&a.values[r*f.width+b*block], values, size, least)
	}
}

// sumInt8Panel is sumFloatPanel for int8. The outlier channels start the sums.
func (c *Cores) sumInt8Panel(
	w *worker, sums []float32, m *Matrix, panel []byte, a *Activations, first, count int, next uintptr,
) {
	head := floatsAt(panel, (biasBytes+outlierBytes)/4)
	outlier := floatTile{
		rowStride: 4 * a.wordStride, columns: &head[panelWidth], columnStride: 4 * panelWidth,
		depth: quant.OutlierCount,
		base:  &head[0], outStride: 4 * panelWidth, aheadStride: cacheLine,
	}
	for row := 0; row < count; row += tileRows {
		outlier.rows, outlier.out = &a.words[(first+row)*a.wordStride], &sums[row*panelWidth:][:tileRows*panelWidth][0]
		outlier.ahead = next + uintptr(min(row/tileRows*quant.OutlierCount*cacheLine, biasBytes+outlierBytes))
		c.multiplyFloat(&outlier)
	}
	if c.LacksVNNI() {
		c.addBytes(w, sums, m.Form, panel[biasBytes+outlierBytes:], a, first, count, next+biasBytes+outlierBytes)
	} else {
		c.addDots(sums, m.Form, panel[biasBytes+outlierBytes:], a, first, count, next+biasBytes+outlierBytes)
	}
}

// addBytes takes each block, which stays in the first-level cache, through all the
// rows. It needs no whole tiles, so a short row costs only what it has.
func (c *Cores) addBytes(
	w *worker, sums []float32, f Form, body []byte, a *Activations, first, count int, next uintptr,
) {
	block, blocks := f.block, f.blocks()
	w.offsets = resized(w.offsets, block/lanes*2*panelWidth)
	s := byteStrip{
		rowStride: f.width, scaleStride: 4 * blocks, count: count, offsets: &w.offsets[0], sums: &sums[0],
		aheadStride: prefetchStride(lanes*panelWidth+cacheLine, count),
	}
	for b := range blocks {
		s.rows, s.scales = &a.values[first*f.width+b*block], &a.scales[first*blocks+b]
		s.block, s.groups, s.ahead = &body[0], min(block, f.width-b*block)/lanes, next
		body = body[blockHeader+s.groups*lanes*panelWidth:]
		if len(body) > 0 {
			s.ahead = addressOf(body)
		}
		c.multiplyBytes(&s)
	}
}

// addDots is addBytes for dot products, a tile at a time.
func (c *Cores) addDots(sums []float32, f Form, body []byte, a *Activations, first, count int, next uintptr) {
	block, blocks := f.block, f.blocks()
	t := integerTile{
		rowStride: f.width, scaleStride: 4 * blocks, baseStride: 4 * panelWidth, outStride: 4 * panelWidth,
		ahead: next, aheadStride: prefetchStride(4*panelWidth+blockHeader*4/block, roundUp(count, tileRows)/tileRows),
	}
	for b := range blocks {
		t.block, t.words = &body[b*(blockHeader+block*panelWidth)], min(block, f.width-b*block)/4
		for row := 0; row < count; row += tileRows {
			t.rows, t.scales = &a.values[(first+row)*f.width+b*block], &a.scales[(first+row)*blocks+b]
			t.base, t.out = &sums[row*panelWidth], &sums[row*panelWidth]
			c.dotInt8(&t)
			t.ahead += uintptr(t.words * t.aheadStride)
		}
	}
}
