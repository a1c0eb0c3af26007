package builder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/blas/blas32"

	"gavel/internal/progress"
	"gavel/model"
	"gavel/model/bert"
	"gavel/model/device"
	"gavel/model/tree"
	"gavel/target"
	"gavel/target/endpoint"
	"gavel/weights"
)

// DefaultEmbeddings is a download of 91 MB.
const DefaultEmbeddings = "sentence-transformers/all-MiniLM-L6-v2"

const (
	localBatch, remoteBatch = 512, 64
	// mostValues keeps a reply under the entries that an endpoint reads.
	mostValues = 45_000
)

// embed returns a vector of length 1 for each text, and notes in the summary what made them.
func (b *build) embed(ctx context.Context, texts []string) (all [][]float32, err error) {
	if !b.Embeddings.IsLocal() {
		return b.embedRemotely(ctx, texts)
	}
	if b.Embeddings.Model+b.Embeddings.Extra+b.Embeddings.KeyVariable != "" || len(b.Embeddings.Flags) > 0 {
		return nil, errors.New("an embedding model runs on the CPU in fp32, and takes no options; drop them")
	}
	source, err := findModel(b.Embeddings.Source, b.Log)
	if err != nil {
		return nil, err
	}
	cpu, err := device.Open(device.CPU, device.Options{})
	if err != nil {
		return nil, err
	}
	defer cpu.Close()
	embedder, err := bert.Load(ctx, source, cpu)
	if err != nil {
		return nil, err
	}
	defer embedder.Close()
	b.summary.Embeddings = strings.TrimSpace(source.String() + " " + source.Revision())
	bar := progress.Steps(b.Log, "embedding", len(texts))
	defer bar.Done()
	for batch := range slices.Chunk(texts, localBatch) {
		vectors, cut, err := embedder.Embed(ctx, batch)
		if err != nil {
			return nil, err
		}
		all = append(all, vectors...)
		b.summary.Cut += cut
		bar.Add(len(batch))
	}
	return all, nil
}

func findModel(name string, log io.Writer) (weights.Source, error) {
	if _, err := os.Stat(name); err == nil || filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
		return weights.Folder(name), nil
	}
	id, revision, _ := strings.Cut(name, "@")
	return weights.Hub(id, revision, weights.HubOptions{Progress: log})
}

func (b *build) embedRemotely(ctx context.Context, texts []string) (all [][]float32, err error) {
	if b.Embeddings.Model == "" {
		return nil, errors.New("an embeddings URL needs a model; add ,model=NAME")
	}
	client, err := b.open(ctx, b.Embeddings)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	client.URL, err = url.Parse(b.Embeddings.Source)
	if err != nil || !strings.HasSuffix(client.URL.Path, "/embeddings") {
		return nil, errors.New("an embeddings URL ends in /embeddings, as in https://HOST/v1/embeddings")
	}
	b.summary.Embeddings = b.Embeddings.Model + " at " + endpoint.Public(client.URL)
	bar := progress.Steps(b.Log, "embedding", len(texts))
	defer bar.Done()
	// The first text goes alone, to learn the width.
	for size := 1; len(texts) > 0; size = min(len(texts), remoteBatch, max(1, mostValues/len(all[0]))) {
		vectors, err := askVectors(ctx, client, texts[:size])
		all = append(all, vectors...)
		texts = texts[size:]
		if err == nil && slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) != len(all[0]) }) {
			err = errors.New("its vectors differ in width")
		}
		if err != nil {
			return nil, fmt.Errorf("embeddings from %s: %w", b.summary.Embeddings, err)
		}
		bar.Add(size)
	}
	return all, nil
}

func askVectors(ctx context.Context, client *target.Client, texts []string) ([][]float32, error) {
	x := client.Send(ctx, client.Complete(tree.Of("input", texts)), nil)
	if x.Outcome != endpoint.Valid {
		return nil, errors.Join(ctx.Err(), errors.New(x.Message))
	}
	data := tree.At(x.Body, "data").Items
	vectors := make([][]float32, len(texts))
	if len(data) != len(texts) {
		return nil, fmt.Errorf("it gave %d vectors for %d texts", len(data), len(texts))
	}
	for place, entry := range data {
		var err error
		if index := tree.At(entry, "index"); index.Kind != model.Null {
			place, err = strconv.Atoi(index.Text)
		}
		if err != nil || place < 0 || place >= len(texts) || vectors[place] != nil {
			return nil, errors.New("its indexes do not match the texts")
		}
		vectors[place] = unitVector(tree.At(entry, "embedding").Items)
		if vectors[place] == nil {
			return nil, errors.New("an embedding is not a list of numbers, or is all zeros")
		}
	}
	return vectors, nil
}

// unitVector scales numbers to length 1, or returns nil.
func unitVector(numbers []model.Value) []float32 {
	v := blas32.Vector{N: len(numbers), Inc: 1}
	for _, number := range numbers {
		value, err := strconv.ParseFloat(number.Text, 32)
		if err != nil || number.Kind != model.Number {
			return nil
		}
		v.Data = append(v.Data, float32(value))
	}
	scale := 1 / blas32.Nrm2(v)
	if scale == 0 || math.IsInf(float64(scale), 0) {
		return nil
	}
	blas32.Scal(scale, v)
	return v.Data
}
