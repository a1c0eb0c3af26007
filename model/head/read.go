package head

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"gavel/model"
	"gavel/model/internal/configfile"
	"gavel/model/tree"
	"gavel/weights"
)

// The files of a folder.
const (
	configFile    = "gavel_head.json"
	weightsFile   = "weights.safetensors"
	cardFile      = "README.md"
	encoderFolder = "encoder"
)

const formatVersion = 1

// config is configFile.
type config struct {
	Version int     `json:"version"`
	Encoder Encoder `json:"encoder"`
	// WeightsSHA256 tells when the two files are from different trainings.
	WeightsSHA256 string           `json:"weights_sha256"`
	UnknownIDF    float32          `json:"unknown_idf"`
	Questions     []storedQuestion `json:"questions"`
}

// Encoder names the encoder that a head was fitted on.
type Encoder struct {
	// ID is a Hub repository and Revision its commit. With no ID, the encoder is in the
	// head's folder, and Revision is a SHA-256 of its files.
	ID       string `json:"id"`
	Revision string `json:"revision"`
	Prefix   string `json:"prefix"`
}

type storedQuestion struct {
	ID string `json:"id"`
	// Question is as in a request.
	Question model.Value `json:"question"`
	Calibration
}

func readConfig(ctx context.Context, source weights.Source) (c config, err error) {
	// The version comes first, since a later one may have given any other field a new shape.
	var header struct{ Version int }
	if err := configfile.Read(ctx, source, configFile, &header); err != nil {
		return c, err
	}
	if header.Version != formatVersion {
		return c, fmt.Errorf("%s has version %d, and this gavel reads version %d; upgrade gavel, or train again",
			configFile, header.Version, formatVersion)
	}
	if err := configfile.Read(ctx, source, configFile, &c); err != nil {
		return c, err
	}
	if len(c.Questions) == 0 || c.Encoder.Revision == "" || !(c.UnknownIDF > 0) {
		return c, fmt.Errorf("%s lacks its questions, encoder or unknown_idf; train again", configFile)
	}
	return c, nil
}

func (s storedQuestion) parse() (*Question, error) {
	request, err := model.ReadRequest(tree.Of("state", "", "questions", tree.Of(s.ID, s.Question)))
	switch {
	case err != nil:
		return nil, err
	case len(request.Questions[0].Options) < 2:
		return nil, errors.New("it needs two options or more")
	case !(s.Temperature > 0):
		return nil, errors.New("its temperature must be above 0")
	case s.Noise < 0 || s.Noise >= 1:
		return nil, errors.New("its noise must be at least 0, and below 1")
	case s.Threshold < 0 || s.Threshold > 1:
		return nil, errors.New("its threshold must be from 0 to 1")
	case s.MinSimilarity < -1 || s.MinSimilarity >= 1:
		return nil, errors.New("its min_similarity must be at least -1, and below 1")
	}
	return &Question{Question: request.Questions[0], Calibration: s.Calibration}, nil
}

// readHead copies the weights into memory, so that a new training may replace the folder.
func (c *checkpoint) readHead(ctx context.Context) (*Head, error) {
	path, err := c.source.Fetch(ctx, weightsFile)
	if err != nil {
		return nil, err
	}
	tensors, err := weights.OpenSafetensors(path)
	if err != nil {
		return nil, err
	}
	defer tensors.Close()
	digest, err := digestFiles(path)
	if err != nil {
		return nil, err
	}
	if digest != c.config.WeightsSHA256 {
		return nil, fmt.Errorf("%s is not the one that %s was written with; copy the whole folder again",
			weightsFile, configFile)
	}

	r, width := &reader{tensors: tensors}, c.encoder.Width()
	h := &Head{Encoder: c.config.Encoder, Examples: r.floats("examples", anyLength, width)}
	h.NGrams = &NGrams{UnknownIDF: c.config.UnknownIDF, IDF: r.floats("idf", anyLength)}
	for pair := range slices.Chunk(r.ints("ngrams", len(h.NGrams.IDF), 2), 2) {
		h.NGrams.Known = append(h.NGrams.Known, NGram(pair))
	}
	isStray := func(example int32) bool { return example < 0 || int(example) >= len(h.Examples)/width }
	for i, stored := range c.config.Questions {
		q, err := stored.parse()
		if err != nil {
			return nil, fmt.Errorf("%s: question %.80q: %w", configFile, stored.ID, err)
		}
		q.Dense = r.floats(tensorName(i, "dense"), len(q.Options), width)
		q.Sparse = r.floats(tensorName(i, "sparse"), len(h.NGrams.IDF), len(q.Options))
		q.Bias = r.floats(tensorName(i, "bias"), len(q.Options))
		q.Examples = r.ints(tensorName(i, "examples"), anyLength)
		if r.err == nil && slices.ContainsFunc(q.Examples, isStray) {
			r.err = fmt.Errorf("%s points outside the examples", tensorName(i, "examples"))
		}
		h.Questions = append(h.Questions, q)
	}
	if r.err != nil {
		return nil, fmt.Errorf("%s does not fit %s and its encoder: %w; train again", weightsFile, configFile, r.err)
	}
	return h, nil
}

func tensorName(question int, part string) string {
	return fmt.Sprintf("questions.%d.%s", question, part)
}

const anyLength = -1

// reader keeps its first error, and returns nil for a tensor that is wrong.
type reader struct {
	tensors *weights.Set
	err     error
}

func (r *reader) tensor(name, dtype string, shape []int) (weights.Tensor, bool) {
	tensor, _ := r.tensors.Tensor(name)
	fits := func(got, want int) bool { return got == want || want == anyLength }
	if r.err == nil && (tensor.DType != dtype || !slices.EqualFunc(tensor.Shape, shape, fits)) {
		r.err = fmt.Errorf("the tensor %s is missing, or is not %s of the shape %v", name, dtype, shape)
	}
	return tensor, r.err == nil
}

func (r *reader) floats(name string, shape ...int) []float32 {
	tensor, ok := r.tensor(name, "F32", shape)
	if !ok {
		return nil
	}
	return tensor.Float32s()
}

func (r *reader) ints(name string, shape ...int) []int32 {
	tensor, ok := r.tensor(name, "I32", shape)
	if !ok {
		return nil
	}
	values := make([]int32, tensor.Len())
	_, r.err = binary.Decode(tensor.Data, binary.LittleEndian, values)
	return values
}

// digestFiles returns the SHA-256 of some files, end to end.
func digestFiles(paths ...string) (string, error) {
	digest := sha256.New()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(digest, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}
