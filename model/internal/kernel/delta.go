package kernel

import "math"

// Delta has the shapes of nn.DeltaRule.
type Delta struct{ Rows, Length, KeyHeads, Heads, KeySize, ValueSize int }

// deltaStep is the arguments of stepDelta.
type deltaStep struct {
	state                 *float32
	keySize               int
	query, key, nextKey   *float32
	update, recalled, out *[panelWidth]float32
	decay, outScale       float32
}

// Recur writes Gated DeltaNet's outputs to out, which is shaped like v, and the
// first row's last state to next.
//
// A state's columns are independent, so each task takes a panel of them, which
// fits the first-level cache, through all the tokens.
func (c *Cores) Recur(d Delta, out, next, q, k, v, logDecay, beta, state []float32) {
	parts := roundUp(d.ValueSize, panelWidth) / panelWidth
	c.each(d.Rows*d.Heads*parts, func(w *worker, task int) {
		row, head, column := task/parts/d.Heads, task/parts%d.Heads, task%parts*panelWidth
		columns := func(values []float32, at int) []float32 {
			return values[at*d.ValueSize:][column:min(column+panelWidth, d.ValueSize)]
		}
		keyOf := func(values []float32, token int) []float32 {
			return values[(token*d.KeyHeads+head/(d.Heads/d.KeyHeads))*d.KeySize:][:d.KeySize]
		}
		w.sums = resized(w.sums, d.KeySize*panelWidth)
		clear(w.sums)
		for i := range d.KeySize {
			copy(w.sums[i*panelWidth:], columns(state, head*d.KeySize+i))
		}
		first, end := row*d.Length, (row+1)*d.Length
		var recalled, update, read [panelWidth]float32
		// A step that changes nothing, to recall for the first key.
		step := deltaStep{
			state: &w.sums[0], keySize: d.KeySize, update: &update, recalled: &recalled, out: &read, decay: 1,
		}
		step.query, step.key, step.nextKey = &keyOf(q, first)[0], &keyOf(k, first)[0], &keyOf(k, first)[0]
		c.stepDelta(&step)
		for token := first; token < end; token++ {
			at := token*d.Heads + head
			query, key := keyOf(q, token), keyOf(k, token)
			step.query, step.key, step.nextKey = &query[0], &key[0], &keyOf(k, min(token+1, end-1))[0]
			step.decay = float32(math.Exp(float64(logDecay[at])))
			step.outScale = inverseLength(query) / float32(math.Sqrt(float64(d.KeySize)))
			// S gains k·(β(v − decay·Sᵀk))ᵀ, for k at unit length.
			unit := inverseLength(key)
			copy(update[:], columns(v, at))
			correctAVX2(&update, &recalled, -step.decay*unit, beta[at]*unit)
			c.stepDelta(&step)
			copy(columns(out, at), read[:])
		}
		for i := 0; row == 0 && i < d.KeySize; i++ {
			copy(columns(next, head*d.KeySize+i), w.sums[i*panelWidth:])
		}
	})
}

func inverseLength(values []float32) float32 {
	_, squares := sums(values, 0)
	return 1 / float32(math.Sqrt(float64(squares+1e-6)))
}
