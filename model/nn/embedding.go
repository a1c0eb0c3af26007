package nn

import (
	"fmt"

	"gavel/weights"
)

// Embedding is a table that stays mapped from its file: a request reads a few
// hundred rows of what is up to a third of a model.
type Embedding struct {
	table        weights.Tensor
	count, width int
	// read counts the rows looked up since the table's pages were last let go.
	read int
}

// Embedding binds name.weight, which is [count, width].
func (s *Scope) Embedding(name string, count, width int) *Embedding {
	return &Embedding{table: s.tensor(name+".weight", count, width), count: count, width: width}
}

// Lookup returns [rows, length, width], with zeros past each row's end and in
// the rows that ids lacks.
func (e *Embedding) Lookup(p *Pass, ids [][]int32, rows, length int) *Array {
	flat := make([]float32, rows*length*e.width)
	for row, tokens := range ids {
		for i, id := range tokens {
			if id < 0 || int(id) >= e.count {
				check(fmt.Errorf("token %d is not among the model's %d", id, e.count))
			}
			e.table.Read(flat[(row*length+i)*e.width:][:e.width], int(id)*e.width)
		}
		e.read += len(tokens)
	}
	// The system maps 64 kB around each row, so the whole table would soon count as
	// resident. The pages stay in its file cache.
	if e.read > 256 {
		e.table.Release()
		e.read = 0
	}
	return p.Floats(flat, rows, length, e.width)
}
