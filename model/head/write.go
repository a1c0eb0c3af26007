package head

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gavel/internal/osfile"
	"gavel/model"
	"gavel/model/tree"
	"gavel/weights"
)

// draftPattern names the folder, inside the head's, in which the new files wait until all are written.
const draftPattern = ".draft-*"

// CheckFolder refuses a folder that cannot be written, or that holds something other than a head.
func CheckFolder(dir string) error {
	_, err := os.Stat(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	entries, err := os.ReadDir(dir)
	if err != nil && !isNew {
		return fmt.Errorf("cannot use %s as a folder: %w", dir, errors.Unwrap(err))
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] == '.' })
	isHead := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == configFile })
	if len(entries) > 0 && !isHead {
		return fmt.Errorf("%s has other files, and no trained head; name a new or empty folder", dir)
	}
	draft, err := makeDraft(dir)
	if err != nil {
		return err
	}
	if isNew {
		defer os.Remove(dir)
	}
	return os.Remove(draft)
}

func makeDraft(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("cannot make the folder %s: %w", dir, errors.Unwrap(err))
	}
	draft, err := os.MkdirTemp(dir, draftPattern)
	if err != nil {
		return "", fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err))
	}
	return draft, nil
}

// Save writes the head and its card to a folder. An encoder with no Hub id is copied there from
// encoderFiles. Nothing is replaced until all is written, and then by renaming, so a server that
// has the old head open is not disturbed.
func (h *Head) Save(ctx context.Context, dir string, encoderFiles []weights.File, card string) error {
	if err := CheckFolder(dir); err != nil {
		return err
	}
	draft, err := makeDraft(dir)
	if err != nil {
		return err
	}
	defer osfile.RemoveAll(draft) //nolint:errcheck // The head is whole without it.

	c := config{Version: formatVersion, Encoder: h.Encoder, UnknownIDF: h.NGrams.UnknownIDF}
	names := []string{weightsFile, cardFile, configFile}
	if c.Encoder.ID == "" {
		c.Encoder.Revision, err = copyEncoder(ctx, filepath.Join(draft, encoderFolder), encoderFiles)
		if err != nil {
			return err
		}
		names = slices.Insert(names, 0, encoderFolder)
	}
	if err := h.write(draft, c, card); err != nil {
		return err
	}
	// An earlier head's copy goes with the draft.
	err = osfile.Rename(filepath.Join(dir, encoderFolder), filepath.Join(draft, "old"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range names {
		if err := osfile.Rename(filepath.Join(draft, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (h *Head) write(dir string, c config, card string) (err error) {
	path := filepath.Join(dir, weightsFile)
	if err := weights.WriteSafetensors(path, h.tensors(), nil); err != nil {
		return err
	}
	c.WeightsSHA256, err = digestFiles(path)
	if err != nil {
		return err
	}
	for _, q := range h.Questions {
		wording := tree.At(model.QuestionsValue([]model.Question{q.Question}), q.ID)
		c.Questions = append(c.Questions, storedQuestion{q.ID, wording, q.Calibration})
	}
	text, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, configFile), append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, cardFile), []byte(card), 0o644)
}

func (h *Head) tensors() []weights.Tensor {
	ngrams := len(h.NGrams.Known)
	width := len(h.Questions[0].Dense) / len(h.Questions[0].Options)
	var pairs []int32
	for _, ngram := range h.NGrams.Known {
		pairs = append(pairs, ngram[:]...)
	}
	tensors := []weights.Tensor{
		newTensor("ngrams", "I32", pairs, ngrams, 2),
		newTensor("idf", "F32", h.NGrams.IDF, ngrams),
		newTensor("examples", "F32", h.Examples, len(h.Examples)/width, width),
	}
	for i, q := range h.Questions {
		tensors = append(tensors,
			newTensor(tensorName(i, "dense"), "F32", q.Dense, len(q.Options), width),
			newTensor(tensorName(i, "sparse"), "F32", q.Sparse, ngrams, len(q.Options)),
			newTensor(tensorName(i, "bias"), "F32", q.Bias, len(q.Options)),
			newTensor(tensorName(i, "examples"), "I32", q.Examples, len(q.Examples)))
	}
	return tensors
}

func newTensor[T float32 | int32](name, dtype string, values []T, shape ...int) weights.Tensor {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // Both types have a fixed size.
	return weights.Tensor{Name: name, DType: dtype, Shape: shape, Data: data}
}

// copyEncoder returns the digest of the files.
func copyEncoder(ctx context.Context, dir string, files []weights.File) (string, error) {
	var copies []string
	for _, file := range files {
		from, err := file.Source.Fetch(ctx, file.Name)
		if err != nil {
			return "", err
		}
		to := filepath.Join(dir, file.Name)
		if err := copyFile(to, from); err != nil {
			return "", err
		}
		copies = append(copies, to)
	}
	return digestFiles(copies...)
}

func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	duplicate, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(duplicate, source)
	return errors.Join(err, duplicate.Close())
}
