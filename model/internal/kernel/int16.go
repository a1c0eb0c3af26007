package kernel

import (
	"math"
	"unsafe"
)

// After its bias, an int16 panel has blocks of inputs. A block holds, for each output:
// its term in Winograd's product; its scale; and its values, in words of two.
//
// A block of weights or of activations is scaled to a length of 32,767, so that no sum
// of products overflows 32 bits and no calibration is needed. Its values also keep to 15
// bits, since Winograd's product adds two of them.
const (
	int16Block      = 256
	int16BlockBytes = blockHeader + 2*int16Block*panelWidth
	mostInt16Value  = math.MaxInt16 / 2
)

// roundInt16 writes a row as words of two values, and each block's scale and term.
func roundInt16(words, scales []float32, terms []int32, row []float32) {
	for b := range scales {
		values := row[b*int16Block : min((b+1)*int16Block, len(row))]
		squares, largest := normsAVX2(&values[0], len(values))
		length := float32(math.Sqrt(float64(squares) + 1e-30)) // Zeros must divide.
		scales[b] = max(length/math.MaxInt16, largest/mostInt16Value)
		terms[b] = toInt16AVX2(&words[b*int16Block/2], &values[0], len(values), 1/scales[b])
	}
}

// int16Columns is how many of a block's outputs lie side by side.
func (s Set) int16Columns() int {
	if s == AVX2 {
		return winogradColumns
	}
	return panelWidth
}

func (c *Cores) setInt16Panel(m *Matrix, panel []byte, rows []float32) {
	row, words := make([]float32, m.width), make([]float32, m.width/2)
	scales, terms := make([]float32, m.blocks()), make([]int32, m.blocks())
	body, columns := floatsAt(panel, len(panel)/4)[panelWidth:], c.int16Columns()
	for output := range len(rows) / m.inputs {
		copy(row, rows[output*m.inputs:][:m.inputs])
		roundInt16(words, scales, terms, row)
		for b, scale := range scales {
			block := body[b*int16BlockBytes/4:]
			block[output] = math.Float32frombits(uint32(terms[b]))
			block[panelWidth+output] = scale
			own := words[b*int16Block/2 : min((b+1)*int16Block, m.width)/2]
			column := block[blockHeader/4+output/columns*columns*len(own)+output%columns:]
			for i, word := range own {
				column[i*columns] = word
			}
		}
	}
}

// sumInt16Panel is sumFloatPanel for int16.
func (c *Cores) sumInt16Panel(
	_ *worker, sums []float32, m *Matrix, panel []byte, a *Activations, first, count int, next uintptr,
) {
	blocks := m.blocks()
	t := integerTile{rowStride: 4 * a.wordStride, scaleStride: 4 * blocks, outStride: 4 * panelWidth}
	for b := range blocks {
		block := panel[biasBytes+b*int16BlockBytes:]
		t.words, t.ahead = min(int16Block, m.width-b*int16Block)/2, next
		if b+1 < blocks {
			t.ahead = addressOf(block) + int16BlockBytes
		}
		// at points the tile at a row. The first block's sums start from the bias.
		at := func(row int) {
			t.rows = (*uint8)(unsafe.Pointer(&a.words[(first+row)*a.wordStride+b*int16Block/2]))
			t.scales, t.out = &a.scales[(first+row)*blocks+b], &sums[row*panelWidth:][:tileRows*panelWidth][0]
			t.base, t.baseStride = t.out, t.outStride
			if b == 0 {
				t.base, t.baseStride = &floatsAt(panel, 1)[0], 0
			}
		}
		if c.Set == AVX2 {
			at(0)
			t.block = &block[0]
			t.aheadStride = prefetchStride(8*4*winogradColumns+cacheLine, divideUp(count, winogradRows))
			multiplyWinogradAVX2(&t, &a.terms[first*blocks+b], count)
			continue
		}
		// A tile of AVX-VNNI sweeps a block once for each quarter of its columns.
		sweeps := 4
		if c.wide() {
			sweeps = 1
		}
		t.block, t.aheadStride = &block[4*panelWidth], prefetchStride(4*panelWidth, sweeps*divideUp(count, tileRows))
		for row := 0; row < count; row += tileRows {
			at(row)
			c.multiplyInt16(&t)
			t.ahead += uintptr(sweeps * t.words * t.aheadStride)
		}
	}
}
