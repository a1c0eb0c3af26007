package qwenrun

import (
	"context"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/work"
	"gavel/model/nn"
	"gavel/model/qwen"
)

// runWhole is for a backbone that is not causal. Its rows share nothing, and cannot be
// taken in chunks.
func (m *qwenModel) runWhole(ctx context.Context, rows []model.Row, outputs []model.Output) error {
	for _, batch := range m.shapes.Batches(work.Lengths(rows)) {
		pass := func(p *nn.Pass) {
			for i, logits := range m.network.forward(p, nothing(), device.Pick(batch, rows), batch.Shape) {
				outputs[batch.Members[i]].Logits = logits
			}
		}
		if err := nn.Compute(ctx, m.device, pass, nil); err != nil {
			return err
		}
	}
	return nil
}

// nothing is what comes before the start of a text.
func nothing() prefilled { return prefilled{kv: &qwen.KVCache{}} }

// runPadded takes a pass for each group: it prefills the prefix, unless the prefix cache
// has it, and then runs the questions in padded batches.
func (m *qwenModel) runPadded(ctx context.Context, groups []group) error {
	for _, g := range groups {
		pass := func(p *nn.Pass) { m.runGroup(p, g) }
		if err := nn.Compute(ctx, m.device, pass, m.cache.clear); err != nil {
			return err
		}
	}
	return nil
}

func (m *qwenModel) runGroup(p *nn.Pass, g group) {
	key := m.keyOf(g.prefix)
	var hit *cacheEntry
	if !g.noCache {
		hit = m.cache.acquire(key)
	}
	var prefix prefilled
	if hit != nil {
		defer hit.release()
		prefix = hit.prefilled
	} else {
		prefix = m.network.prefill(p, &qwen.KVCache{}, g.prefix, m.network.prefixPositions(len(g.prefix)))
		if g.noCache {
			defer prefix.kv.Free()
		} else {
			defer m.cache.put(key, prefix)
		}
	}
	for _, batch := range p.Device().Batches(work.Lengths(g.rows)) {
		for i, logits := range m.network.scoreBatch(p, prefix, device.Pick(batch, g.rows), batch.Shape) {
			g.outputs[batch.Members[i]] = model.Output{Logits: logits, PrefixCached: hit != nil}
		}
	}
}

// scoreBatch returns the logits of rows that all continue from a prefix. Rows that are
// longer than a chunk run one at a time.
func (n *network) scoreBatch(p *nn.Pass, prefix prefilled, rows []model.Row, shape device.Shape) [][]float32 {
	if shape.Length <= prefillChunk {
		return n.forward(p, prefix, rows, shape)
	}
	logits := make([][]float32, len(rows))
	for i, row := range rows {
		own := n.prefill(p, prefix.kv, row.Tokens, n.head.Positions(row))
		own.kv.Free()
		logits[i] = n.logits(p, row, prefix.vectors, own.vectors)
	}
	return logits
}

// forward returns the logits of a padded batch, which may be larger than rows.
func (n *network) forward(p *nn.Pass, prefix prefilled, rows []model.Row, shape device.Shape) [][]float32 {
	positions := make([][]int, len(rows))
	for i, row := range rows {
		positions[i] = n.head.Positions(row)
	}
	all := n.projectAt(p, prefix.kv, tokensOf(rows), positions, shape)
	logits := make([][]float32, len(rows))
	for i, row := range rows {
		vectors := all.pick(i*all.slots/shape.Rows, upTo(len(positions[i])))
		logits[i] = n.logits(p, row, prefix.vectors, vectors)
	}
	return logits
}

// projectAt takes a padded batch through the backbone, and projects some positions of each row.
func (n *network) projectAt(
	p *nn.Pass, past *qwen.KVCache, tokens [][]int32, positions [][]int, shape device.Shape,
) (all projections) {
	p.Scratch(func() { all = n.project(p, n.backbone.Forward(p, past, tokens, shape, p.Positions(positions, shape))) })
	return all
}

func tokensOf(rows []model.Row) [][]int32 {
	tokens := make([][]int32, len(rows))
	for i, row := range rows {
		tokens[i] = row.Tokens
	}
	return tokens
}

// prefill runs tokens a chunk at a time, and keeps the vectors at the given positions.
// The caller frees the KV cache.
func (n *network) prefill(p *nn.Pass, past *qwen.KVCache, tokens []int32, positions []int) prefilled {
	text := nothing()
	finished := false
	defer func() {
		if !finished { // A pass that fails or is cancelled panics.
			text.kv.Free()
		}
	}()
	for start := 0; start < len(tokens); start += prefillChunk {
		chunk := tokens[start:min(start+prefillChunk, len(tokens))]
		wanted := inChunk(positions, start, len(chunk))
		shape := device.Shape{Rows: 1, Length: p.Device().Length(len(chunk))}
		p.Scratch(func() {
			hidden, next := n.backbone.Prefill(p, past, chunk, p.Positions([][]int{wanted}, shape))
			text.kv.Free()
			past, text.kv = next, next
			if len(wanted) > 0 {
				text.vectors = append(text.vectors, n.project(p, hidden).pick(0, upTo(len(wanted)))...)
			}
		})
	}
	finished = true
	return text
}
