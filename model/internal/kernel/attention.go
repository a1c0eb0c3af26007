package kernel

import (
	"math"
	"unsafe"
)

// Attention is softmax(q·kᵀ/√Size)·v in fp32, for Q as [Rows, Queries, Heads, Size],
// and K and V as [Rows, Keys, KeyHeads, Size].
type Attention struct {
	Rows, Queries, Keys, Heads, KeyHeads, Size int
	// A query sees the keys from Back before its own position to Ahead after it.
	Back, Ahead int

	Q, K, V      []float32
	RopeQ, RopeK Rotary
	// Lengths, if set, is where each row's keys end.
	Lengths []int32
	// Positions and Groups, if set, are [Rows, Keys]. A query then sees the keys within
	// Back positions to either side, except that groups above 0 do not see each other.
	// They need Lengths, and no past.
	Positions, Groups []int32
	// Every query also sees Past tokens before its row, for which Back must reach.
	Past         int
	PastK, PastV []float32
}

// gathered is one head's keys and values in the order that tiles read: keys as
// [panel, Size, panelWidth], and values as [tokens, padded Size].
type gathered struct {
	keys, values []float32
	// The tokens are numbered from first up to end.
	first, end int
}

const (
	// queriesAtOnce share each panel of keys while it is in the first-level cache.
	queriesAtOnce = 4 * tileRows
	// valuesAtOnce fit that cache too.
	valuesAtOnce = 128
	// fetchAhead is how many tokens before their use keys and values are prefetched.
	fetchAhead = 8
	// hiddenScore gets the least weight that exponentiate gives, which is 2⁻⁹⁶.
	hiddenScore = -1e30
)

// Attend writes the attention to out, which is shaped like Q. A query that sees no
// key gets zeros.
func (c *Cores) Attend(a *Attention, out []float32) {
	c.past = resized(c.past, a.KeyHeads)
	if a.Past > 0 {
		c.each(a.KeyHeads, func(w *worker, head int) {
			a.gather(w, &c.past[head], a.PastK[head*a.Size:], a.PastV[head*a.Size:], Rotary{}, 0, a.Past)
		})
	}
	if a.Positions != nil {
		c.masks = resized(c.masks, a.Rows)
		c.each(a.Rows, func(_ *worker, row int) {
			length := min(int(a.Lengths[row]), a.Keys)
			c.masks[row].find(a.Positions[row*a.Keys:][:a.Keys], a.Groups[row*a.Keys:], length, a.Back)
		})
	}
	// Each part of a head gathers its keys again, and takes every parts-th block of queries.
	parts := c.parts(a.Rows*a.Heads, 1, a.Queries/(2*queriesAtOnce))
	c.each(a.Rows*a.Heads*parts, func(w *worker, task int) {
		row, head, length := task/parts/a.Heads, task/parts%a.Heads, a.Keys
		keyHead := head / (a.Heads / a.KeyHeads)
		queries, keys := (row*a.Queries*a.Heads+head)*a.Size, (row*a.Keys*a.KeyHeads+keyHead)*a.Size
		if a.Lengths != nil {
			length = min(int(a.Lengths[row]), a.Keys)
		}
		a.gather(w, &w.own, a.K[keys:], a.V[keys:], a.RopeK, a.Past, length)
		texts := []*gathered{&c.past[keyHead], &w.own}
		if a.Past == 0 {
			texts = texts[1:]
		}
		var mask *attentionMask
		if a.Positions != nil {
			mask = &c.masks[row]
		}
		for first := task % parts * queriesAtOnce; first < a.Queries; first += parts * queriesAtOnce {
			c.attend(a, w, texts, mask, out[queries:], a.Q[queries:], first, min(queriesAtOnce, a.Queries-first))
		}
	})
}

func (a *Attention) gather(w *worker, g *gathered, k, v []float32, rope Rotary, first, count int) {
	stride, padded := a.KeyHeads*a.Size, roundUp(a.Size, panelWidth)
	g.keys, g.values = resized(g.keys, roundUp(count, panelWidth)*a.Size), resized(g.values, count*padded)
	g.first, g.end = first, first+count
	// Four keys at a time are rotated, and then laid down as columns.
	w.row = resized(w.row, 4*a.Size)
	for key := 0; key < count; key += 4 {
		a.fetch(k, stride, key+fetchAhead, min(key+fetchAhead+4, count))
		a.fetch(v, stride, key+fetchAhead, min(key+fetchAhead+4, count))
		for i := key; i < min(key+4, count); i++ {
			values := g.values[i*padded:][:padded]
			clear(values[copy(values, v[i*stride:][:a.Size]):])
			rope.apply(w.row[(i-key)*a.Size:][:a.Size], k[i*stride:], i)
		}
		columns := g.keys[key/panelWidth*panelWidth*a.Size+key%panelWidth:]
		k0 := w.row[:a.Size]
		k1, k2, k3 := w.row[a.Size:][:len(k0)], w.row[2*a.Size:][:len(k0)], w.row[3*a.Size:][:len(k0)]
		for i := range k0 {
			four := (*[4]float32)(columns[i*panelWidth:])
			four[0], four[1], four[2], four[3] = k0[i], k1[i], k2[i], k3[i]
		}
	}
}

