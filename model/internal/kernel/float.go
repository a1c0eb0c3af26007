package kernel

import (
	"unsafe"

	"gavel/model/internal/ops"
)

// After its bias, a panel of floats is [depth, panelWidth] words, each of one
// input in fp32 or of two in bf16. In fp16 it is [width, panelWidth] halves, which
// are widened a part at a time. All formats sum in fp32.

// depthAtOnce words of a panel, and the next as many, stay in the second-level cache.
const depthAtOnce = 512

func floatBytes(format ops.Format) int {
	if format == ops.FP32 {
		return 4
	}
	return 2
}

// inputsInWord is how many of a row's values share four bytes.
func (s Set) inputsInWord(format ops.Format) int {
	if format == ops.Int16 || format == ops.BF16 && s.NativeBF16() {
		return 2
	}
	return 1
}

func (c *Cores) setFloatPanel(m *Matrix, panel []byte, rows []float32) {
	count, depth, body := len(rows)/m.inputs, m.width, panel[biasBytes:]
	if m.width != m.inputs {
		padded := make([]float32, count*m.width)
		for r := range count {
			copy(padded[r*m.width:], rows[r*m.inputs:][:m.inputs])
		}
		rows = padded
	}
	words := floatsAt(body, len(body)/4)
	switch m.format {
	case ops.BF16:
		c.toBF16(&rows[0], &rows[0], len(rows))
		depth /= 2
	case ops.FP16:
		words = make([]float32, depth*panelWidth)
	}
	// A cache line of each row at a time. The words are only moved.
	for start := 0; start < depth; start += lanes {
		for output := range count {
			column := words[start*panelWidth+output:]
			for i, word := range rows[output*depth:][start:min(start+lanes, depth)] {
				column[i*panelWidth] = word
			}
		}
	}
	if m.format == ops.FP16 {
		toHalvesAVX2(&body[0], &words[0], len(words))
	}
}

// copyRow keeps a row as wide as the kernels read it. Rounding it to fp16 would
// save nothing, and could overflow.
func (c *Cores) copyRow(words, row []float32, format ops.Format) {
	switch {
	case format != ops.BF16:
		copy(words, row)
	case c.NativeBF16():
		c.toBF16(&words[0], &row[0], len(row))
	default:
		coarsenAVX2(&words[0], &row[0], len(row))
	}
}

// sumFloatPanel writes count rows of sums, and prefetches from next on as it ends.
func (c *Cores) sumFloatPanel(
	w *worker, sums []float32, m *Matrix, panel []byte, a *Activations, first, count int, next uintptr,
) {
	body, inputsInColumnWord := panel[biasBytes:], 1
	if m.format == ops.BF16 {
		inputsInColumnWord = 2
	}
	depth := m.width / inputsInColumnWord
	stepBytes := len(body) / depth
	t := floatTile{
		rowStride: 4 * a.wordStride, columnStride: 4 * panelWidth, outStride: 4 * panelWidth,
		aheadStride: prefetchStride(stepBytes, roundUp(count, tileRows)/tileRows),
	}
	for start := 0; start < depth; start += depthAtOnce {
		part := body[start*stepBytes:]
		t.columns, t.depth, t.ahead = &floatsAt(part, 1)[0], min(depthAtOnce, depth-start), next
		if start+depthAtOnce < depth {
			t.ahead = uintptr(unsafe.Pointer(&part[depthAtOnce*stepBytes]))
		}
		if m.format == ops.FP16 {
			w.widened = resized(w.widened, t.depth*panelWidth)
			fromHalvesAVX2(&w.widened[0], &part[0], len(w.widened))
			t.columns = &w.widened[0]
		}
		for row := 0; row < count; row += tileRows {
			t.rows = &a.words[(first+row)*a.wordStride+start*inputsInColumnWord/c.inputsInWord(m.format)]
			t.out = &sums[row*panelWidth:][:tileRows*panelWidth][0]
			t.base, t.baseStride = t.out, t.outStride
			if start == 0 {
				t.base, t.baseStride = &floatsAt(panel, 1)[0], 0
			}
			if m.format == ops.BF16 {
				c.multiplyBF16(&t)
			} else {
				c.multiplyFloat(&t)
			}
			t.ahead += uintptr(t.depth * t.aheadStride)
		}
	}
}
