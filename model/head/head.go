// Package head is the family of the models that `gavel train` writes: a logistic regression
// for each question, on a frozen sentence encoder.
//
//	vector = the mean of BERT(piece) over the pieces of the text, scaled to length 1
//	logits = Dense·vector + Sparse·TF-IDF(tokens and pairs of tokens) + Bias
//	p      = (1 − Noise) · softmax(logits / Temperature) + Noise / options
//	answer = p if the vector is near some training example's, and else flat
//
// The encoder runs on the device, once for all of a request's questions, and the rest on the host.
package head

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"gavel/internal/matvec"
	"gavel/model"
)

const (
	// FlatLead is the most by which a flat answer favours an option. It is not 0, so that a
	// caller who sets no threshold still gets the likeliest option, and not the first.
	FlatLead = 0.001
	// fade is the part of the range above MinSimilarity over which an answer goes from flat
	// to full. With a step there, rounding could move a probability all the way.
	fade = 0.05
)

// Head is all that a trained folder holds.
type Head struct {
	Encoder Encoder
	NGrams  *NGrams
	// Examples is [examples, width]: the vectors of a sample of the training texts.
	Examples  []float32
	Questions []*Question
}

// Question is one question's regression. Its classes are in the order of its options.
type Question struct {
	model.Question
	// Dense is [options, width] and Sparse is [n-grams, options].
	Dense, Sparse, Bias []float32
	// Examples index those of the head that were labelled for this question.
	Examples []int32
	Calibration
}

// Calibration is what was fitted on held-out rows.
type Calibration struct {
	Temperature float64 `json:"temperature"`
	// Noise is the share of the labels that look random. It caps how sure any answer can be.
	Noise float64 `json:"noise"`
	// Threshold is as in [model.FittedQuestion].
	Threshold float64 `json:"threshold"`
	// MinSimilarity is the cosine with the nearest example up to which the answer is flat.
	MinSimilarity float64 `json:"min_similarity"`
}

// Logits returns one for each option, before the temperature.
func (q *Question) Logits(vector []float32, ngrams Sparse) []float32 {
	products, options := blas32.Implementation(), len(q.Bias)
	logits := make([]float32, options)
	matvec.Multiply(logits, q.Dense, vector)
	products.Saxpy(options, 1, q.Bias, 1, logits, 1)
	for i, ngram := range ngrams.Indices {
		products.Saxpy(options, ngrams.Values[i], q.Sparse[int(ngram)*options:], 1, logits, 1)
	}
	return logits
}

// Similarities returns the cosine of a vector with each example.
func (h *Head) Similarities(vector []float32) []float32 {
	cosines := make([]float32, len(h.Examples)/len(vector))
	matvec.Multiply(cosines, h.Examples, vector)
	return cosines
}

// Nearest returns the largest of the similarities that belong to q's examples.
func (q *Question) Nearest(similarities []float32) float64 {
	nearest := float32(-1)
	for _, example := range q.Examples {
		nearest = max(nearest, similarities[example])
	}
	return float64(nearest)
}

// Flatten evens the probabilities out, in place: by the noise, and wholly if the nearest example is
// far away. A regression knows nothing of such a text, and yet would often be sure.
func (c Calibration) Flatten(probabilities []float64, nearest float64) {
	trust := (nearest - c.MinSimilarity) / (fade * (1 - c.MinSimilarity))
	trust = min(max(trust, FlatLead), 1-c.Noise)
	for i, p := range probabilities {
		probabilities[i] = trust*p + (1-trust)/float64(len(probabilities))
	}
}

// sensitivity is how far the tempered logits move, as a root mean square, for an error of 1
// in every component of the vector.
func (q *Question) sensitivity() float64 {
	// Drift on real texts has been a fifth above the bare estimate, as the fade magnifies a few errors.
	const margin = 1.5
	norm := float64(blas32.Implementation().Snrm2(len(q.Dense), q.Dense, 1))
	return margin * norm / math.Sqrt(float64(len(q.Bias)-1)) / q.Temperature
}
