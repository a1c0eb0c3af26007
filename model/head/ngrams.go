package head

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
)

// noToken is the second half of an n-gram of one token.
const noToken = -1

// NGram is one of the encoder's tokens, or two in a row. Unlike words, tokens need no
// rule for the scripts that have no spaces.
type NGram [2]int32

func (g NGram) compare(other NGram) int { return slices.Compare(g[:], other[:]) }

// NGrams is a vocabulary with TF-IDF weights, as in scikit-learn's TfidfVectorizer with sublinear_tf.
type NGrams struct {
	// Known is sorted, and IDF follows it.
	Known []NGram
	IDF   []float32
	// UnknownIDF is that of an n-gram which only one text has.
	UnknownIDF float32
}

// Sparse is a vector without its zeros.
type Sparse struct {
	Indices []int32
	Values  []float32
}

// FitNGrams keeps up to limit of the texts' n-grams, those that most of them have.
func FitNGrams(texts [][]int32, limit int) *NGrams {
	frequency := map[NGram]int{}
	for _, tokens := range texts {
		for ngram := range countNGrams(tokens) {
			frequency[ngram]++
		}
	}
	known := slices.SortedFunc(maps.Keys(frequency), func(a, b NGram) int {
		return cmp.Or(cmp.Compare(frequency[b], frequency[a]), a.compare(b))
	})
	known = slices.Clone(known[:min(limit, len(known))])
	slices.SortFunc(known, NGram.compare)

	idf := func(frequency int) float32 { return float32(1 + math.Log(float64(1+len(texts))/float64(1+frequency))) }
	n := &NGrams{Known: known, IDF: make([]float32, len(known)), UnknownIDF: idf(1)}
	for i, ngram := range known {
		n.IDF[i] = idf(frequency[ngram])
	}
	return n
}

// Features returns a text's TF-IDF. Its unknown n-grams count towards the length, which is 1.
// So a few known ones among many weigh little, and a new text is scaled as a held-out one was.
func (n *NGrams) Features(tokens []int32) Sparse {
	var features Sparse
	var squares float64
	for ngram, count := range countNGrams(tokens) {
		value := 1 + math.Log(float64(count))
		if index, known := slices.BinarySearchFunc(n.Known, ngram, NGram.compare); known {
			value *= float64(n.IDF[index])
			features.Indices = append(features.Indices, int32(index))
			features.Values = append(features.Values, float32(value))
		} else {
			value *= float64(n.UnknownIDF)
		}
		squares += value * value
	}
	for i := range features.Values {
		features.Values[i] /= float32(math.Sqrt(squares))
	}
	return features
}

// countNGrams yields each n-gram once, in order, with how often it occurs.
func countNGrams(tokens []int32) iter.Seq2[NGram, int] {
	all := make([]NGram, 0, 2*len(tokens))
	for i, token := range tokens {
		all = append(all, NGram{token, noToken})
		if i > 0 {
			all = append(all, NGram{tokens[i-1], token})
		}
	}
	slices.SortFunc(all, NGram.compare)
	return func(yield func(NGram, int) bool) {
		count := 0
		for i, ngram := range all {
			count++
			if i+1 < len(all) && all[i+1] == ngram {
				continue
			}
			if !yield(ngram, count) {
				return
			}
			count = 0
		}
	}
}
