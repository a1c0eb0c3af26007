package tokenize

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io/fs"
	"os"
	"strings"
)

const byteOrderMark = "\uFEFF"

// file is the part of a tokenizer.json that decides ids. The post_processor,
// decoder, truncation and padding blocks play no part in Encode.
type file struct {
	Version      string       `json:"version"`
	AddedTokens  []addedToken `json:"added_tokens"`
	Normalizer   *step        `json:"normalizer"`
	PreTokenizer *step        `json:"pre_tokenizer"`
	Model        struct {
		Type         string    `json:"type"`
		Dropout      float64   `json:"dropout"`
		Unknown      *string   `json:"unk_token"`
		UnknownID    *int32    `json:"unk_id"`
		LongestWord  int       `json:"max_input_chars_per_word"`
		Prefix       string    `json:"continuing_subword_prefix"`
		Suffix       string    `json:"end_of_word_suffix"`
		FuseUnknown  bool      `json:"fuse_unk"`
		ByteFallback bool      `json:"byte_fallback"`
		IgnoreMerges bool      `json:"ignore_merges"`
		Vocab        tokenList `json:"vocab"`
		Merges       mergeList `json:"merges"`
	} `json:"model"`
}

// step is a normalizer or a pre-tokenizer; Type says which fields apply.
type step struct {
	Type          string `json:"type"`
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`
	Pattern       struct {
		String string
		Regex  string
	} `json:"pattern"`
	Content        string `json:"content"`
	Behavior       string `json:"behavior"`
	Invert         bool   `json:"invert"`
	AddPrefixSpace *bool  `json:"add_prefix_space"`
	UseRegex       *bool  `json:"use_regex"`
	Replacement    string `json:"replacement"`
	PrependScheme  string `json:"prepend_scheme"`
	Split          *bool  `json:"split"`
	CharsMap       []byte `json:"precompiled_charsmap"`
	Clean          bool   `json:"clean_text"`
	Chinese        bool   `json:"handle_chinese_chars"`
	StripAccents   *bool  `json:"strip_accents"`
	Lowercase      bool   `json:"lowercase"`
}

// flatten lists the steps of s in order, with every Sequence opened.
func (s *step) flatten() []step {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []step{*s}
	}
	var steps []step
	for _, inner := range append(s.Normalizers, s.PreTokenizers...) {
		steps = append(steps, inner.flatten()...)
	}
	return steps
}

// readFile decodes the file as a stream, so that it is never in memory whole.
func readFile(path string) (*file, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // Load names the path
	}
	defer source.Close()
	reader := bufio.NewReaderSize(source, 1<<16)
	if start, _ := reader.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = reader.Discard(len(start))
	}

	var f file
	// Checking for repeated names would hold the vocabulary a second time.
	err = json.UnmarshalRead(reader, &f, jsontext.AllowDuplicateNames(true))
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	}
	if err != nil {
		return nil, damaged("not a whole tokenizer.json: %w", err)
	}
	if len(f.Model.Vocab.ids) == 0 {
		return nil, damaged("model.vocab is missing or empty")
	}
	return &f, nil
}

// modelType infers the type that the oldest files leave out.
func (f *file) modelType() string {
	switch m := &f.Model; {
	case m.Type != "":
		return m.Type
	case m.Merges.len() > 0:
		return "BPE"
	case m.Vocab.scores != nil:
		return "Unigram"
	case m.LongestWord > 0:
		return "WordPiece"
	}
	return ""
}

// tokenList is model.vocab: an object of ids, or Unigram's list of [token, score].
type tokenList struct {
	ids    map[string]int32
	scores []float64
}

func (v *tokenList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, &v.ids)
	}
	var scored [][2]any
	if err := json.UnmarshalDecode(dec, &scored); err != nil {
		return err
	}
	v.ids = make(map[string]int32, len(scored))
	v.scores = make([]float64, len(scored))
	for id, entry := range scored {
		token, isText := entry[0].(string)
		score, isNumber := entry[1].(float64)
		if !isText || !isNumber {
			return errors.New("an entry is not a token and its score")
		}
		v.ids[token] = int32(id)
		v.scores[id] = score
	}
	return nil
}

// mergeList is model.merges with all tokens end to end in one buffer, where a
// merge's two halves also spell its result.
type mergeList struct {
	text []byte
	ends []uint32 // of each half
}

func (m *mergeList) len() int { return len(m.ends) / 2 }

func (m *mergeList) at(rank int) (left, right, joined []byte) {
	var start uint32
	if rank > 0 {
		start = m.ends[2*rank-1]
	}
	middle, end := m.ends[2*rank], m.ends[2*rank+1]
	return m.text[start:middle], m.text[middle:end], m.text[start:end]
}

func (m *mergeList) add(half string) {
	m.text = append(m.text, half...)
	m.ends = append(m.ends, uint32(len(m.text)))
}

var errMergeForm = errors.New(`merges must be a list of "a b" or of ["a", "b"]`)

func (m *mergeList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*m = mergeList{}
	if _, err := readKind(dec, '['); err != nil {
		return err
	}
	for dec.PeekKind() != ']' {
		read := m.readLine
		if dec.PeekKind() == '[' {
			read = m.readPair
		}
		if err := read(dec); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (m *mergeList) readPair(dec *jsontext.Decoder) error {
	for _, kind := range [...]jsontext.Kind{'[', '"', '"', ']'} {
		token, err := readKind(dec, kind)
		if err != nil {
			return err
		}
		if kind == '"' {
			m.add(token.String())
		}
	}
	return nil
}

func (m *mergeList) readLine(dec *jsontext.Decoder) error {
	token, err := readKind(dec, '"')
	if err != nil {
		return err
	}
	line := token.String()
	if strings.HasPrefix(line, "#version") { // the header of a merges.txt
		return nil
	}
	left, right, found := strings.Cut(line, " ")
	if !found || strings.Contains(right, " ") {
		return errMergeForm
	}
	m.add(left)
	m.add(right)
	return nil
}

func readKind(dec *jsontext.Decoder, kind jsontext.Kind) (jsontext.Token, error) {
	token, err := dec.ReadToken()
	if err == nil && token.Kind() != kind {
		err = errMergeForm
	}
	return token, err
}
