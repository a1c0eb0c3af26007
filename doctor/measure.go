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

// cell has the rows of one of bench's cells, as long as they are on average with that encoder's tokenizer.
type cell struct {
	name         string
	rows, tokens int
}

var cells = []cell{{"short", 1, 50}, {"route", 1, 353}, {"multi", 5, 271}}

// A cell is repeated until it has reached one of these.
const (
	maxRuns     = 20
	maxDuration = 3 * time.Second
)

// measure times the cells on seeded weights, so it needs no download. Which precision
// auto takes depends on a model's real weights, so it times all of the candidates.
func (d *doctor) measure(ctx context.Context, encoder string) error {
	var config modernbert.Config
	if err := json.Unmarshal([]byte(encoder), &config); err != nil {
		return err
	}
	dev, err := d.openCPU()
	if err != nil {
		return err
	}
	precisions := dev.AutoPrecisions()
	warning := dev.Warning()
	dev.Close()
	if warning != "" {
		return fmt.Errorf("measuring would take hours: %s", warning)
	}
	d.heading("Speed")
	d.row("model", "a seeded encoder of %d layers, %d wide, with no head", config.Layers, config.Hidden)
	for _, precision := range precisions {
		if err := d.measureIn(ctx, precision, &config); err != nil {
			return err
		}
	}
	return nil
}

func (d *doctor) openCPU() (*device.Device, error) {
	return device.Open(device.CPU, device.Options{Kernels: d.Kernels})
}

// measureIn opens a device of its own, so that the weights of one precision are freed before the next.
func (d *doctor) measureIn(ctx context.Context, precision device.Precision, config *modernbert.Config) error {
	dev, err := d.openCPU()
	if err != nil {
		return err
	}
	defer dev.Close()
	loader := nn.Target{Device: dev, Precision: precision}.Loader(newNoiseTensors(config))
	encoder := timedEncoder{modernbert.New(loader, "", config), dev, config.Vocabulary}
	if err := encoder.run(ctx, cell{rows: 1, tokens: 1}); err != nil { // packs the weights
		return err
	}
	// A shared machine can be slow for seconds, so the peak is the best from between the cells.
	peak := peakOf(dev, precision)
	seconds := make([]float64, len(cells))
	for i, c := range cells {
		seconds[i], err = encoder.meanSeconds(ctx, c)
		if err != nil {
			return err
		}
		peak = max(peak, peakOf(dev, precision))
	}

	label := string(precision)
	if peak > 0 {
		d.row(label, "the cores' peak is %.0f GOP/s with %s", peak/1e9, dev.Description())
		label = ""
	}
	for i, c := range cells {
		tokens := c.rows * c.tokens
		rate := 2 * float64(config.MatrixValues()) * float64(tokens) / seconds[i]
		line := fmt.Sprintf("%s  %5.0f ms for %4d tokens, %4.0f GOP/s", c.name, 1000*seconds[i], tokens, rate/1e9)
		if peak > 0 {
			line += fmt.Sprintf(", %.0f%% of the peak", 100*rate/peak)
		}
		d.row(label, "%s", line)
		label = ""
	}
	return nil
}

// peakOf is the cores' most operations a second, or 0 if that is not measured. It is
// only on x86, for the instructions of int8 and fp32.
func peakOf(dev *device.Device, precision device.Precision) float64 {
	if precision != device.Int8 && precision != device.FP32 {
		return 0
	}
	return dev.Peak(precision)
}

type timedEncoder struct {
	*modernbert.Encoder
	device     *device.Device
	vocabulary int
}

func (e timedEncoder) meanSeconds(ctx context.Context, c cell) (float64, error) {
	start := time.Now()
	runs := 0
	for ; runs < maxRuns && time.Since(start) < maxDuration; runs++ {
		if err := e.run(ctx, c); err != nil {
			return 0, err
		}
	}
	return time.Since(start).Seconds() / float64(runs), nil
}

func (e timedEncoder) run(ctx context.Context, c cell) error {
	ids := make([]int32, c.tokens)
	for i := range ids {
		ids[i] = int32(i % e.vocabulary)
	}
	for _, batch := range e.device.Batches(slices.Repeat([]int{c.tokens}, c.rows)) {
		pass := func(p *nn.Pass) {
			lengths := p.Ints(slices.Repeat([]int32{int32(c.tokens)}, batch.Rows), batch.Rows)
			e.Forward(p, slices.Repeat([][]int32{ids}, batch.Rows), lengths, batch.Length, nil)
		}
		if err := nn.Compute(ctx, e.device, pass, nil); err != nil {
			return err
		}
	}
	return nil
}

// noiseTensors gives every tensor of an encoder the start of the same noise, so that
// they take next to no memory.
type noiseTensors struct {
	*modernbert.Config
	noise []byte
}

func newNoiseTensors(c *modernbert.Config) noiseTensors {
	s := noiseTensors{Config: c}
	random := rand.New(rand.NewPCG(1, 1))
	for range c.Hidden * max(3*c.Hidden, 2*c.Intermediate, c.Vocabulary) {
		s.noise = binary.LittleEndian.AppendUint32(s.noise, math.Float32bits(float32(random.NormFloat64()/32)))
	}
	return s
}

func (noiseTensors) Names() []string { return nil }

func (s noiseTensors) Tensor(name string) (weights.Tensor, bool) {
	t := weights.Tensor{Name: name, DType: "F32", Shape: []int{s.Hidden}}
	shapes := map[string][]int{
		"tok_embeddings": {s.Vocabulary, s.Hidden},
		"attn.Wqkv":      {3 * s.Hidden, s.Hidden},
		"attn.Wo":        {s.Hidden, s.Hidden},
		"mlp.Wi":         {2 * s.Intermediate, s.Hidden},
		"mlp.Wo":         {s.Hidden, s.Intermediate},
	}
	for part, shape := range shapes {
		if strings.Contains(name, part) {
			t.Shape = shape
		}
	}
	t.Data = s.noise[:4*t.Len()]
	return t, true
}
