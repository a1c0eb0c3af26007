package device

import (
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// mostPrograms bounds the graphs kept for the Go backend's many shapes. The
// bucket sets of the other devices stay far below it.
const mostPrograms = 2048

// Program is a stage, compiled for one set of shapes.
type Program interface{ Finalize() }

// programs caches compiled graphs. Only the pass in progress touches it.
type programs struct {
	recent   *simplelru.LRU[string, Program]
	pinned   map[string]Program
	compiled atomic.Int64
}

// Program returns the graph that key names, compiling it at first use. A pinned
// one is never evicted: the Go backend frees packed weights along with the last
// graph that uses them. Call it inside Do.
func (d *Device) Program(key string, pin bool, compile func() Program) Program {
	p := &d.programs
	if p.recent == nil {
		// The constructor fails only for a size below 1.
		p.recent, _ = simplelru.NewLRU(mostPrograms, func(_ string, evicted Program) { evicted.Finalize() })
		p.pinned = map[string]Program{}
	}
	if program, ok := p.pinned[key]; ok {
		return program
	}
	if program, ok := p.recent.Get(key); ok {
		return program
	}
	program := compile()
	p.compiled.Add(1)
	if pin {
		p.pinned[key] = program
	} else {
		p.recent.Add(key, program)
	}
	return program
}

// Compiled counts the graphs compiled so far.
func (d *Device) Compiled() int { return int(d.programs.compiled.Load()) }

func (p *programs) close() {
	if p.recent != nil {
		p.recent.Purge()
	}
	for _, program := range p.pinned {
		program.Finalize()
	}
	clear(p.pinned)
}
