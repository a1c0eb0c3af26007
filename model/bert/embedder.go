package bert

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"gavel/model/device"
	"gavel/model/nn"
	"gavel/tokenize"
	"gavel/weights"
)

// Embedder is a loaded checkpoint. It is safe for concurrent use.
type Embedder struct {
	Tokenizer tokenize.Tokenizer

	config config
	// before and after are the tokens around a text: the first token and the prefix, and the last token.
	before, after []int32
	encoder       *encoder
	shapes        *nn.Shapes
	device        *device.Device
	tensors       *weights.Set
}

// Embed returns a vector of length 1 for each text. As in sentence-transformers, a
// text longer than the model reads stands for its start; cut counts those.
func (e *Embedder) Embed(ctx context.Context, texts []string) (vectors [][]float32, cut int, err error) {
	rows := make([][]int32, len(texts))
	for i, text := range texts {
		tokens, err := e.Tokenizer.Encode(text)
		if err != nil {
			return nil, 0, err
		}
		if len(tokens) > e.Capacity() {
			tokens = tokens[:e.Capacity()]
			cut++
		}
		rows[i] = e.row(tokens)
	}
	vectors, err = e.Run(ctx, rows)
	return vectors, cut, err
}

// Width is the length of a vector.
func (e *Embedder) Width() int { return e.config.Hidden }

// Longest is the most tokens that a row may have.
func (e *Embedder) Longest() int { return e.config.longest }

// Capacity is the most tokens of a text that fit one row.
func (e *Embedder) Capacity() int { return e.config.longest - len(e.before) - len(e.after) }

func (e *Embedder) row(tokens []int32) []int32 { return slices.Concat(e.before, tokens, e.after) }

// Rows lays all of a text's tokens out in as few rows as hold them, of nearly equal lengths.
func (e *Embedder) Rows(tokens []int32) [][]int32 {
	count := max(1, (len(tokens)+e.Capacity()-1)/e.Capacity())
	rows := make([][]int32, count)
	for i := range rows {
		rows[i] = e.row(tokens[i*len(tokens)/count : (i+1)*len(tokens)/count])
	}
	return rows
}

// Run returns a vector of length 1 for each row.
func (e *Embedder) Run(ctx context.Context, rows [][]int32) ([][]float32, error) {
	var packs []pack
	var firstRows, lengths []int
	for i, row := range rows {
		if i == 0 || lengths[len(packs)-1]+len(row) > e.packTokens() {
			packs = append(packs, pack{})
			firstRows = append(firstRows, i)
			lengths = append(lengths, 0)
		}
		packs[len(packs)-1].add(row)
		lengths[len(packs)-1] += len(row)
	}

	vectors, width := make([][]float32, len(rows)), e.config.Hidden
	for _, batch := range e.shapes.Batches(lengths) {
		err := nn.Compute(ctx, e.device, func(p *nn.Pass) {
			hidden := e.encoder.forward(p, device.Pick(batch, packs), batch.Shape)
			for r, member := range batch.Members {
				states := hidden[r*batch.Length*width:]
				for i := range int(packs[member].texts) {
					row := firstRows[member] + i
					vectors[row] = e.pool(states[:len(rows[row])*width])
					states = states[len(rows[row])*width:]
				}
			}
		}, nil)
		if err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

// packTokens is how many tokens share a row. gavel's kernels take any length and skip the keys that a
// token cannot see, so there a ragged batch needs no padding. Other back ends would score every pair.
func (e *Embedder) packTokens() int {
	if e.device.Length(1) > 1 {
		return 0
	}
	return 512
}

// pool takes one text's hidden states.
func (e *Embedder) pool(states []float32) []float32 {
	if e.config.firstOnly {
		states = states[:e.config.Hidden]
	}
	return UnitMean(slices.Collect(slices.Chunk(states, e.config.Hidden)))
}

// UnitMean returns the mean of some vectors, scaled to length 1.
func UnitMean(vectors [][]float32) []float32 {
	width := len(vectors[0])
	sum := blas32.Vector{N: width, Inc: 1, Data: make([]float32, width)}
	for _, vector := range vectors {
		blas32.Axpy(1, blas32.Vector{N: width, Inc: 1, Data: vector}, sum)
	}
	blas32.Scal(1/blas32.Nrm2(sum), sum)
	return sum.Data
}

// CheckWeights fails if the weights' file has changed since it was opened.
func (e *Embedder) CheckWeights() error { return e.tensors.Check() }

// Close lets go of the weights' file.
func (e *Embedder) Close() error {
	if e.shapes != nil {
		e.shapes.Close()
	}
	if e.tensors == nil {
		return nil
	}
	return e.tensors.Close()
}
