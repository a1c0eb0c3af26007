package train

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gavel/internal/language"
	"gavel/internal/plain"
	"gavel/internal/progress"
	"gavel/model/bert"
	"gavel/model/device"
	"gavel/model/head"
	"gavel/model/nn"
	"gavel/weights"
)

// The default encoders.
const (
	EnglishEncoder      = "sentence-transformers/all-MiniLM-L6-v2"
	MultilingualEncoder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

// textsAtOnce is how many are embedded between two steps of the progress bar.
const textsAtOnce = 256

// encoder is open on the CPU.
type encoder struct {
	*bert.Embedder
	id         head.Encoder
	checkpoint *bert.Checkpoint
	device     *device.Device
}

func openEncoder(ctx context.Context, c Config, rows []*row) (*encoder, error) {
	doubt := doubtEnglish(rows)
	spec := cmp.Or(c.Encoder, EnglishEncoder)
	if c.Encoder == "" && doubt != "" {
		spec = MultilingualEncoder
		c.logf("%s, so the encoder is %s; --encoder chooses another", doubt, spec)
	}
	source, id, err := findEncoder(spec, c.Log)
	if err != nil {
		return nil, err
	}
	checkpoint, err := bert.Inspect(ctx, source)
	if err != nil {
		return nil, err
	}
	if doubt != "" && checkpoint.EnglishOnly() {
		c.logf("warning: %s, and %s knows only English; without --encoder, a multilingual one is used", doubt, spec)
	}

	cpu, err := device.Open(device.CPU, device.Options{Threads: c.Threads})
	if err != nil {
		return nil, err
	}
	// int16 is faster than fp32, and moves a head's logits by under 0.001.
	precision := device.Int16
	if cpu.Check(precision) != nil {
		precision = device.FP32
	}
	embedder, err := checkpoint.Load(ctx, nn.Target{Device: cpu, Precision: precision})
	if err != nil {
		cpu.Close()
		return nil, err
	}
	name := head.Encoder{ID: id, Revision: source.Revision(), Prefix: checkpoint.Prefix}
	return &encoder{Embedder: embedder, id: name, checkpoint: checkpoint, device: cpu}, nil
}

func (e *encoder) close() {
	_ = e.Close() // It was only read.
	e.device.Close()
}

// findEncoder takes a folder, or a Hub id with an optional @revision. The id is empty for a folder.
func findEncoder(spec string, log io.Writer) (source weights.Source, id string, err error) {
	if _, err := os.Stat(spec); err == nil || filepath.IsAbs(spec) || strings.HasPrefix(spec, ".") {
		dir, err := filepath.Abs(spec)
		return weights.Folder(dir), "", err
	}
	id, revision, _ := strings.Cut(spec, "@")
	switch {
	case strings.Contains(id, "/"):
	case strings.Contains(id, "e5-"):
		id = "intfloat/" + id
	default:
		id = "sentence-transformers/" + id
	}
	source, err = weights.Hub(id, revision, weights.HubOptions{Progress: log})
	return source, id, err
}

// doubtEnglish says why the rows may not be English, or returns nothing. The detector has no
// verdict on short texts, nor on many languages, so English must also show itself.
func doubtEnglish(rows []*row) string {
	const mostForeign, leastEnglish = 0.02, 0.25
	var english, foreign float64
	for _, r := range rows {
		switch language.Detect([]string{r.content}) {
		case language.English:
			english++
		case language.OtherLanguage, language.OtherScript:
			foreign++
		case language.Undecided:
		}
	}
	total := float64(len(rows))
	switch {
	case foreign > mostForeign*total:
		return fmt.Sprintf("%s of the %s rows are not in English", plain.Count(int(foreign)), plain.Count(len(rows)))
	case english < leastEnglish*total:
		return fmt.Sprintf("only %s of the %s rows are clearly in English",
			plain.Count(int(english)), plain.Count(len(rows)))
	}
	return ""
}

// embed gives each text its vector. It goes by length, for the back ends that pad a batch.
func (e *encoder) embed(ctx context.Context, texts []*text, log io.Writer) error {
	bar := progress.Steps(log, "embedding", len(texts))
	defer bar.Done()
	texts = slices.Clone(texts)
	slices.SortStableFunc(texts, func(a, b *text) int { return cmp.Compare(len(b.tokens), len(a.tokens)) })
	for chunk := range slices.Chunk(texts, textsAtOnce) {
		var rows [][]int32
		pieces := make([]int, len(chunk))
		for i, t := range chunk {
			own := e.Rows(t.tokens)
			rows = append(rows, own...)
			pieces[i] = len(own)
		}
		vectors, err := e.Run(ctx, rows)
		if err != nil {
			return err
		}
		for i, t := range chunk {
			t.vector = bert.UnitMean(vectors[:pieces[i]])
			vectors = vectors[pieces[i]:]
		}
		bar.Add(len(chunk))
	}
	return e.CheckWeights()
}
