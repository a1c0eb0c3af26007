package tokenize

import (
	"math"
	"strings"
	"unicode/utf8"

	"gavel/tokenize/internal/ucd"
)

// pipeline is the built-in engine.
type pipeline struct {
	vocabulary
	rawTokens        addedSet
	normalizers      []func(string) string
	normalizedTokens addedSet
	pre              preTokenizer
	model            subwordModel
	// spellsOut, if set, picks the added tokens that are encoded as text.
	spellsOut func(*addedToken) bool
}

// subwordModel cuts words into tokens: BPE, WordPiece or Unigram.
type subwordModel interface {
	appendWord(ids []int32, word []byte) ([]int32, error)
	// fewestTokens is a quick lower bound on what appendWord would add.
	fewestTokens(word []byte) int
}

func loadBuiltIn(path string) (Tokenizer, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if f.Version != "" && f.Version != "1.0" {
		return nil, unsupported("format version %q", f.Version)
	}
	p := &pipeline{}
	p.vocabulary, err = newVocabulary(f)
	if err != nil {
		return nil, err
	}
	p.model, err = newModel(f, p.size)
	if err != nil {
		return nil, err
	}
	p.normalizers, err = newNormalizers(f.Normalizer.flatten())
	if err != nil {
		return nil, err
	}
	p.pre, err = newPreTokenizer(f.PreTokenizer.flatten())
	if err != nil {
		return nil, err
	}
	for _, token := range f.AddedTokens {
		if token.Normalized {
			p.normalizedTokens.insert(p.normalize(token.Content), &token)
		} else {
			p.rawTokens.insert(token.Content, &token)
		}
	}
	return p, nil
}

func newModel(f *file, size int) (subwordModel, error) {
	switch f.modelType() {
	case "BPE":
		return newBPE(f, size)
	case "WordPiece":
		return newWordPiece(f)
	case "Unigram":
		return newUnigram(f)
	}
	return nil, unsupported("the model type %q", f.Model.Type)
}

func newNormalizers(steps []step) ([]func(string) string, error) {
	var normalizers []func(string) string
	for _, s := range steps {
		switch {
		case s.Type == "NFC":
			normalizers = append(normalizers, ucd.NFC)
		case s.Type == "BertNormalizer":
			normalizers = append(normalizers, newBertNormalizer(s))
		case s.Type == "Precompiled":
			rules, err := newCharsMap(s.CharsMap)
			if err != nil {
				return nil, err
			}
			normalizers = append(normalizers, rules.normalize)
		case s.Type != "Replace":
			return nil, unsupported("the normalizer %q", s.Type)
		case s.Pattern.String == "" || s.Content == "":
			return nil, unsupported("the normalizer Replace with a Regex or an empty string")
		default:
			normalizers = append(normalizers, strings.NewReplacer(s.Pattern.String, s.Content).Replace)
		}
	}
	return normalizers, nil
}

func (p *pipeline) normalize(text string) string {
	for _, normalizer := range p.normalizers {
		text = normalizer(text)
	}
	return text
}

func (p *pipeline) Encode(text string) ([]int32, error) { return p.encode(text, math.MaxInt) }

func (p *pipeline) encode(text string, most int) ([]int32, error) {
	if !utf8.ValidString(text) {
		return nil, errInvalidUTF8
	}
	e := &encoder{model: p.model, most: most, ids: make([]int32, 0, max(min(len(text)/3, most), 0)+4)}
	for raw, rawToken := range p.rawTokens.split(text) {
		for plain, token := range p.normalizedTokens.split(p.normalize(raw)) {
			if plain != "" {
				if err := p.pre.words(plain, e); err != nil {
					return nil, err
				}
			}
			if err := p.appendAdded(token, e); err != nil {
				return nil, err
			}
			if len(e.ids) > most {
				return nil, &TooManyError{AtLeast: len(e.ids)}
			}
		}
		if err := p.appendAdded(rawToken, e); err != nil {
			return nil, err
		}
	}
	return e.ids, nil
}

// appendAdded does nothing for nil.
func (p *pipeline) appendAdded(token *addedToken, e *encoder) error {
	if token == nil {
		return nil
	}
	if p.spellsOut != nil && p.spellsOut(token) {
		return p.pre.words(token.Content, e)
	}
	e.ids = append(e.ids, token.ID)
	return nil
}

// encoder holds the result and the scratch space of one call to Encode.
type encoder struct {
	model    subwordModel
	most     int
	ids      []int32
	spelling []byte
}

// word appends the ids of one word, or gives up if that must take the text past its limit.
func (e *encoder) word(word []byte) (err error) {
	least := len(e.ids) + e.model.fewestTokens(word)
	if least > e.most {
		return &TooManyError{AtLeast: least}
	}
	e.ids, err = e.model.appendWord(e.ids, word)
	return err
}
