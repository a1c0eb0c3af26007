// Package cpu runs lists of operations on gavel's own kernels. fuse.go turns a
// list into calls that each do several operations, and program.go plans their memory.
package cpu

import (
	"math/bits"
	"sync"

	"gavel/model/internal/kernel"
	"gavel/model/internal/ops"
)

// Backend holds the weights in the forms that the kernels read.
type Backend struct {
	cores    *kernel.Cores
	matrices map[*ops.Weight]*kernel.Matrix
	vectors  map[*ops.Weight][]float32
	noBias   []float32
	// The collector takes back what stays idle, as after a long row.
	idleBuffers    map[int]*sync.Pool
	idleWorkspaces sync.Pool
}

// New takes a set that this processor supports.
func New(set kernel.Set, threads int) *Backend {
	return &Backend{
		cores: kernel.NewCores(set, threads), matrices: map[*ops.Weight]*kernel.Matrix{},
		vectors:     map[*ops.Weight][]float32{},
		idleBuffers: map[int]*sync.Pool{}, idleWorkspaces: sync.Pool{New: func() any { return new(workspace) }},
	}
}

// Threads is [kernel.Cores.Threads].
func (b *Backend) Threads() int { return b.cores.Threads() }

// Peak is [kernel.Cores.Peak].
func (b *Backend) Peak(int8s bool) float64 { return b.cores.Peak(int8s) }

// Simulate is [kernel.Cores.Simulate].
func (b *Backend) Simulate(cores int, pass func()) kernel.Schedule {
	return b.cores.Simulate(cores, pass)
}

// Close frees the weights and ends the threads.
func (b *Backend) Close() {
	for _, m := range b.matrices {
		m.Free()
	}
	clear(b.matrices)
	b.cores.Close()
}

func (b *Backend) vector(w *ops.Weight) []float32 {
	if b.vectors[w] == nil {
		b.vectors[w] = w.Values()
	}
	return b.vectors[w]
}

func (b *Backend) zeros(n int) []float32 {
	if len(b.noBias) < n {
		b.noBias = make([]float32, n)
	}
	return b.noBias[:n]
}

func (b *Backend) pack(l ops.Linear) (err error) {
	if b.matrices[l.Matrix] != nil {
		return nil
	}
	m, err := b.cores.Pack(l.Matrix, l.Bias.Values())
	if err == nil {
		b.matrices[l.Matrix] = m
	}
	return err
}

type buffer struct {
	floats []float32
	ints   []int32
	// idle, if set, takes the buffer back.
	idle *sync.Pool
}

// Upload keeps the slice.
func (b *Backend) Upload(flat any, _ ops.Shape) (ops.Buffer, error) {
	floats, _ := flat.([]float32)
	ints, _ := flat.([]int32)
	return &buffer{floats: floats, ints: ints}, nil
}

// borrow returns a buffer of n values of any content. Capacities are at most a
// sixteenth apart, so requests of like lengths reuse the same few.
func (b *Backend) borrow(n int) *buffer {
	capacity := roundUp(n, 1<<max(bits.Len(uint(n))-5, 0))
	if b.idleBuffers[capacity] == nil {
		b.idleBuffers[capacity] = &sync.Pool{New: func() any { return &buffer{floats: make([]float32, capacity)} }}
	}
	borrowed := b.idleBuffers[capacity].Get().(*buffer)
	borrowed.floats, borrowed.idle = borrowed.floats[:n], b.idleBuffers[capacity]
	return borrowed
}

func (b *buffer) Read(into []float32) error {
	copy(into, b.floats)
	return nil
}

func (b *buffer) Free() {
	if b.idle != nil {
		b.idle.Put(b)
	}
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }
