package doctor

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gavel/model/device"
	"gavel/model/modernbert"
	"gavel/model/nn"
	"gavel/weights"
)

// largeEncoder has ModernBERT-large's layers.
const largeEncoder = `{"model_type": "modernbert", "vocab_size": 512, "num_hidden_layers": 28,
	"hidden_size": 1024, "intermediate_size": 2624, "num_attention_heads": 16}`

// cells are the rows that bench's cells come to, on average, with that encoder's tokenizer.
var cells = []struct {
	name         string
	rows, tokens int
}{{"short", 1, 50}, {"route", 1, 353}, {"multi", 5, 271}}

// measure times the cells on seeded weights, so it needs no download.
func (d *doctor) measure(ctx context.Context, encoder string) error {
	var config modernbert.Config
	if err := json.Unmarshal([]byte(encoder), &config); err != nil {
		return err
	}
	d.heading("Speed")
	d.row("model", "a seeded encoder of %d layers, %d wide, with no head", config.Layers, config.Hidden)
	for _, precision := range []device.Precision{device.Int8, device.FP32} {
		if err := d.measureIn(ctx, precision, &config); err != nil {
			return err
		}
	}
	return nil
}

func (d *doctor) measureIn(ctx context.Context, precision device.Precision, config *modernbert.Config) error {
	dev, err := device.Open(device.CPU, device.Options{Kernels: d.Kernels})
	if err != nil {
		return err
	}
	defer dev.Close()
	if warning := dev.Warning(); warning != "" {
		return fmt.Errorf("measuring would take hours: %s", warning)
	}
	encoder := modernbert.New(nn.Target{Device: dev, Precision: precision}.Loader(newSeeded(config)), "", config)
	run := func(rows, tokens int) (time.Duration, error) {
		ids, start := make([]int32, tokens), time.Now()
		for i := range ids {
			ids[i] = int32(i % config.Vocabulary)
		}
		for _, batch := range dev.Batches(slices.Repeat([]int{tokens}, rows)) {
			if err := nn.Compute(ctx, dev, func(p *nn.Pass) {
				lengths := p.Ints(slices.Repeat([]int32{int32(tokens)}, batch.Rows), batch.Rows)
				encoder.Forward(p, slices.Repeat([][]int32{ids}, batch.Rows), lengths, batch.Length, nil)
			}, nil); err != nil {
				return 0, err
			}
		}
		return time.Since(start), nil
	}
	if _, err := run(1, 1); err != nil { // packs the weights
		return err
	}
	// A shared machine can be slow for seconds, so the peak is the best from between the cells.
	peak, means := dev.Peak(precision), make([]float64, len(cells))
	for i, cell := range cells {
		var total time.Duration
		var runs int
		for ; runs < 20 && total < 3*time.Second; runs++ {
			took, err := run(cell.rows, cell.tokens)
			if err != nil {
				return err
			}
			total += took
		}
		peak, means[i] = max(peak, dev.Peak(precision)), total.Seconds()/float64(runs)
	}

	if peak > 0 {
		d.row(string(precision), "the cores' peak is %.0f GOP/s with %s", peak/1e9, dev.Description())
	} else {
		d.row(string(precision), "the cores' peak is measured only on x86")
	}
	for i, cell := range cells {
		seconds := means[i]
		rate := 2 * float64(config.MatrixValues()) * float64(cell.rows*cell.tokens) / seconds
		line := fmt.Sprintf("%s  %5.0f ms for %4d tokens, %4.0f GOP/s", cell.name, 1000*seconds, cell.rows*cell.tokens, rate/1e9)
		if peak > 0 {
			line += fmt.Sprintf(", %.0f%% of the peak", 100*rate/peak)
		}
		d.row("", "%s", line)
	}
	return nil
}

// seeded gives every tensor of an encoder the start of the same noise.
type seeded struct {
	*modernbert.Config
	noise []byte
}

func newSeeded(c *modernbert.Config) seeded {
	s, random := seeded{Config: c}, rand.New(rand.NewPCG(1, 1))
	for range c.Hidden * max(3*c.Hidden, 2*c.Intermediate, c.Vocabulary) {
		s.noise = binary.LittleEndian.AppendUint32(s.noise, math.Float32bits(float32(random.NormFloat64()/32)))
	}
	return s
}

func (seeded) Names() []string { return nil }

func (s seeded) Tensor(name string) (weights.Tensor, bool) {
	t := weights.Tensor{Name: name, DType: "F32", Shape: []int{s.Hidden}}
	for part, shape := range map[string][]int{
		"tok_embeddings": {s.Vocabulary, s.Hidden}, "attn.Wqkv": {3 * s.Hidden, s.Hidden}, "attn.Wo": {s.Hidden, s.Hidden},
		"mlp.Wi": {2 * s.Intermediate, s.Hidden}, "mlp.Wo": {s.Hidden, s.Intermediate},
	} {
		if strings.Contains(name, part) {
			t.Shape = shape
		}
	}
	t.Data = s.noise[:4*t.Len()]
	return t, true
}
