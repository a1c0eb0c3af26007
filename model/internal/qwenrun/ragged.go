package qwenrun

import (
	"context"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/nn"
	"gavel/model/qwen"
)

// Where a pass is one graph, prefixes and questions lie end to end in a ragged batch, so
// that they share one reading of the weights. [nn.Pack] calls a prefix there a stem, and
// each of its questions a branch.

const (
	// maxPackTokens is the longest pack: a chunk of a prefix, and as much again.
	maxPackTokens = 2 * prefillChunk
	// maxRecomputedTokens is the longest cached prefix that is prefilled again in a shared
	// pack, since taking it from the prefix cache would cost an execution of its own.
	maxRecomputedTokens = 128
)

// text has the prefix as its stem, and a branch for each row.
func (g group) text() nn.Text {
	return nn.Text{Stem: g.prefix, Branches: tokensOf(g.rows)}
}

// runRagged lets the groups that fit one pack share it. A group with a cached or a long
// prefix has packs of its own.
func (m *qwenModel) runRagged(ctx context.Context, groups []group) error {
	limit := m.packLimit(m.device.Capacity(prefillChunk))
	for len(groups) > 0 {
		var rest []group
		pass := func(p *nn.Pass) {
			var sharing []group
			sharing, rest = m.fillPack(groups, limit)
			if len(sharing) > 1 {
				m.runShared(p, sharing)
				return
			}
			m.runAlone(p, groups[0])
			rest = groups[1:]
		}
		if err := nn.Compute(ctx, m.device, pass, m.cache.clear); err != nil {
			return err
		}
		groups = rest
	}
	return nil
}

// fillPack picks, in order, the groups that can share a pack of so many tokens.
func (m *qwenModel) fillPack(groups []group, tokens int) (sharing, rest []group) {
	for _, g := range groups {
		needed := g.text().PaddedLength()
		if needed > tokens || !m.mayShare(g) {
			rest = append(rest, g)
			continue
		}
		sharing = append(sharing, g)
		tokens -= needed
	}
	return sharing, rest
}

func (m *qwenModel) mayShare(g group) bool {
	if len(g.prefix) > prefillChunk {
		return false
	}
	return len(g.prefix) <= maxRecomputedTokens || g.noCache || !m.cache.contains(m.keyOf(g.prefix))
}

// runShared runs several groups in one pack. That leaves only the KV cache of its last
// prefix, so the longest one that may be cached goes last.
func (m *qwenModel) runShared(p *nn.Pass, groups []group) {
	cacheable := func(g group) int {
		if g.noCache {
			return 0
		}
		return len(g.prefix)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cacheable(a) - cacheable(b) })
	var texts []nn.Text
	for _, g := range groups {
		texts = append(texts, g.text())
	}
	output, kv := m.runPack(p, &qwen.KVCache{}, texts, m.device.Capacity(prefillChunk))
	last := prefilled{kv: kv}
	defer func() { last.kv.Free() }()
	for t, g := range groups {
		last.vectors = output.stem(t, m.network.prefixPositions(len(g.prefix)))
		for i, row := range g.rows {
			vectors := output.branch(t, i, m.network.head.Positions(row))
			g.outputs[i] = model.Output{Logits: m.network.logits(p, row, last.vectors, vectors)}
		}
	}
	if g := groups[len(groups)-1]; cacheable(g) > 0 {
		m.cache.put(m.keyOf(g.prefix), last)
		last = nothing()
	}
}

// runAlone prefills a prefix chunk by chunk, unless the prefix cache has it. As many
// questions as fit share the pack of the last chunk, and the others follow.
func (m *qwenModel) runAlone(p *nn.Pass, g group) {
	key := m.keyOf(g.prefix)
	useCache := !g.noCache && len(g.prefix) > 0
	var hit *cacheEntry
	if useCache {
		hit = m.cache.acquire(key)
	}
	prefix := nothing()
	pending := g.prefix
	if hit != nil {
		prefix = hit.prefilled
		pending = nil
	}
	defer func() {
		switch {
		case hit != nil:
			hit.release()
		case useCache && len(pending) == 0:
			m.cache.put(key, prefix)
		default:
			prefix.kv.Free()
		}
	}()

	capacity := m.device.Capacity(len(g.prefix))
	limit := m.packLimit(capacity)
	var short, long []int
	for i, row := range g.rows {
		if len(row.Tokens) <= limit {
			short = append(short, i)
		} else {
			long = append(long, i)
		}
	}
	score := func(i int, vectors [][]float32) {
		logits := m.network.logits(p, g.rows[i], prefix.vectors, vectors)
		g.outputs[i] = model.Output{Logits: logits, PrefixCached: hit != nil}
	}
	for len(pending) > 0 || len(short) > 0 {
		text := nn.Text{Stem: pending[:min(len(pending), prefillChunk)]}
		for _, i := range short {
			if len(pending) > prefillChunk || text.PaddedLength()+nn.PaddedLength(len(g.rows[i].Tokens)) > limit {
				break
			}
			text.Branches = append(text.Branches, g.rows[i].Tokens)
		}
		output, next := m.runPack(p, prefix.kv, []nn.Text{text}, capacity)
		if len(text.Stem) > 0 {
			prefix.kv.Free()
			prefix.kv = next
		} else {
			next.Free()
		}
		prefix.vectors = slices.Concat(prefix.vectors, output.stem(0, m.network.prefixPositions(len(text.Stem))))
		pending = pending[len(text.Stem):]
		for branch, i := range short[:len(text.Branches)] {
			score(i, output.branch(0, branch, m.network.head.Positions(g.rows[i])))
		}
		short = short[len(text.Branches):]
	}
	for _, i := range long {
		score(i, m.runLongRow(p, prefix.kv, g.rows[i]))
	}
}

