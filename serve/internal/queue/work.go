package queue

import (
	"math/bits"
	"slices"
	"time"

	"gavel/model"
)

// Work is all that a request will ask of one model.
type Work struct {
	Model Model
	// Client tells callers apart, so that each gets a fair share.
	Client   string
	Priority Priority
	// Deadline, if set, refuses work that is expected to end after it.
	Deadline time.Time
	// Rows are the first to be run, and LaterTokens those of any further rounds.
	Rows        []model.Row
	LaterTokens int
}

// Priority is how work is admitted and run.
type Priority int

const (
	// Normal work is refused if it would wait too long.
	Normal Priority = iota
	// Always is for the server's own work, which is never refused.
	Always
	// Background work runs only while no other can, and is refused under load.
	Background
)

// Each size class ends at 1.4 times its start, so that two make a doubling.
const sizeClasses = 65

func sizeClass(tokens int) int { return bits.Len64(uint64(tokens) * uint64(tokens)) }

// sequence is rows that must go in one pass: one row, or all that share a prefix.
// A prefix that is in the state cache is not among its tokens.
type sequence struct {
	rows   []model.Row
	tokens int
}

func sequencesOf(rows []model.Row) (all []sequence) {
	for i, row := range rows {
		if !Continues(rows, i) {
			all = append(all, sequence{})
			if !row.PrefixCached {
				all[len(all)-1].tokens = len(row.Prefix)
			}
		}
		last := &all[len(all)-1]
		last.rows = rows[i-len(last.rows) : i+1]
		last.tokens += len(row.Tokens)
	}
	return all
}

// Continues reports whether a row has the prefix of the one before it, which is
// then computed once for both.
func Continues(rows []model.Row, i int) bool {
	if i == 0 {
		return false
	}
	a, b := rows[i-1].Prefix, rows[i].Prefix
	return len(a) > 0 && len(a) == len(b) && (&a[0] == &b[0] || slices.Equal(a, b))
}

// measure returns the tokens of some sequences, and their mean length, weighted by tokens.
func measure(all []sequence) (tokens, length int) {
	squares := 0
	for _, s := range all {
		tokens += s.tokens
		squares += s.tokens * s.tokens
	}
	return tokens, squares / max(tokens, 1)
}
