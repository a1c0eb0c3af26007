//go:build !noengine

package serve

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"gavel/model"
	"gavel/model/tiny"
)

// weighed is a model that computes nothing. It notes the most memory that its server had reserved,
// and by how much the memory in use exceeded that when the first rows ran.
type weighed struct {
	model.Model
	server *Server
	// before is the memory in use before the request.
	before, reserved, excess int64
	ran                      bool
}

func memoryInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

func (m *weighed) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	m.reserved = max(m.reserved, m.server.memory.Used())
	return m.Model.Answer(ctx, request, run)
}

func (m *weighed) Run(_ context.Context, rows []model.Row) (outputs []model.Output, _ error) {
	if !m.ran {
		m.ran = true
		m.excess = memoryInUse() - m.before - m.server.memory.Used()
	}
	for _, row := range rows {
		outputs = append(outputs, model.Output{Logits: make([]float32, len(row.Markers))})
	}
	return outputs, nil
}

func TestARequestHoldsNoMoreMemoryThanItReserves(t *testing.T) {
	asking := func(count int, question string) string {
		return `"questions": {` + numbered(`"%d": `+question, count) + "}"
	}
	const noul = `{"type": "noul", "instructions": "?"}`
	choice := func(options int) string { return `{"type": "choice", "criteria": [` + numbered(`"%d"`, options) + "]}" }
	requests := map[string]string{
		"one word":  batchOf(`"` + strings.Repeat("late", 50_000) + `"`),
		"escapes":   batchOf(`["` + strings.Repeat(`\u0001`, 30_000) + `"]`),
		"fields":    batchOf("{" + numbered(`"%d": 1`, 30_000) + "}"),
		"states":    batchOf(repeated(`"a"`, 1000)),
		"questions": batchOf(`"a"`, asking(1000, noul)),
		"options":   batchOf(`"a"`, asking(100, choice(100))),
		"orders":    batchOf(`"a"`, `"orders": 16`, asking(200, choice(4))),
		"a long id": batchOf(repeated(`"a"`, 10), `"questions": {"`+strings.Repeat("a", 100_000)+`": `+noul+"}"),
	}
	for _, name := range []string{"laya-english", "kev-qwen35"} {
		opened := openTiny(t, tiny.Dir(name))
		for kind, request := range requests {
			m := &weighed{Model: opened}
			m.server = newServer(t, Config{}, m)
			m.before = memoryInUse()
			allocated := int64(allocatedBy(func() { postBatch(m.server, request) }))
			// Garbage counts among what was allocated, which also covers a request that is refused as too long.
			if m.excess > 0 || allocated > 3*m.reserved {
				t.Errorf("%s, %s: it reserved %d bytes, held %d more, and allocated %d in all",
					name, kind, m.reserved, m.excess, allocated)
			}
		}
	}
}
