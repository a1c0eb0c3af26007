package nn

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"gavel/model/internal/ops"
)

// rounded is a matrix in int8, and where it comes from.
type rounded struct {
	*ops.Weight
	stored storedMatrix
	rows   selection
}

// calibrate fits the Transforms of the int8 matrices to the sample, unless an earlier
// start has. Each sees what the rounded layers before it give, so no matrix is
// ever held in fp32.
func (l *Loader) calibrate(p *Pass, sample func(*Pass)) {
	if len(l.rounded) == 0 {
		return
	}
	var parts [][]byte
	for _, m := range l.rounded {
		t := m.Transform
		parts = append(parts, ops.Bytes(t.Centre), ops.Bytes(t.Factor), ops.Bytes(t.Outliers))
	}
	l.keep(keyOf("calibration", l.unmerged, l.policy.early), parts, func() {
		p.calibrating = l
		defer func() { p.calibrating = nil }()
		p.Scratch(func() { sample(p) })
	})
}

// runCalibrating runs a list a step at a time, and so can look at a product's
// input before its matrix is rounded.
func (p *Pass) runCalibrating(key string, list *ops.List, inputs []*Array) (results []*Array) {
	arrays, seen := map[int]*Array{}, map[int]bool{}
	for i, v := range list.Inputs {
		arrays[v.ID] = inputs[i]
	}
	for number, step := range list.Steps {
		if roundedBy(step) != nil && !seen[step.In[0].ID] {
			seen[step.In[0].ID] = true
			p.calibrating.fit(list, step.In[0], p.Read(arrays[step.In[0].ID]))
		}
		alone := &ops.List{Format: list.Format, Steps: []ops.Step{step}, Results: step.Out}
		var in []*Array
		for _, v := range step.In {
			if !slices.ContainsFunc(alone.Inputs, func(input ops.Value) bool { return input.ID == v.ID }) {
				alone.Inputs = append(alone.Inputs, ops.Value{ID: v.ID, Shape: arrays[v.ID].shape})
				in = append(in, arrays[v.ID])
			}
		}
		for i, out := range p.run(keyOf(key, "step", number), true, in, nil, func() *ops.List { return alone }) {
			arrays[step.Out[i].ID] = out
		}
	}
	for _, v := range list.Results {
		results = append(results, arrays[v.ID])
		arrays[v.ID].shape = v.Shape
		delete(arrays, v.ID)
	}
	for id, array := range arrays {
		if id >= len(inputs) {
			array.Free()
		}
	}
	return results
}

// roundedBy returns the int8 matrix of a step, or nil.
func roundedBy(step ops.Step) *ops.Weight {
	if linear, ok := step.Op.(ops.Linear); ok && linear.Matrix.Format == ops.Int8 {
		return linear.Matrix
	}
	return nil
}

// fit gives all the matrices that read x the same Transform, so that x is rounded once.
func (l *Loader) fit(list *ops.List, x ops.Value, values []float32) {
	var readers []rounded
	power := make([]float64, x.Width())
	for _, m := range l.rounded {
		readsX := func(step ops.Step) bool { return roundedBy(step) == m.Weight && step.In[0].ID == x.ID }
		if slices.ContainsFunc(list.Steps, readsX) {
			readers = append(readers, m)
			floats.Add(power, m.columnPower())
		}
	}
	fitted := readers[0].Transform
	fitted.Calibrate(values, power)
	for _, m := range readers[1:] {
		copy(m.Transform.Centre, fitted.Centre)
		copy(m.Transform.Factor, fitted.Factor)
		copy(m.Transform.Outliers, fitted.Outliers)
	}
}

// columnPower is each column's sum of squares. An adapter changes that little, and is left out.
func (m rounded) columnPower() []float64 {
	m.stored.lora = nil
	// Adding the blocks in order keeps the result the same from run to run.
	blocks := make([][]float32, (m.rows.count+ops.BlockRows-1)/ops.BlockRows)
	m.stored.eachBlock(m.rows, func(first int, rows []float32) {
		sums := make([]float32, m.stored.columns)
		for row := range slices.Chunk(rows, len(sums)) {
			for i, value := range row {
				sums[i] += value * value
			}
		}
		blocks[first/ops.BlockRows] = sums
	})
	power := make([]float64, m.stored.columns)
	for _, sums := range blocks {
		for i, sum := range sums {
			power[i] += float64(sum)
		}
	}
	return power
}
