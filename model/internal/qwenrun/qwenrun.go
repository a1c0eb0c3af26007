// Package qwenrun loads and runs the families that put a head on a Qwen backbone. It
// prefills the state once, as the prefix that all questions share, runs each question
// from that KV cache, and hands the head the hidden vectors that it reads.
//
// A family adds its files, its rows and its head, in a [Description]. There are two ways
// to run them: padded.go is for the CPU, and for backbones that are not causal, and
// ragged.go for devices on which a pass is one graph.
package qwenrun

import (
	"context"
	"errors"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/work"
	"gavel/model/nn"
)

type qwenModel struct {
	info      model.Info
	layout    Layout
	answers   Answers
	nonCausal bool
	network   *network
	shapes    *nn.Shapes
	cache     *prefixCache
	device    *device.Device
	files     []mapped
}

// mapped is a memory-mapped file of tensors.
type mapped interface {
	Check() error
	Close() error
}

func (m *qwenModel) Info() model.Info { return m.info }

func (m *qwenModel) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	if err := work.CheckRows(rows); err != nil {
		return nil, err
	}
	outputs := make([]model.Output, len(rows))
	var err error
	switch {
	case m.nonCausal:
		err = m.runWhole(ctx, rows, outputs)
	case m.device.GraphMode():
		err = m.runRagged(ctx, groupByPrefix(rows, outputs))
	default:
		err = m.runPadded(ctx, groupByPrefix(rows, outputs))
	}
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

// group is consecutive rows that share a prefix, and where their outputs go.
type group struct {
	prefix []int32
	// noCache bypasses the prefix cache.
	noCache bool
	rows    []model.Row
	outputs []model.Output
}

func groupByPrefix(rows []model.Row, outputs []model.Output) (groups []group) {
	for len(rows) > 0 {
		first := rows[0]
		n := 1
		for n < len(rows) && rows[n].NoCache == first.NoCache && slices.Equal(rows[n].Prefix, first.Prefix) {
			n++
		}
		groups = append(groups, group{first.Prefix, first.NoCache, rows[:n], outputs[:n]})
		rows, outputs = rows[n:], outputs[n:]
	}
	return groups
}

func (m *qwenModel) Close() (err error) {
	if m.shapes != nil {
		m.shapes.Close()
	}
	m.cache.clear()
	for _, file := range m.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
