package tokenize

import "strings"

// vocabulary answers ID, Size and LineBreaks for both engines.
type vocabulary struct {
	model map[string]int32
	added map[string]int32
	size  int
}

// maxTokens bounds ids, and with them the tables that an id indexes.
const maxTokens = 1 << 24

func newVocabulary(f *file) (vocabulary, error) {
	v := vocabulary{model: f.Model.Vocab.ids, added: map[string]int32{}}
	for token, id := range v.model {
		if id < 0 || id >= maxTokens {
			return v, damaged("token %q has id %d, outside 0 to %d", token, id, maxTokens-1)
		}
		v.size = max(v.size, int(id)+1)
	}
	// The library numbers added tokens itself, whatever the file says. Where
	// the two differ, nobody can tell which ids the model was trained with.
	next := int32(len(v.model))
	for _, token := range f.AddedTokens {
		if _, repeated := v.added[token.Content]; repeated || token.Content == "" {
			return v, damaged("added token %q is empty or listed twice", token.Content)
		}
		id, known := v.model[token.Content]
		if !known {
			id = next
		}
		if id != token.ID {
			return v, damaged("added token %q has id %d, but the vocabulary makes it %d", token.Content, token.ID, id)
		}
		v.added[token.Content] = id
		next = max(next, id+1)
		v.size = max(v.size, int(id)+1)
	}
	return v, nil
}

func (v *vocabulary) ID(token string) (int32, bool) {
	if id, ok := v.added[token]; ok {
		return id, true
	}
	id, ok := v.model[token]
	return id, ok
}

func (v *vocabulary) Size() int { return v.size }

func (v *vocabulary) LineBreaks() map[int32]int {
	counts, spelling := map[int32]int{}, string(byteRunes['\n'])
	for token, id := range v.model {
		if strings.Contains(token, spelling) {
			counts[id] = strings.Count(token, spelling)
		}
	}
	return counts
}
