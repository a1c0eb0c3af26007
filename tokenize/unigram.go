package tokenize

import (
	"slices"
	"unicode/utf8"
)

// unknownPenalty is how far below the rarest token SentencePiece scores an unknown character.
const unknownPenalty = 10

// unigram is SentencePiece's language model (arXiv:1804.10959). A word is cut into the
// tokens whose log-probabilities have the largest sum.
type unigram struct {
	vocab        map[string]int32
	scores       []float64 // by id
	longest      int       // in bytes
	unknown      int32
	unknownScore float64
}

func newUnigram(f *file) (*unigram, error) {
	m := &f.Model
	switch {
	case m.ByteFallback:
		return nil, unsupported("Unigram with byte_fallback")
	case m.UnknownID == nil:
		return nil, unsupported("Unigram with no unk_id")
	case *m.UnknownID < 0 || int(*m.UnknownID) >= len(m.Vocab.scores):
		return nil, damaged("unk_id %d is not among the scored tokens of model.vocab", *m.UnknownID)
	}
	u := &unigram{vocab: m.Vocab.ids, scores: m.Vocab.scores, unknown: *m.UnknownID}
	u.unknownScore = slices.Min(u.scores) - unknownPenalty
	for token := range u.vocab {
		u.longest = max(u.longest, len(token))
	}
	return u, nil
}

// fewestTokens leaves out the unknown characters, since a run of any length is one token.
func (u *unigram) fewestTokens(word []byte) int {
	if len(word) < longWord {
		return 1
	}
	known := 0
	for len(word) > 0 {
		_, size := utf8.DecodeRune(word)
		if _, found := u.vocab[string(word[:size])]; found {
			known += size
		}
		word = word[size:]
	}
	return max(1, known/u.longest)
}

// path is the best way to cut a word up to some byte: its score, and its last token.
type path struct {
	score      float64
	id, length int32
}

// appendWord is the Viterbi algorithm. Of equal paths, the one with the longer last token wins.
func (u *unigram) appendWord(ids []int32, word []byte) ([]int32, error) {
	best := make([]path, len(word)+1)
	offer := func(start, end int, id int32, score float64) {
		score += best[start].score
		if best[end].length == 0 || score > best[end].score {
			best[end] = path{score, id, int32(end - start)}
		}
	}
	for start := 0; start < len(word); {
		_, size := utf8.DecodeRune(word[start:])
		if _, known := u.vocab[string(word[start:start+size])]; !known {
			offer(start, start+size, u.unknown, u.unknownScore)
		}
		for end := start + size; end <= min(len(word), start+u.longest); end++ {
			if id, known := u.vocab[string(word[start:end])]; known {
				offer(start, end, id, u.scores[id])
			}
		}
		start += size
	}

	first, previous := len(ids), int32(none)
	for end := len(word); end > 0; end -= int(best[end].length) {
		id := best[end].id
		if id != u.unknown || previous != u.unknown {
			ids = append(ids, id)
		}
		previous = id
	}
	slices.Reverse(ids[first:])
	return ids, nil
}