// fetch prefetches one head of the tokens from first up to end.
func (a *Attention) fetch(head []float32, stride, first, end int) {
	for column := 0; first < end && column < a.Size; column += panelWidth {
		fetchPanel(addressOf(head[first*stride+column:]), 4*stride, end-first)
	}
}

// attend does count queries from first on.
func (c *Cores) attend(
	a *Attention, w *worker, texts []*gathered, mask *attentionMask, out, q []float32, first, count int,
) {
	length, padded := w.own.end, roundUp(a.Size, panelWidth)
	// An odd number of cache lines keeps the rows of scores in different cache sets.
	stride, scoreStride := a.Heads*a.Size, roundUp(length, panelWidth)+panelWidth+lanes
	w.queries, w.scores = resized(w.queries, queriesAtOnce*a.Size), resized(w.scores, queriesAtOnce*scoreStride)
	// seen is the keys that any of the queries from i up to j mask.
	seen := func(i, j int) (from, to int) {
		if mask != nil {
			return mask.hull(first+i, first+min(j, count))
		}
		return min(max(a.Past+first+i-a.Back, 0), length), min(a.Past+first+min(j, count)+a.Ahead, length)
	}
	for i := range count {
		a.RopeQ.apply(w.queries[i*a.Size:][:a.Size], q[(first+i)*stride:], first+i)
	}

	// There is nothing to prefetch, and an unmapped address would be slow.
	near := uintptr(unsafe.Pointer(&zeros))
	t := floatTile{
		rowStride: 4 * a.Size, columnStride: 4 * panelWidth, depth: a.Size,
		base: &zeros[0], outStride: 4 * scoreStride, ahead: near,
	}
	for _, g := range texts {
		for panel := g.first; panel < g.end; panel += panelWidth {
			for i := 0; i < count; i += tileRows {
				if lo, hi := seen(i, i+tileRows); lo < panel+panelWidth && panel < hi {
					t.rows = &w.queries[i*a.Size]
					t.columns = &g.keys[(panel-g.first)*a.Size]
					t.out = &w.scores[i*scoreStride+panel]
					c.multiplyFloat(&t)
				}
			}
		}
	}

	var shares [queriesAtOnce]float32
	for i := range count {
		// The exponentials leave memory idle.
		a.fetch(out, stride, first+i, first+i+1)
		a.fetch(q, stride, first+count+i, min(first+count+i+1, a.Queries))
		scores := w.scores[i*scoreStride:]
		tileLo, tileHi := seen(i/tileRows*tileRows, (i/tileRows+1)*tileRows)
		lo, hi := seen(i, i+1)
		clear(scores[tileLo:lo])
		clear(scores[max(lo, hi):tileHi])
		if lo < hi {
			if mask != nil {
				mask.hideGaps(scores, first+i)
			}
			shares[i] = 1 / c.exponentiate(&scores[lo], hi-lo, float32(math.Log2E/math.Sqrt(float64(a.Size))))
		}
	}

	w.sums = resized(w.sums, queriesAtOnce*padded)
	clear(w.sums)
	t = floatTile{
		rowStride: 4 * scoreStride, columnStride: 4 * padded, baseStride: 4 * padded, outStride: 4 * padded,
		ahead: near,
	}
	from, to := seen(0, count)
	for _, g := range texts {
		for start := max(from, g.first); start < min(to, g.end); start += valuesAtOnce {
			for i := 0; i < count; i += tileRows {
				lo, hi := seen(i, i+tileRows)
				lo, hi = max(lo, start), min(hi, start+valuesAtOnce, g.end)
				for column := 0; lo < hi && column < padded; column += panelWidth {
					t.rows = &w.scores[i*scoreStride+lo]
					t.columns = &g.values[(lo-g.first)*padded+column]
					t.depth = hi - lo
					t.base, t.out = &w.sums[i*padded+column], &w.sums[i*padded+column]
					c.multiplyFloat(&t)
				}
			}
		}
	}
	for i := range count {
		sums := w.sums[i*padded:][:padded]
		c.scale(&sums[0], &sums[0], padded, shares[i])
		copy(out[(first+i)*stride:][:a.Size], sums)
	}
}
