package qwenrun

import (
	"slices"

	"gavel/model"
	"gavel/model/nn"
	"gavel/model/qwen"
)

// prefillChunk is the most tokens of one text that a causal backbone takes at a time.
// Chunked prefill keeps the memory of a long text linear in its length.
const prefillChunk = 512

// network is all of the arithmetic.
type network struct {
	backbone *qwen.Backbone
	head     Head
}

// prefilled is all that later tokens, and the head, need of a text.
type prefilled struct {
	kv *qwen.KVCache
	// vectors are the head's, at the positions that it reads.
	vectors [][]float32
}

func (t prefilled) bytes() int64 {
	total := t.kv.Bytes()
	for _, vector := range t.vectors {
		total += 4 * int64(len(vector))
	}
	return total
}

// projections has the outputs of [Head.Project], each with a row for each of so many slots.
type projections struct {
	outputs [][]float32
	slots   int
}

func (n *network) project(p *nn.Pass, hidden *nn.Array) projections {
	arrays := []*nn.Array{hidden}
	if n.head.Project != nil {
		arrays = n.head.Project.Run(p, hidden)
	}
	all := projections{slots: hidden.Dim(0) * hidden.Dim(1)}
	for _, array := range arrays {
		all.outputs = append(all.outputs, p.Read(array))
	}
	return all
}

// pick copies the vectors of some slots, which count from first.
func (v projections) pick(first int, slots []int) [][]float32 {
	vectors := make([][]float32, len(slots))
	for _, output := range v.outputs {
		width := len(output) / v.slots
		for i, slot := range slots {
			vectors[i] = append(vectors[i], output[(first+slot)*width:][:width]...)
		}
	}
	return vectors
}

// prefixPositions are those that the head reads of so many tokens of a prefix.
func (n *network) prefixPositions(tokens int) []int {
	if !n.head.ReadsPrefix {
		return nil
	}
	return upTo(tokens)
}

func (n *network) logits(p *nn.Pass, row model.Row, ofPrefix, ofTokens [][]float32) (logits []float32) {
	p.Scratch(func() { logits = n.head.Logits(p, row, slices.Concat(ofPrefix, ofTokens)) })
	return logits
}

// Dot is the product of two vectors, for a head's last step on the host.
func Dot(a, b []float32) (product float64) {
	for i := range a {
		product += float64(a[i]) * float64(b[i])
	}
	return product
}

// upTo counts from 0, and stops before end.
func upTo(end int) []int {
	numbers := make([]int, end)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// inChunk returns the positions that lie in a chunk, counted from its start.
func inChunk(positions []int, start, length int) (inside []int) {
	for _, position := range positions {
		if start <= position && position < start+length {
			inside = append(inside, position-start)
		}
	}
	return inside
}
