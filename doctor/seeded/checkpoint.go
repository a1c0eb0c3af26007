// Package seeded makes checkpoints at the released models' shapes, and requests
// like the benchmark's, with no download. They cost what the real ones do to run,
// and their answers mean nothing.
package seeded

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"gavel/internal/progress"
	"gavel/model/family"
	"gavel/tokenize"
	"gavel/weights"
)

// vocabulary covers the tiny models' tokenizers, which the shapes borrow. A real
// embedding table would cost memory, and no time.
const vocabulary = 2048

// WeightsFile is the name of the weights in a folder.
const WeightsFile = "model.safetensors"

// Shapes has the released models' sizes, and two small ones for trials and tests.
var Shapes = map[string]func() *Checkpoint{
	"laya":       func() *Checkpoint { return Laya(28, 1024, 2624, 16) },
	"laya-small": func() *Checkpoint { return Laya(2, 64, 96, 1) },
	"kev-0.8b": kevShape{
		layers: 24, hidden: 1024, intermediate: 3584, heads: 8, keyHeads: 2, headSize: 256,
		deltaKeyHeads: 16, deltaHeads: 16, deltaSize: 128,
	}.plan,
	"kev-9b": kevShape{
		layers: 32, hidden: 4096, intermediate: 12288, heads: 16, keyHeads: 4, headSize: 256,
		deltaKeyHeads: 16, deltaHeads: 32, deltaSize: 128,
	}.plan,
	"kev-small": kevShape{
		layers: 4, hidden: 64, intermediate: 96, heads: 2, keyHeads: 1, headSize: 32,
		deltaKeyHeads: 1, deltaHeads: 2, deltaSize: 16,
	}.plan,
}

// Checkpoint is the plan of a folder in a family's real file formats.
type Checkpoint struct {
	Family, dtype string
	configs       map[string]any
	files         map[string][]byte
	// borrowed are files of the family's tiny model. The first is the tokenizer.
	borrowed []string

	tensors []weights.Tensor
	draw    map[string]func() []float32
}

func (c *Checkpoint) add(name string, draw func() []float32, shape ...int) {
	if c.draw == nil {
		c.draw = map[string]func() []float32{}
	}
	c.tensors = append(c.tensors, weights.Tensor{Name: name, DType: c.dtype, Shape: shape})
	c.draw[name] = draw
}

func (c *Checkpoint) addNoise(name string, mean, deviation float64, shape ...int) {
	count := weights.Tensor{Shape: shape}.Len()
	c.add(name, func() []float32 { return noise(name, mean, deviation, count) }, shape...)
}

// addMatrix adds one whose outputs are gain times as large as its inputs.
func (c *Checkpoint) addMatrix(name string, gain float64, out, in int) {
	c.addNoise(name, 0, gain/math.Sqrt(float64(in)), out, in)
}

// noise is uniform, and depends only on its arguments.
func noise(seed string, mean, deviation float64, count int) []float32 {
	hash := fnv.New64a()
	hash.Write([]byte(seed))
	stream := rand.NewPCG(hash.Sum64(), 0)
	values := make([]float32, count)
	step := float32(deviation * math.Sqrt(3) / (1 << 15))
	var bits uint64
	for i := range values {
		if i%4 == 0 {
			bits = stream.Uint64()
		}
		// The conversion forbids a fused multiply-add, which only some processors would use.
		values[i] = float32(float32(int16(bits))*step) + float32(mean)
		bits >>= 16
	}
	return values
}

// Values counts the weights.
func (c *Checkpoint) Values() (count int64) {
	for _, tensor := range c.tensors {
		count += int64(tensor.Len())
	}
	return count
}

// FileBytes is the disk that they take.
func (c *Checkpoint) FileBytes() int64 { return 2 * c.Values() }

// Tensors describes the file of weights.
func (c *Checkpoint) Tensors() []weights.Tensor { return c.tensors }

// WriteConfigs makes the folder with all but the weights, and returns its tokenizer.
func (c *Checkpoint) WriteConfigs(folder string) (_ tokenize.Tokenizer, err error) {
	for name, config := range c.configs {
		c.files[name], err = json.Marshal(config)
		if err != nil {
			return nil, err
		}
	}
	for _, name := range c.borrowed {
		c.files[name], err = fs.ReadFile(family.Named(c.Family).Tiny[0], name)
		if err != nil {
			return nil, err
		}
	}
	for name, content := range c.files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return nil, err
		}
	}
	return tokenize.Load(filepath.Join(folder, c.borrowed[0]))
}

// WriteWeights completes the folder.
func (c *Checkpoint) WriteWeights(ctx context.Context, folder string, log io.Writer) error {
	bar := progress.Bytes(log, "writing weights", c.FileBytes())
	defer bar.Done()
	path := filepath.Join(folder, WeightsFile)
	return weights.WriteSafetensors(path, c.tensors, func(tensor weights.Tensor) ([]float32, error) {
		defer bar.Add(2 * tensor.Len())
		return c.draw[tensor.Name](), ctx.Err()
	})
}
