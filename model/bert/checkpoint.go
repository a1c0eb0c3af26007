package bert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gavel/model/device"
	"gavel/model/internal/configfile"
	"gavel/model/internal/work"
	"gavel/model/nn"
	"gavel/tokenize"
	"gavel/weights"
)

const (
	tokenizerFile = "tokenizer.json"
	weightsFile   = "model.safetensors"
	// englishVocabulary is the size of the original BERT's, which English encoders keep.
	englishVocabulary = 30522
)

// Checkpoint is a sentence-transformers model whose configs have been read and accepted.
type Checkpoint struct {
	Source weights.Source
	// Prefix goes before every text. Some models were trained to expect one.
	Prefix string
	config config
	// tokenizer is read by the first Load, and shared by the later ones.
	tokenizer tokenize.Tokenizer
}

// Inspect reads the small files of a checkpoint.
func Inspect(ctx context.Context, source weights.Source) (*Checkpoint, error) {
	c, err := readConfig(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("encoder %s: %w", source, err)
	}
	return &Checkpoint{Source: source, Prefix: c.prefix, config: c}, nil
}

// Files lists all that Inspect and Load read.
func (c *Checkpoint) Files() []weights.File {
	return weights.Files(c.Source, slices.Concat(c.config.files, []string{tokenizerFile, weightsFile})...)
}

// Width is the length of a vector.
func (c *Checkpoint) Width() int { return c.config.Hidden }

// EnglishOnly reports whether the vocabulary is that of English BERT.
func (c *Checkpoint) EnglishOnly() bool { return c.config.Vocabulary == englishVocabulary }

// MatrixValues counts the weights of the layers.
func (c *Checkpoint) MatrixValues() int64 {
	d := int64(c.config.Hidden)
	return int64(c.config.Layers) * (4*d*d + 2*d*int64(c.config.Intermediate))
}

// TableBytes is the size of the embedding tables in fp32.
func (c *Checkpoint) TableBytes() int64 {
	return 4 * int64(c.config.Vocabulary+c.config.Positions) * int64(c.config.Hidden)
}

// Load fetches the weights and puts them on the target, whose device stays the caller's.
func (c *Checkpoint) Load(ctx context.Context, target nn.Target) (*Embedder, error) {
	e := &Embedder{config: c.config, device: target.Device}
	if err := e.load(ctx, c, target); err != nil {
		_ = e.Close()
		return nil, fmt.Errorf("encoder %s: %w", c.Source, err)
	}
	return e, nil
}

// Load is Inspect and [Checkpoint.Load], in fp32.
func Load(ctx context.Context, source weights.Source, on *device.Device) (*Embedder, error) {
	c, err := Inspect(ctx, source)
	if err != nil {
		return nil, err
	}
	return c.Load(ctx, nn.Target{Device: on, Precision: device.FP32})
}

func (e *Embedder) load(ctx context.Context, c *Checkpoint, target nn.Target) error {
	if err := e.loadTokenizer(ctx, c); err != nil {
		return err
	}
	path, err := c.Source.Fetch(ctx, weightsFile)
	if err != nil {
		return err
	}
	e.tensors, err = weights.OpenSafetensors(path)
	if err != nil {
		return err
	}
	loader := target.Loader(e.tensors)
	e.encoder = newEncoder(loader, c.config)
	unused := func(name string) bool {
		return name == "embeddings.position_ids" || strings.HasPrefix(name, "pooler.")
	}
	if err := loader.Finish(unused); err != nil {
		return err
	}

	emptyBatch := func(p *nn.Pass, shape device.Shape) { e.encoder.forward(p, nil, shape) }
	oneRow := func(tokens int) device.Shape { return device.Shape{Rows: 1, Length: e.device.Length(tokens)} }
	early := []device.Shape{oneRow(1), oneRow(e.config.longest)}
	e.shapes = target.Shapes(emptyBatch, early, e.device.Shapes(e.config.longest))
	return target.Prepare(ctx, loader, nn.Passes{
		Sample: e.sample,
		First:  func(p *nn.Pass) { emptyBatch(p, oneRow(1)) },
		Shapes: e.shapes,
	})
}

func (e *Embedder) loadTokenizer(ctx context.Context, c *Checkpoint) (err error) {
	if c.tokenizer == nil {
		c.tokenizer, err = configfile.Tokenizer(ctx, c.Source, tokenizerFile, c.config.Vocabulary)
		if err != nil {
			return err
		}
	}
	e.Tokenizer = c.tokenizer
	prefix, err := e.Tokenizer.Encode(c.Prefix)
	if err != nil {
		return err
	}
	if len(prefix)+3 > c.config.longest {
		return fmt.Errorf("it reads %d tokens at a time, which leaves no room for a text", c.config.longest)
	}
	// BERT's pair, and that of the models which took XLM-RoBERTa's tokenizer.
	for _, pair := range [][2]string{{"[CLS]", "[SEP]"}, {"<s>", "</s>"}} {
		first, hasFirst := e.Tokenizer.ID(pair[0])
		last, hasLast := e.Tokenizer.ID(pair[1])
		if hasFirst && hasLast {
			e.before = append([]int32{first}, prefix...)
			e.after = []int32{last}
			return nil
		}
	}
	return fmt.Errorf("%s has neither [CLS] and [SEP] nor <s> and </s>", tokenizerFile)
}

// sample is the pass that calibrates int8. Its rows are cut to one length, so that it has no padding.
func (e *Embedder) sample(p *nn.Pass) {
	states, err := work.SampleStates()
	p.Check(err)
	var texts [][]int32
	length := e.Capacity()
	for _, state := range states {
		tokens, err := e.Tokenizer.Encode(state)
		p.Check(err)
		texts = append(texts, tokens)
		length = min(length, len(tokens))
	}
	rows := make([]pack, len(texts))
	for i, tokens := range texts {
		rows[i].add(e.row(tokens[:length]))
	}
	e.encoder.forward(p, rows, device.Shape{Rows: len(rows), Length: len(rows[0].tokens)})
}
