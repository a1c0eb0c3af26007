package queue

import (
	"slices"
	"time"

	"gavel/model"
)

// job is the rows that one request has waiting for one model. Once it is
// queued, its queue's mutex guards it.
type job struct {
	model Model
	rows  []model.Row
	// pieces are the rows still to compute, and tokens is their sum.
	pieces []piece
	tokens int
	// alone is set once a shared pass has failed, to find out whose fault it was.
	alone bool
	// pass is the one that is computing some of the rows, or nil.
	pass *pass

	outputs   []model.Output
	inference time.Duration
	// err is why the job ends early. It may be set while pass still runs.
	err  error
	done chan struct{}
}

// piece is rows that must go in one pass: one row, or all that share a prefix.
type piece struct{ rows, tokens int }

func newJob(m Model, rows []model.Row) *job {
	j := &job{model: m, rows: rows, outputs: make([]model.Output, 0, len(rows)), done: make(chan struct{})}
	for i, row := range rows {
		if !Continues(rows, i) {
			j.pieces = append(j.pieces, piece{tokens: len(row.Prefix)})
			j.tokens += len(row.Prefix)
		}
		last := &j.pieces[len(j.pieces)-1]
		last.rows++
		last.tokens += len(row.Tokens)
		j.tokens += len(row.Tokens)
	}
	return j
}

// Continues reports whether a row has the prefix of the one before it, which is
// then computed once for both.
func Continues(rows []model.Row, i int) bool {
	a, b := rows[max(i-1, 0)].Prefix, rows[i].Prefix
	return i > 0 && len(a) > 0 && len(a) == len(b) && (&a[0] == &b[0] || slices.Equal(a, b))
}

// rest is the rows that have no output yet.
func (j *job) rest() []model.Row { return j.rows[len(j.outputs):] }

// mixes reports whether the job's next rows may run beside another job's. Rows
// with different prefixes are computed in turn, so they would gain nothing.
func (j *job) mixes() bool { return !j.alone && len(j.rest()[0].Prefix) == 0 }
