package device

import (
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"gavel/model/internal/ops"
)

// mostPrograms bounds the graphs kept for the CPU's many shapes. The bucket sets
// of the other devices stay far below it.
const mostPrograms = 2048

// Program is a list, compiled.
type Program struct {
	ops.Program
	Results []ops.Value
}

// programs caches traced lists and compiled graphs.
type programs struct {
	lists    *lru.Cache[string, *ops.List]
	recent   *lru.Cache[string, Program]
	pinned   sync.Map
	flights  singleflight.Group
	compiled atomic.Int64
}

func newPrograms() *programs {
	p := &programs{}
	// The constructors fail only for a size below 1.
	p.lists, _ = lru.New[string, *ops.List](2 * mostPrograms)
	p.recent, _ = lru.NewWithEvict(mostPrograms, func(_ string, evicted Program) { evicted.Finalize() })
	return p
}

// List returns the list that key names, tracing it at first use.
func (d *Device) List(key string, trace func() *ops.List) *ops.List {
	list, ok := d.programs.lists.Get(key)
	if !ok {
		list = trace()
		d.programs.lists.Add(key, list)
	}
	return list
}

// Program returns the graph that key names, compiling it at first use. A pinned
// one is never evicted: the Go backend frees packed weights along with the last
// graph that uses them. Call it inside Do, unless the device CompilesSlowly.
func (d *Device) Program(key string, pin bool, trace func() *ops.List) (Program, error) {
	p := d.programs
	if program, ok := p.find(key); ok {
		return program, nil
	}
	list := trace()
	program, err, _ := p.flights.Do(key, func() (any, error) {
		if program, ok := p.find(key); ok {
			return program, nil
		}
		compiled, err := d.engine.Compile(list)
		program := Program{compiled, list.Results}
		if err != nil {
			return program, err
		}
		p.compiled.Add(1)
		if pin {
			p.pinned.Store(key, program)
		} else {
			p.recent.Add(key, program)
		}
		return program, nil
	})
	return program.(Program), err
}

func (p *programs) find(key string) (Program, bool) {
	if program, ok := p.pinned.Load(key); ok {
		return program.(Program), true
	}
	return p.recent.Get(key)
}

// Compiled counts the graphs compiled so far.
func (d *Device) Compiled() int { return int(d.programs.compiled.Load()) }

func (p *programs) close() {
	p.lists.Purge()
	p.recent.Purge()
	for _, program := range p.pinned.Range {
		program.(Program).Finalize()
	}
	p.pinned.Clear()
}
