// Package bulk asks a target about many rows, as fast as it will take them. Each answer
// goes to a journal on disk as it comes, so a run that was stopped pays for no row twice.
package bulk

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gavel/dataset"
	"gavel/model"
	"gavel/target"
)

// What the commands' flags start from.
const (
	DefaultRetries = 5
	DefaultTimeout = 2 * time.Minute
)

// Config describes a job.
type Config struct {
	Target target.Target
	// Journal is the file of the answers so far. With none, the job cannot be resumed.
	Journal string
	// Settings are what the answers depend on, besides the target and the requests.
	Settings map[string]string
	// Probabilities keeps those of all options, and not only the chosen one's.
	Probabilities bool
	// Overflow is sent with the requests that name no policy. A job may be resumed under
	// another, since the rows that it was added for have no answer yet.
	Overflow model.Overflow
	// SkipFailed accepts that some rows get no answer.
	SkipFailed bool
	// AllowModelChange accepts answers of several models, as a router gives.
	AllowModelChange bool
	// Concurrency is the most rows in flight. At 0 it goes by the target.
	Concurrency, Retries int
	// Timeout ends one attempt at a URL.
	Timeout time.Duration
	Log     io.Writer
}

// Request is one row. One with no State is not sent.
type Request struct {
	State       json.RawMessage
	QuestionSet *dataset.QuestionSet
	// Place names the row in messages.
	Place string
}

// requestKey is what the journal knows a request by.
type requestKey [16]byte

func (r Request) key() requestKey {
	digest := sha256.Sum256(slices.Concat(r.QuestionSet.RequestJSON, r.State))
	return requestKey(digest[:])
}

// Requests visits a job's rows, in the same order each time.
type Requests func(visit func(Request) error) error

// each numbers the rows, and visits those that have a state.
func (requests Requests) each(ctx context.Context, visit func(row int, r Request) error) error {
	row := -1
	return requests(func(r Request) error {
		row++
		if err := context.Cause(ctx); err != nil || r.State == nil {
			return err
		}
		return visit(row, r)
	})
}

// Job is an open journal. It holds no list of the rows in memory.
type Job struct {
	config  Config
	journal *journal
	index   *rowIndex
}

// Open locks the journal, and refuses a file that is not one.
func Open(c Config) (*Job, error) {
	if c.Log == nil {
		c.Log = io.Discard
	}
	journal, err := openJournal(c.Journal)
	if err != nil {
		return nil, err
	}
	index, err := newRowIndex(c.Journal)
	if err != nil {
		journal.close(false)
		return nil, err
	}
	return &Job{config: c, journal: journal, index: index}, nil
}

// Result returns what [Job.Ask] got for a row, counted from 0. It is nil for a row with no
// state and for one that failed. Any other row that lacks its own answer is an error.
func (j *Job) Result(row int, r Request) (*Result, error) {
	offset, err := j.index.get(row)
	if err != nil || offset == failedRow || offset == unaskedRow && r.State == nil {
		return nil, err
	}
	missing := fmt.Errorf("%s is not the row that was asked about, so it has no answer; "+
		"check that nothing is changing the file", r.Place)
	if offset == unaskedRow || r.State == nil {
		return nil, missing
	}
	key, result, err := j.journal.read(offset)
	if err == nil && key != r.key() {
		return nil, missing
	}
	return result, err
}

// Close deletes the journal of a finished job, and one with no answers. It reports whether the journal was kept.
func (j *Job) Close(finished bool) (kept bool) {
	j.index.close()
	return j.journal.close(finished)
}

// AskAll is a whole job for requests that are in memory. It keeps the journal.
func AskAll(ctx context.Context, c Config, requests []Request) ([]*Result, Bill, error) {
	job, err := Open(c)
	if err != nil {
		return nil, Bill{}, err
	}
	defer job.Close(false)
	if slices.ContainsFunc(requests, func(r Request) bool { return r.State == nil }) {
		return nil, Bill{}, errors.New("a request has no state")
	}
	bill, err := job.Ask(ctx, len(requests), func(visit func(Request) error) error {
		for _, r := range requests {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, bill, err
	}
	results := make([]*Result, len(requests))
	for row, r := range requests {
		results[row], err = job.Result(row, r)
		if err != nil {
			return nil, bill, err
		}
	}
	return results, bill, nil
}
