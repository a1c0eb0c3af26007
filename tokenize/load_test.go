package tokenize

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"testing"
)

func TestIDAndSize(t *testing.T) {
	tokenizer := builtIn(t, fixturePath("kev"))
	for token, want := range map[string]int32{"!": 0, "<|endoftext|>": 1200, "</think>": 1204} {
		if id, ok := tokenizer.ID(token); !ok || id != want {
			t.Errorf("ID(%q) = %d, %v; want %d", token, id, ok, want)
		}
	}
	if id, ok := tokenizer.ID("[CLS]"); ok {
		t.Errorf("a missing token has id %d", id)
	}
	if size := tokenizer.Size(); size != 1205 {
		t.Errorf("Size() = %d, want 1205", size)
	}
}

const truncation = `"truncation":{"direction":"Right","max_length":2,"strategy":"LongestFirst","stride":0}`

func TestFormOfTheFileLeavesIDsAlone(t *testing.T) {
	data := contents(t, fixturePath("english"))
	var parsed any
	check(t, json.Unmarshal(data, &parsed))
	sorted, err := json.MarshalIndent(parsed, "", "\t") // merges now come before vocab
	check(t, err)
	for name, path := range map[string]string{
		"BOM and CRLF":   save(t, append([]byte(byteOrderMark), bytes.ReplaceAll(sorted, []byte("\n"), []byte("\r\n"))...)),
		"truncation":     edited(t, "english", `"truncation":null`, truncation),
		"post_processor": edited(t, "english", `"post_processor":null`, `"post_processor":{"type":"BertProcessing","sep":["[SEP]",1],"cls":["[CLS]",2]}`),
		"no model type":  edited(t, "english", `"type":"BPE",`, ""),
		"merges header":  edited(t, "english", `"merges":[`, `"merges":["#version: 0.2",`),
	} {
		t.Run(name, func(t *testing.T) { checkRecorded(t, builtIn(t, path), recorded(t, "english")) })
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func TestOtherPipelinesAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ fixture, old, replacement, want string }{
		{"english", `"1.0"`, `"2.0"`, `version "2.0"`},
		{"english", `"BPE"`, `"WordLevel"`, "WordLevel"},
		{"english", `"NFC"`, `"NFKC"`, "NFKC"},
		{"english", `"ByteLevel"`, `"Whitespace"`, "Whitespace"},
		{"english", `"pre_tokenizer":`, `"pre_tokenizer":null,"unused":`, "no pre_tokenizer"},
		{"english", `"add_prefix_space":false`, `"add_prefix_space":true`, "add_prefix_space"},
		{"english", `"use_regex":true`, `"use_regex":false`, "use_regex"},
		{"english", `"dropout":null`, `"dropout":0.1`, "dropout"},
		{"kev", `prefix":""`, `prefix":"##"`, "continuing_subword_prefix"},
		{"kev", `suffix":""`, `suffix":"</w>"`, "end_of_word_suffix"},
		{"kev", `"use_regex":false`, `"use_regex":true`, "use_regex"},
		{"kev", `"Isolated"`, `"Removed"`, "Removed"},
		{"kev", `"invert":false`, `"invert":true`, "invert"},
		{"kev", `"Regex"`, `"String"`, "String pattern"},
		{"kev", `"Regex":"`, `"Regex":"^`, `syntax at "^`},
		{"kev", `"Regex":"`, `"Regex":"\\w|`, `syntax at "\\w`},
		{"kev", `"Regex":"`, `"Regex":"[a&&b]|`, `syntax at "[a&&b]`},
		{"kev", `"Regex":"`, `"Regex":"(?i)`, `syntax at "(?i)`},
		{"kev", `"Regex":"`, `"Regex":"a++|`, `regex "a++`},
		{"multilingual", `"String"`, `"Regex"`, "Replace with a Regex"},
		{"unigram", `"byte_fallback":false`, `"byte_fallback":true`, "byte_fallback"},
		{"multilingual", `"always"`, `"first"`, `prepend_scheme "first"`},
	} {
		_, err := loadBuiltIn(edited(t, c.fixture, c.old, c.replacement))
		checkError(t, err, c.want)
		if _, ok := errors.AsType[unsupportedError](err); !ok {
			t.Errorf("%s: %v is not a refusal", c.replacement, err)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	data := contents(t, fixturePath("kev"))
	for _, c := range []struct{ path, want string }{
		{save(t, nil), "not a whole tokenizer.json"},
		{save(t, data[:len(data)/4]), "not a whole tokenizer.json"},
		{save(t, data[:len(data)-100]), "not a whole tokenizer.json"},
		{save(t, []byte("version https://git-lfs.github.com/spec/v1\n")), "not a whole tokenizer.json"},
		{save(t, []byte("{}")), "model.vocab is missing"},
		{edited(t, "kev", `"!":0`, `"!":-1`), "id -1"},
		{edited(t, "kev", `"!":0`, `"!":2000000000`), "id 2000000000"},
		{edited(t, "kev", `"!":0`, `"!":1`), "two tokens"},
		{edited(t, "kev", `"id":1200`, `"id":1300`), "makes it 1200"},
		{edited(t, "kev", `"</think>"`, `"<think>"`), "listed twice"},
		{edited(t, "kev", `"</think>"`, `""`), "empty"},
		{edited(t, "kev", `"unk_token":null`, `"unk_token":"<unk>"`), `unk_token "<unk>"`},
		{edited(t, "kev", `"merges":[`, `"merges":[["q","z"],`), `merge of "q" and "z"`},
		{edited(t, "kev", `"merges":[`, `"merges":[["q"],`), "merges must be"},
		{edited(t, "english", `"merges":[`, `"merges":["a b c",`), "merges must be"},
		{edited(t, "multilingual", `"replacement":"▁"`, `"replacement":""`), "not one character"},
		{edited(t, "unigram", `"unk_id":0`, `"unk_id":9000`), "unk_id 9000"},
		{edited(t, "unigram", `"precompiled_charsmap":"`, `"precompiled_charsmap":"////////`), "precompiled_charsmap"},
		{edited(t, "multilingual", `"split":true`, `"add_prefix_space":false`), "contradicts"},
	} {
		_, err := Load(c.path)
		for _, want := range []string{c.path, c.want, "download or export the file again"} {
			checkError(t, err, want)
		}
	}
}

func TestUnreadablePaths(t *testing.T) {
	if _, err := Load(fixturePath("missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
	_, err := Load("testdata")
	checkError(t, err, "load tokenizer testdata: is a directory")
}
