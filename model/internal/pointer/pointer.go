// Package pointer runs the families that put a pointer head on a Qwen backbone. It
// prefills the state once, as the prefix that all questions share, runs each question
// from that KV cache, and compares each option with the question's last token.
//
// A family adds its files and its rows, in a [Description]. network.go has the
// arithmetic. There are two ways to run it: padded.go is for the CPU, and ragged.go
// for devices on which a pass is one graph.
package pointer

import (
	"context"
	"errors"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/work"
	"gavel/model/nn"
)

type pointerModel struct {
	info        model.Info
	temperature func(model.Type) float64
	layout      Layout
	network     *network
	shapes      *nn.Shapes
	cache       *prefixCache
	device      *device.Device
	files       []mapped
}

// mapped is a memory-mapped file of tensors.
type mapped interface {
	Check() error
	Close() error
}

func (m *pointerModel) Info() model.Info { return m.info }

func (m *pointerModel) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	if err := work.CheckRows(rows); err != nil {
		return nil, err
	}
	run := m.runPadded
	if m.device.GraphMode() {
		run = m.runRagged
	}
	outputs := make([]model.Output, len(rows))
	if err := run(ctx, groupByPrefix(rows, outputs)); err != nil {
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

func (m *pointerModel) Close() (err error) {
	if m.shapes != nil {
		m.shapes.Close()
	}
	m.cache.clear()
	for _, file := range m.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
