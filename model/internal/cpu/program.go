package cpu

import (
	"cmp"
	"slices"

	"gavel/model/internal/kernel"
	"gavel/model/internal/ops"
)

// call is one use of a kernel.
type call struct {
	reads, writes []ops.Value
	run           func(m *memory)
}

// memory has a run's values by their IDs.
type memory struct {
	values      []buffer
	activations []kernel.Activations
}

func (m *memory) floats(v ops.Value) []float32 { return m.values[v.ID].floats }

func (m *memory) ints(v ops.Value) []int32 { return m.values[v.ID].ints }

// workspace is what a run needs besides its inputs and results.
type workspace struct {
	arena       []float32
	activations []kernel.Activations
}

// place is where a value lies in the arena.
type place struct{ id, start, end int }

type program struct {
	backend *Backend
	list    *ops.List
	calls   []call
	places  []place

	values, arenaSize, activations int
}

// plan gives each value the first gap in the arena that is free while it lives,
// so that a layer works in as little of the cache as it can.
func (p *program) plan() {
	const cacheLine = 16
	lastUse := map[int]int{}
	for i, c := range p.calls {
		for _, v := range c.reads {
			lastUse[v.ID] = i
		}
	}
	var live []place
	for i, c := range p.calls {
		live = slices.DeleteFunc(live, func(l place) bool { return lastUse[l.id] < i })
		for _, v := range c.writes {
			if slices.ContainsFunc(p.list.Results, func(result ops.Value) bool { return result.ID == v.ID }) {
				continue
			}
			start := 0
			for _, l := range live {
				if start+v.Size() > l.start {
					start = roundUp(l.end, cacheLine)
				}
			}
			here := place{v.ID, start, start + v.Size()}
			p.places, live, p.arenaSize = append(p.places, here), append(live, here), max(p.arenaSize, here.end)
			slices.SortFunc(live, func(a, b place) int { return cmp.Compare(a.start, b.start) })
		}
	}
}

func (p *program) Run(inputs []ops.Buffer, _ []bool) ([]ops.Buffer, error) {
	return p.RunPreemptibly(inputs, func() {}), nil
}

// RunPreemptibly keeps all that lasts from one call to the next in its own workspace.
func (p *program) RunPreemptibly(inputs []ops.Buffer, pause func()) []ops.Buffer {
	w := p.backend.idleWorkspaces.Get().(*workspace)
	defer p.backend.idleWorkspaces.Put(w)
	if len(w.arena) < p.arenaSize {
		w.arena = make([]float32, p.arenaSize+p.arenaSize/8)
	}
	for len(w.activations) < p.activations {
		w.activations = append(w.activations, kernel.Activations{})
	}

	m := &memory{values: make([]buffer, p.values), activations: w.activations}
	for i, v := range p.list.Inputs {
		m.values[v.ID] = *inputs[i].(*buffer)
	}
	for _, place := range p.places {
		m.values[place.id].floats = w.arena[place.start:place.end:place.end]
	}
	results := make([]ops.Buffer, len(p.list.Results))
	for i, v := range p.list.Results {
		result := p.backend.borrow(v.Size())
		results[i], m.values[v.ID] = result, *result
	}
	for i, c := range p.calls {
		if i > 0 {
			pause()
		}
		c.run(m)
	}
	return results
}

func (p *program) Finalize() {}
