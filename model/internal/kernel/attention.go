package kernel

import (
	"math"
	"unsafe"
)

// Attention is softmax(q·kᵀ/√Size)·v in fp32, for q as [Rows, Queries, Heads, Size],
// and k and v as [Rows, Keys, Heads, Size].
type Attention struct {
	Rows, Queries, Keys, Heads, Size int
	// Reach is how far from its own position a query sees. Keys means everywhere.
	Reach int
}

// HeadScratch is one worker's memory. The zero value is ready, and can be reused.
type HeadScratch struct {
	// keys is [panel, Size, Width], and values [keys, Size].
	keys, values          []float32
	queries, scores, outs []float32
}

const (
	// queriesAtOnce share each panel of keys while it is in the first-level cache.
	queriesAtOnce = 4 * TileRows
	// valuesAtOnce fit that cache too.
	valuesAtOnce = 128
)

// Run writes the attention to out, which is shaped like q. A row's keys end at
// its length. A query that sees none gets zeros. scratch has one for each thread.
func (a Attention) Run(scratch []HeadScratch, out, q, k, v []float32, lengths []int32) {
	each(len(scratch), a.Rows*a.Heads, func(worker, task int) {
		row, head := task/a.Heads, task%a.Heads
		queries, keys := (row*a.Queries*a.Heads+head)*a.Size, (row*a.Keys*a.Heads+head)*a.Size
		s, length := &scratch[worker], min(int(lengths[row]), a.Keys)
		a.gather(s, k[keys:], v[keys:], length)
		for first := 0; first < a.Queries; first += queriesAtOnce {
			a.attend(s, out[queries:], q[queries:], first, min(queriesAtOnce, a.Queries-first), length)
		}
	})
}

// gather copies one head's keys and values into the order that tiles read.
func (a Attention) gather(s *HeadScratch, k, v []float32, length int) {
	stride, padded := a.Heads*a.Size, roundUp(length, Width)
	s.keys, s.values = resized(s.keys, padded*a.Size), resized(s.values, length*a.Size)
	s.queries, s.outs = resized(s.queries, queriesAtOnce*a.Size), resized(s.outs, queriesAtOnce*a.Size)
	s.scores = resized(s.scores, queriesAtOnce*(padded+Lanes))
	for key := range length {
		copy(s.values[key*a.Size:][:a.Size], v[key*stride:])
		column := s.keys[key/Width*Width*a.Size+key%Width:]
		for i, value := range k[key*stride:][:a.Size] {
			column[i*Width] = value
		}
	}
}

// attend does count queries from first on.
func (a Attention) attend(s *HeadScratch, out, q []float32, first, count, length int) {
	// An odd number of cache lines keeps the rows of scores in different cache sets.
	stride, scoreStride := a.Heads*a.Size, roundUp(length, Width)+Lanes
	// seen is the keys that any of the queries from i up to j sees.
	seen := func(i, j int) (from, to int) {
		return min(max(first+i-a.Reach, 0), length), min(first+min(j, count)+a.Reach, length)
	}
	for i := range count {
		copy(s.queries[i*a.Size:][:a.Size], q[(first+i)*stride:])
	}
	from, to := seen(0, count)

	// There is nothing to prefetch, and an unmapped address would be slow.
	near := uintptr(unsafe.Pointer(&noBias))
	t := floatTile{rowStride: 4 * a.Size, columnStride: 4 * Width, depth: a.Size, base: &noBias[0], outStride: 4 * scoreStride, ahead: near}
	for panel := from / Width * Width; panel < to; panel += Width {
		for i := 0; i < count; i += TileRows {
			if lo, hi := seen(i, i+TileRows); lo < panel+Width && panel < hi {
				t.rows, t.columns, t.out = &s.queries[i*a.Size], &s.keys[panel*a.Size], &s.scores[i*scoreStride+panel]
				multiplyFloat(&t)
			}
		}
	}

	var shares [queriesAtOnce]float32
	for i := range count {
		scores := s.scores[i*scoreStride:]
		tileLo, tileHi := seen(i/TileRows*TileRows, (i/TileRows+1)*TileRows)
		lo, hi := seen(i, i+1)
		clear(scores[tileLo:lo])
		clear(scores[max(lo, hi):tileHi])
		if lo < hi {
			shares[i] = 1 / exponentiate(&scores[lo], hi-lo, float32(math.Log2E/math.Sqrt(float64(a.Size))))
		}
	}

	clear(s.outs)
	t = floatTile{rowStride: 4 * scoreStride, columnStride: 4 * a.Size, baseStride: 4 * a.Size, outStride: 4 * a.Size, ahead: near}
	for start := from; start < to; start += valuesAtOnce {
		for i := 0; i < count; i += TileRows {
			lo, hi := seen(i, i+TileRows)
			lo, hi = max(lo, start), min(hi, start+valuesAtOnce)
			for column := 0; lo < hi && column < a.Size; column += Width {
				t.rows, t.columns, t.depth = &s.scores[i*scoreStride+lo], &s.values[lo*a.Size+column], hi-lo
				t.base, t.out = &s.outs[i*a.Size+column], &s.outs[i*a.Size+column]
				multiplyFloat(&t)
			}
		}
	}
	for i := range count {
		scale(&out[(first+i)*stride:][:a.Size][0], &s.outs[i*a.Size], a.Size, shares[i])
	}
}
