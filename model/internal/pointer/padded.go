package pointer

import (
	"context"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/work"
	"gavel/model/nn"
	"gavel/model/qwen"
)

// runPadded takes a pass for each group: it prefills the prefix, unless the prefix cache
// has it, and then runs the questions in padded batches.
func (m *pointerModel) runPadded(ctx context.Context, groups []group) error {
	for _, g := range groups {
		pass := func(p *nn.Pass) { m.runGroup(p, g) }
		if err := nn.Compute(ctx, m.device, pass, m.cache.clear); err != nil {
			return err
		}
	}
	return nil
}

func (m *pointerModel) runGroup(p *nn.Pass, g group) {
	key := m.keyOf(g.prefix)
	var hit *cacheEntry
	if !g.noCache {
		hit = m.cache.acquire(key)
	}
	var kv *qwen.KVCache
	if hit != nil {
		defer hit.release()
		kv = hit.kv
	} else {
		kv, _ = m.network.prefill(p, &qwen.KVCache{}, g.prefix, nil)
		if g.noCache {
			defer kv.Free()
		} else {
			defer m.cache.put(key, kv)
		}
	}
	for _, batch := range p.Device().Batches(work.Lengths(g.rows)) {
		for i, logits := range m.network.scoreBatch(p, kv, device.Pick(batch, g.rows), batch.Shape) {
			g.outputs[batch.Members[i]] = model.Output{Logits: logits, PrefixCached: hit != nil}
		}
	}
}

// scoreBatch returns the logits of rows that all continue from past. Rows that are
// longer than a chunk run one at a time.
func (n *network) scoreBatch(p *nn.Pass, past *qwen.KVCache, rows []model.Row, shape device.Shape) [][]float32 {
	if shape.Length <= prefillChunk {
		return n.forward(p, past, rows, shape)
	}
	logits := make([][]float32, len(rows))
	for i, row := range rows {
		logits[i] = n.forwardChunked(p, past, row)
	}
	return logits
}

// forward returns the logits of a padded batch, which may be larger than rows.
func (n *network) forward(p *nn.Pass, past *qwen.KVCache, rows []model.Row, shape device.Shape) [][]float32 {
	ids := make([][]int32, len(rows))
	positions := make([][]int, len(rows))
	for i, row := range rows {
		ids[i] = row.Tokens
		positions[i] = scoredPositions(row)
	}
	logits := make([][]float32, len(rows))
	p.Scratch(func() {
		at := p.Positions(positions, shape)
		all := n.project(p, n.backbone.Forward(p, past, ids, shape, at))
		for i := range rows {
			logits[i] = all.slice(i*at.Dim(1), len(positions[i])).logits()
		}
	})
	return logits
}

// forwardChunked returns the logits of one row of any length.
func (n *network) forwardChunked(p *nn.Pass, past *qwen.KVCache, row model.Row) []float32 {
	kv, scored := n.prefill(p, past, row.Tokens, scoredPositions(row))
	kv.Free()
	return scored.logits()
}

// prefill runs tokens a chunk at a time. It returns the KV cache after them, for the
// caller to free, and the projections at the given positions.
func (n *network) prefill(
	p *nn.Pass, past *qwen.KVCache, tokens []int32, positions []int,
) (*qwen.KVCache, projections) {
	kv := &qwen.KVCache{}
	finished := false
	defer func() {
		if !finished { // A pass that fails or is cancelled panics.
			kv.Free()
		}
	}()
	var scored projections
	for start := 0; start < len(tokens); start += prefillChunk {
		chunk := tokens[start:min(start+prefillChunk, len(tokens))]
		var inChunk []int
		for _, position := range positions {
			if start <= position && position < start+len(chunk) {
				inChunk = append(inChunk, position-start)
			}
		}
		shape := device.Shape{Rows: 1, Length: p.Device().Length(len(chunk))}
		p.Scratch(func() {
			hidden, next := n.backbone.Prefill(p, past, chunk, p.Positions([][]int{inChunk}, shape))
			kv.Free()
			past, kv = next, next
			if len(inChunk) > 0 {
				scored.append(n.project(p, hidden).slice(0, len(inChunk)))
			}
		})
	}
	finished = true
	return kv, scored
}