// runLongRow returns the head's vectors of a question that no pack holds, a chunk at a time.
func (m *qwenModel) runLongRow(p *nn.Pass, past *qwen.KVCache, row model.Row) (vectors [][]float32) {
	capacity := m.device.Capacity(past.Tokens + len(row.Tokens))
	positions := m.network.head.Positions(row)
	kv := &qwen.KVCache{}
	defer func() { kv.Free() }()
	start := 0
	for chunk := range slices.Chunk(row.Tokens, prefillChunk) {
		output, next := m.runPack(p, past, []nn.Text{{Stem: chunk}}, capacity)
		kv.Free()
		past, kv = next, next
		vectors = append(vectors, output.stem(0, inChunk(positions, start, len(chunk)))...)
		start += len(chunk)
	}
	return vectors
}

// runPack is one execution. The caller frees the KV cache, which is that of the last stem.
func (m *qwenModel) runPack(
	p *nn.Pass, past *qwen.KVCache, texts []nn.Text, capacity int,
) (packOutput, *qwen.KVCache) {
	tokens := 0
	for _, text := range texts {
		tokens += text.PaddedLength()
	}
	shape := m.packShape(tokens, capacity)
	if past.Tokens == 0 || past.Capacity() == capacity {
		shape = m.shapes.For(shape)
	}
	return m.network.forwardPack(p, past, texts, shape)
}

// packOutput has the projections at every token of a pack.
type packOutput struct {
	projections
	// starts is [nn.Pack.Starts].
	starts [][]int
}

// stem returns the vectors at some positions of the stem of one of the pack's texts.
func (o packOutput) stem(text int, positions []int) [][]float32 {
	return o.pick(o.starts[text][0], positions)
}

// branch is stem for one of that text's branches.
func (o packOutput) branch(text, branch int, positions []int) [][]float32 {
	return o.pick(o.starts[text][1+branch], positions)
}

func (n *network) forwardPack(
	p *nn.Pass, past *qwen.KVCache, texts []nn.Text, shape device.Shape,
) (output packOutput, next *qwen.KVCache) {
	pack := nn.NewPack(past.Tokens, texts, shape.Length)
	p.Scratch(func() {
		at := p.Positions([][]int{upTo(shape.Length)}, shape)
		var hidden *nn.Array
		hidden, next = n.backbone.ForwardPack(p, past, pack, shape.Past, at)
		defer func() {
			if output.outputs == nil { // A pass that fails or is cancelled panics.
				next.Free()
			}
		}()
		output = packOutput{n.project(p, hidden), pack.Starts}
	})
	return output, next
}

// packShape is the bucket for a pack of so many tokens, with a KV cache of that capacity.
func (m *qwenModel) packShape(tokens, capacity int) device.Shape {
	return device.Shape{Rows: 1, Length: m.device.Length(tokens), Past: capacity}
}

// packLimit is the most tokens that can be packed without a wait for the compiler.
func (m *qwenModel) packLimit(capacity int) int {
	if m.shapes.Has(m.packShape(maxPackTokens, capacity)) {
		return maxPackTokens
	}
	return prefillChunk
}

// plannedShapes covers a prefix and questions of up to about 2,000 tokens. The early shapes
// are compiled before the model is ready, and the later ones in the background.
func (m *qwenModel) plannedShapes() (early, later []device.Shape) {
	if m.nonCausal {
		return []device.Shape{m.packShape(prefillChunk, 0)}, m.device.Shapes(maxPackTokens)
	}
	short, long := m.device.Capacity(prefillChunk), m.device.Capacity(prefillChunk+1)
	later = []device.Shape{m.packShape(prefillChunk, long), m.packShape(maxPackTokens, short)}
	for _, capacity := range []int{short, long} {
		for _, shape := range m.device.Shapes(maxPackTokens) {
			if shape.Rows == 1 {
				later = append(later, m.packShape(shape.Length, capacity))
			}
		}
	}
	return []device.Shape{m.packShape(prefillChunk, short)}, later
}
