// Package pointer runs the families that put a pointer head on a Qwen backbone. It reads
// the state once and each question as its continuation, and compares each option with the
// question's last token. A family adds its files and its rows, in a [Description].
// network.go has the arithmetic, and packs.go the passes of an accelerator.
package pointer

import (
	"context"
	"errors"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/work"
	"gavel/model/nn"
	"gavel/model/qwen"
)

type reader struct {
	info        model.Info
	temperature func(model.Type) float64
	layout      Layout
	network     *network
	shapes      *nn.Shapes
	cache       *stateCache
	device      *device.Device
	files       []mapped
}

// mapped is a file of tensors that is open.
type mapped interface {
	Check() error
	Close() error
}

func (m *reader) Info() model.Info { return m.info }

func (m *reader) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	if err := work.CheckRows(rows); err != nil {
		return nil, err
	}
	outputs := make([]model.Output, len(rows))
	var all []asked
	for start, end := 0, 0; start < len(rows); start = end {
		for end < len(rows) && rows[end].NoCache == rows[start].NoCache && slices.Equal(rows[end].Prefix, rows[start].Prefix) {
			end++
		}
		all = append(all, asked{rows[start:end], outputs[start:end]})
	}
	if m.device.GraphMode() {
		if err := m.runPacked(ctx, all); err != nil {
			return nil, err
		}
		return outputs, nil
	}
	for _, a := range all {
		if err := nn.Compute(ctx, m.device, func(p *nn.Pass) { copy(a.outputs, m.runOnOneState(p, a.rows)) }, m.cache.drop); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (m *reader) runOnOneState(p *nn.Pass, rows []model.Row) []model.Output {
	key, useCache := keyOf(m, rows[0].Prefix), !rows[0].NoCache
	var state *qwen.State
	var cached bool
	if useCache {
		var release func()
		state, release, cached = m.cache.borrow(key)
		defer release()
	}
	if !cached {
		state = m.network.read(p, &qwen.State{}, rows[0].Prefix, nil, nil)
		if useCache {
			defer m.cache.keep(key, state)
		} else {
			defer state.Free()
		}
	}
	outputs := make([]model.Output, len(rows))
	for i, logits := range m.network.ask(p, state, rows) {
		outputs[i] = model.Output{Logits: logits, PrefixCached: cached}
	}
	return outputs
}

func (m *reader) Close() (err error) {
	if m.shapes != nil {
		m.shapes.Close()
	}
	m.cache.drop()
	for _, file := range m.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
