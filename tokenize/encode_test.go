package tokenize

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

type record struct {
	Tokenizer, Text string
	IDs             []int32
}

// recorded returns what Python's tokenizers gave for one fixture.
func recorded(t testing.TB, name string) []record {
	t.Helper()
	var records []record
	lines := slices.Concat(contents(t, "testdata/recorded.jsonl"), contents(t, "testdata/recorded-unigram.jsonl"))
	for line := range bytes.Lines(lines) {
		var r record
		check(t, json.Unmarshal(line, &r))
		if r.Tokenizer == name {
			records = append(records, r)
		}
	}
	if len(records) == 0 {
		t.Fatalf("nothing is recorded for %s", name)
	}
	return records
}

func checkRecorded(t *testing.T, tokenizer Tokenizer, records []record) {
	t.Helper()
	for _, r := range records {
		if got, err := tokenizer.Encode(r.Text); err != nil || !slices.Equal(got, r.IDs) {
			t.Errorf("Encode(%+q) = %v, %v; want %v", r.Text, got, err, r.IDs)
			return
		}
	}
}

func TestEncodeEqualsPythonFromManyGoroutines(t *testing.T) {
	for _, name := range fixtures {
		t.Run(name, func(t *testing.T) {
			tokenizer, err := Load(fixturePath(name))
			check(t, err)
			records := recorded(t, name)
			var group sync.WaitGroup
			for range 4 {
				group.Go(func() { checkRecorded(t, tokenizer, records) })
			}
			group.Wait()
		})
	}
}

func TestEncodeRefusesWhatItWouldLose(t *testing.T) {
	tokenizer := builtIn(t, edited(t, "char-options", `"unk_token":"<unk>"`, `"unk_token":null`))
	for text, want := range map[string]string{"a😀": "no token for '😀'", "a\xff": "not valid UTF-8"} {
		if _, err := tokenizer.Encode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Encode(%q): %v; want an error with %q", text, err, want)
		}
	}
}

// A quadratic step would need hours here, and so meet go test's timeout.
func TestMegabyteRuns(t *testing.T) {
	units := map[string][]string{
		"english":      {"the", " ", "\u0301\u0323", "[MAS"},
		"multilingual": {"the", " "},
		"kev":          {" ", " \n", "!"},
		"char-options": {"\t"},
		"unigram":      {"the", "😀", "\u0301"},
	}
	for name, units := range units {
		tokenizer := builtIn(t, fixturePath(name))
		for _, unit := range units {
			text := strings.Repeat(unit, 1<<20/len(unit))
			if ids := encode(t, tokenizer, text); len(ids) == 0 || len(ids) > len(text) {
				t.Errorf("%s gave %d ids for %d bytes of %q", name, len(ids), len(text), unit)
			}
		}
	}
}

// FuzzEncode checks that ids are in range, and that the fast paths equal their twins.
func FuzzEncode(f *testing.F) {
	var tokenizers []Tokenizer
	for _, name := range fixtures {
		tokenizers = append(tokenizers, builtIn(f, fixturePath(name)))
		for _, r := range recorded(f, name)[:8] {
			f.Add(r.Text)
		}
	}
	f.Add("\xff")
	checkTwins := twinChecker(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, tokenizer := range tokenizers {
			ids, err := tokenizer.Encode(text)
			if !utf8.ValidString(text) && errors.Is(err, errInvalidUTF8) {
				return
			}
			check(t, err)
			if slices.ContainsFunc(ids, func(id int32) bool { return id < 0 || int(id) >= tokenizer.Size() }) {
				t.Fatalf("ids out of range: %v", ids)
			}
		}
		checkTwins(t, text)
	})
}

const request = `Which database answers this question? "List the names of the schools in Alameda County ` +
	`whose free-meal rate for students aged 5-17 was above 0.75 in 2014." california_schools: frpm, ` +
	`satscores, schools. card_games: cards, foreign_data, legalities, rulings, set_translations. `

func BenchmarkEncode(b *testing.B) {
	text := strings.Repeat(request, 5)
	for _, path := range allPaths() {
		b.Run(path, func(b *testing.B) {
			tokenizer := builtIn(b, path)
			var ids []int32
			for b.Loop() {
				ids = encode(b, tokenizer, text)
			}
			b.ReportMetric(float64(len(ids)), "tokens")
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, path := range allPaths() {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				builtIn(b, path)
			}
		})
	}
}
