//go:build goexperiment.simd && amd64

package kernel

import (
	"math"
	"simd/archsimd"
	"sync"
)

// idleColumns are on the heap, where they start at a cache line.
var idleColumns = sync.Pool{New: func() any { return new([MostKeySize][Width]float32) }}

// Run writes the outputs to out, which is shaped like v, and the first row's last
// state to next.
//
// A state's columns are independent, so each task takes Width of them, which fit
// the first-level cache, through all the tokens.
func (d Delta) Run(threads int, out, next, q, k, v, logDecay, beta, state []float32) {
	parts := d.ValueSize / Width
	each(threads, d.Rows*d.Heads*parts, func(_, task int) {
		row, head, column := task/parts/d.Heads, task/parts%d.Heads, task%parts*Width
		columns := idleColumns.Get().(*[MostKeySize][Width]float32)
		defer idleColumns.Put(columns)
		s := columns[:d.KeySize]
		for i := range s {
			copy(s[i][:], state[(head*d.KeySize+i)*d.ValueSize+column:])
		}
		keyOf := func(values []float32, token int) []float32 {
			return values[(token*d.KeyHeads+head/(d.Heads/d.KeyHeads))*d.KeySize:][:d.KeySize]
		}
		first, end := row*d.Length, (row+1)*d.Length
		var recalled, update [Width]float32
		// A step that changes nothing, to recall for the first key.
		step := deltaStep{state: &s[0], keySize: d.KeySize, update: &update, recalled: &recalled, out: &update, decay: 1}
		step.query, step.key, step.nextKey = &keyOf(q, first)[0], &keyOf(k, first)[0], &keyOf(k, first)[0]
		stepDelta(&step)
		for token := first; token < end; token++ {
			at := token*d.Heads + head
			query, key := keyOf(q, token), keyOf(k, token)
			step.query, step.key, step.nextKey = &query[0], &key[0], &keyOf(k, min(token+1, end-1))[0]
			step.decay, step.out = float32(math.Exp(float64(logDecay[at]))), (*[Width]float32)(out[at*d.ValueSize+column:])
			// After math.Exp, which is slow once vector code has left the registers' upper halves in use.
			unit := inverseLength(key)
			step.outScale = inverseLength(query) / float32(math.Sqrt(float64(d.KeySize)))
			// S gains k·(β(v − decay·Sᵀk))ᵀ, for k at unit length.
			forget, learn := splat(-step.decay*unit), splat(beta[at]*unit)
			for j := 0; j < Width; j += vectorLanes {
				load(recalled[:], j).MulAdd(forget, load(v, at*d.ValueSize+column+j)).Mul(learn).Store(update[j:])
			}
			stepDelta(&step)
		}
		for i := 0; row == 0 && i < len(s); i++ {
			copy(next[(head*d.KeySize+i)*d.ValueSize+column:], s[i][:])
		}
		archsimd.ClearAVXUpperBits()
	})
}

func inverseLength(values []float32) float32 {
	return 1 / float32(math.Sqrt(float64(sumOfSquares(values, splat(0))+1e-6)))
}
