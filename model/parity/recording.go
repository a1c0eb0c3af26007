// Package parity holds a model to the rows and probabilities that an oracle recorded.
package parity

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const recordingFormat = 1

// Expected is the recording in a tiny checkpoint's folder.
const Expected = "expected.jsonl.gz"

// Case is one request and what the oracle made of it.
type Case struct {
	Name    string `json:"name"`
	Request string `json:"request"`
	// DateFacts: the oracle had date facts on.
	DateFacts bool `json:"date_facts"`
	// Error is set if the oracle refused the request as too long.
	Error              string `json:"error"`
	InputTokens        int    `json:"input_tokens"`
	StateTokensDropped int    `json:"state_tokens_dropped"`
	Rows               []Row  `json:"rows"`
	// Answers has each question's probabilities. A recording with a row for each question
	// has them in its rows, and Read copies them here.
	Answers [][]float64 `json:"answers"`
	// Hidden has the hidden states after "embeddings", "layer.N" and "final".
	Hidden map[string][]float32 `json:"hidden"`
}

// Row is a [model.Row] as the oracle built it.
type Row struct {
	Prefix        []int32   `json:"prefix"`
	Tokens        []int32   `json:"tokens"`
	Markers       []int     `json:"markers"`
	Logits        []float64 `json:"logits"`
	Probabilities []float64 `json:"probabilities"`
}

// Read reads a recording: JSON lines under a header, gzipped if its name says so.
func Read(path string) (cases []Case, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var lines io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		lines, err = gzip.NewReader(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	decoder := json.NewDecoder(lines)
	var header struct{ Format int }
	if err := decoder.Decode(&header); err != nil || header.Format != recordingFormat {
		return nil, fmt.Errorf("%s is not a recording of format %d", path, recordingFormat)
	}
	for {
		var c Case
		switch err := decoder.Decode(&c); {
		case errors.Is(err, io.EOF):
			return cases, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if c.Answers == nil {
			for _, row := range c.Rows {
				c.Answers = append(c.Answers, row.Probabilities)
			}
		}
		cases = append(cases, c)
	}
}

// Select returns the cases that keep accepts.
func Select(cases []Case, keep func(Case) bool) (kept []Case) {
	for _, c := range cases {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// WithoutDateFacts accepts the cases for a model with the default options.
func WithoutDateFacts(c Case) bool { return !c.DateFacts }
