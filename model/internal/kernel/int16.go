package kernel

import (
	"math"
	"unsafe"
)

// After its bias, an int16 panel has blocks of inputs. A block holds a scale for
// each output, and then [depth, panelWidth] words of two values.
//
// A block of weights or of activations is scaled to a length of 32,767. So no
// value overflows 16 bits, no sum of products overflows 32, and no calibration is needed.
const (
	int16Block      = 256
	int16BlockBytes = 4*panelWidth + 2*int16Block*panelWidth
)

// roundInt16 writes a row as words of two values, and the scale of each block.
func roundInt16(words, scales, row []float32) {
	for b := range scales {
		values := row[b*int16Block : min((b+1)*int16Block, len(row))]
		_, squares := sumsAVX2(&values[0], len(values), 0)
		// Zeros must divide.
		scales[b] = float32(math.Sqrt(float64(squares)+1e-30) / math.MaxInt16)
		toInt16AVX2(&words[b*int16Block/2], &values[0], len(values), 1/scales[b])
	}
}

func setInt16Panel(m *Matrix, panel []byte, rows []float32) {
	row, words, scales := make([]float32, m.width), make([]float32, m.width/2), make([]float32, m.blocks())
	body := floatsAt(panel, len(panel)/4)[panelWidth:]
	for output := range len(rows) / m.inputs {
		copy(row, rows[output*m.inputs:][:m.inputs])
		roundInt16(words, scales, row)
		for b, scale := range scales {
			column := body[b*int16BlockBytes/4+output:]
			column[0] = scale
			for i, word := range words[b*int16Block/2 : min((b+1)*int16Block, m.width)/2] {
				column[(1+i)*panelWidth] = word
			}
		}
	}
}

// sumInt16Panel is sumFloatPanel for int16.
func (c *Cores) sumInt16Panel(
	_ *worker, sums []float32, m *Matrix, panel []byte, a *Activations, first, count int, next uintptr,
) {
	// AVX2's kernel sweeps a block once for each quarter of its columns.
	blocks, sweeps := m.blocks(), 4
	if c.wide() {
		sweeps = 1
	}
	t := integerTile{
		rowStride: 4 * a.wordStride, scaleStride: 4 * blocks, outStride: 4 * panelWidth,
		aheadStride: prefetchStride(4*panelWidth, sweeps*roundUp(count, tileRows)/tileRows),
	}
	for b := range blocks {
		t.block, t.words, t.ahead = &panel[biasBytes+b*int16BlockBytes], min(int16Block, m.width-b*int16Block)/2, next
		if b+1 < blocks {
			t.ahead = uintptr(unsafe.Pointer(t.block)) + int16BlockBytes
		}
		for row := 0; row < count; row += tileRows {
			t.rows = (*uint8)(unsafe.Pointer(&a.words[(first+row)*a.wordStride+b*int16Block/2]))
			t.scales, t.out = &a.scales[(first+row)*blocks+b], &sums[row*panelWidth:][:tileRows*panelWidth][0]
			t.rowsLeft = count - row
			t.base, t.baseStride = t.out, t.outStride
			if b == 0 {
				t.base, t.baseStride = &floatsAt(panel, 1)[0], 0
			}
			c.multiplyInt16(&t)
			t.ahead += uintptr(sweeps * t.words * t.aheadStride)
		}
	}
}
