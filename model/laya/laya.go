// Package laya is the Laya family: a ModernBERT encoder that reads a question,
// its options and the state as one row, and a decision head that scores each
// option at its marker. network.go has the arithmetic, rows.go and parallel.go the
// layouts, and overflow.go the rules for input beyond one row: a sliding window over a long
// state (windows.go), and a tournament among many options (tournament.go).
package laya

import (
	"context"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/work"
	"gavel/model/nn"
	"gavel/weights"
)

type laya struct {
	info      model.Info
	config    config
	positions int
	rows      *rowBuilder
	network   *network
	shapes    *nn.Shapes
	device    *device.Device
	tensors   *weights.Set
}

func (m *laya) Info() model.Info { return m.info }

func (m *laya) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	if err := work.CheckRows(rows); err != nil {
		return nil, err
	}
	if m.network.parallel {
		if err := checkOptionsEnd(rows); err != nil {
			return nil, err
		}
	}
	outputs := make([]model.Output, len(rows))
	for _, batch := range m.shapes.Batches(work.Lengths(rows)) {
		pass := func(p *nn.Pass) {
			for i, logits := range m.network.forward(p, device.Pick(batch, rows), batch.Shape) {
				outputs[batch.Members[i]].Logits = logits
			}
		}
		if err := nn.Compute(ctx, m.device, pass, nil); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (m *laya) Close() error {
	if m.shapes != nil {
		m.shapes.Close()
	}
	return m.tensors.Close()
}
