package nn

import (
	"fmt"

	"gavel/model/internal/ops"
	"gavel/weights"
)

// Embedding is a table with a vector for each token. On the CPU it stays mapped from
// its file: a request reads a few hundred rows of what is up to a third of a model.
// Other devices get it in the type in which it is stored.
type Embedding struct {
	table        weights.Tensor
	count, width int
	// read counts the rows looked up since the table's pages were last let go.
	read int

	key      string
	onDevice *ops.Weight
}

// Embedding binds name.weight, which is [count, width].
func (s *Scope) Embedding(name string, count, width int) *Embedding {
	table := s.tensor(name+".weight", count, width)
	w := s.weight(name, []int{count, width}, ops.FP32, func(use func(int, []float32)) {
		storedMatrix{Tensor: table, columns: width}.eachBlock(allRows(count), use)
	})
	if format, short := map[string]ops.Format{"F16": ops.FP16, "BF16": ops.BF16}[table.DType]; short {
		w.Format = format
	}
	return &Embedding{table: table, count: count, width: width, key: newKey("lookup"), onDevice: w}
}

// Lookup returns [rows, length, width]. What lies past a row's end, or in the rows
// that ids lacks, is finite and means nothing.
func (e *Embedding) Lookup(p *Pass, ids [][]int32, rows, length int) *Array {
	for _, tokens := range ids {
		for _, id := range tokens {
			if id < 0 || int(id) >= e.count {
				check(fmt.Errorf("token %d is not among the model's %d", id, e.count))
			}
		}
	}
	if p.device.GraphMode() {
		padded := make([]int32, rows*length)
		for row, tokens := range ids {
			copy(padded[row*length:], tokens)
		}
		inputs := []*Array{p.Ints(padded, rows, length)}
		return p.apply(e.key, ops.Lookup{Table: e.onDevice}, inputs, rows, length, e.width)
	}
	flat := make([]float32, rows*length*e.width)
	for row, tokens := range ids {
		for i, id := range tokens {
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
