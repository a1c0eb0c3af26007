// Package sandbox runs SQL that nobody has checked on an SQLite file.
//
// Queries run in other processes of this program, one at a time in each. SQLite's
// limit on memory is one for the whole process, and a single function call on a
// long string cannot be interrupted, so only a process can be held to both limits.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"gavel/internal/child"
)

// Limits bound one query.
type Limits struct {
	Time time.Duration
	Rows int
	// Memory is SQLite's, in bytes. Sorts and temporary tables count.
	Memory int64
}

// DefaultLimits has BIRD's time.
var DefaultLimits = Limits{Time: 30 * time.Second, Rows: 1_000_000, Memory: 512 << 20}

// Query is one statement on one file.
type Query struct {
	Path, SQL string
	// Rows are kept in the result up to KeepRows, and until they have KeepBytes.
	KeepRows, KeepBytes int
	// Digest asks for Result.Digest.
	Digest bool
}

// Result is what a query gave.
type Result struct {
	Columns []string
	// Rows are the first ones, with each value as an SQL literal. The value that
	// passes KeepBytes is the last, and may be incomplete.
	Rows  [][]string
	Count int
	// Digest is equal only for equal sets of rows.
	Digest string
	// Failure says why the query was refused or stopped. It never names the file.
	Failure string
	// MidWrite says that the fault is the file's. [Pool.Run] turns it into an error.
	MidWrite bool
}

// Pool holds the processes. It is safe for concurrent use.
type Pool struct {
	limits Limits
	// idle has a place for each core, so that waiting for one is not on a query's clock.
	idle chan *process
}

type process struct {
	child.Conn
	kill func()
}

// NewPool starts processes as they are needed.
func NewPool(limits Limits) *Pool {
	p := &Pool{limits, make(chan *process, runtime.GOMAXPROCS(0))}
	for range cap(p.idle) {
		p.idle <- nil
	}
	return p
}

// Run returns an error only for what is no fault of the query.
func (p *Pool) Run(ctx context.Context, query Query) (_ Result, err error) {
	var worker *process
	select {
	case worker = <-p.idle:
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	defer func() { p.idle <- worker }()
	if worker == nil {
		worker, err = p.start()
		if err != nil {
			return Result{}, fmt.Errorf("cannot start a process for SQL: %w", err)
		}
	}
	limited, cancel := context.WithTimeout(ctx, p.limits.Time)
	defer cancel()
	var result Result
	ended := make(chan error, 1)
	asked := worker
	go func() { ended <- errors.Join(asked.Encode(query), asked.Decode(&result)) }()
	failure := "the query crashed the database engine"
	select {
	case err = <-ended:
		if err == nil && result.MidWrite {
			return Result{}, fmt.Errorf("%s is %w; let its writer finish, or if that has crashed, "+
				"open the database once with sqlite3 to roll it back", query.Path, errMidWrite)
		}
		if err == nil {
			return result, nil
		}
	case <-limited.Done():
		failure = fmt.Sprintf("the query was stopped at the time limit of %s", p.limits.Time)
	}
	worker.kill()
	worker = nil
	return Result{Failure: failure}, ctx.Err()
}

func (p *Pool) start() (*process, error) {
	conn, stop, err := child.Start(context.Background(), role, p.limits, io.Discard)
	if err != nil {
		return nil, err
	}
	var ready bool
	if err := conn.Decode(&ready); err != nil {
		return nil, errors.Join(err, stop())
	}
	// The process ends when its input does, whatever it is running.
	return &process{conn, func() { _ = stop() }}, nil
}

// Close waits for the queries in progress, and ends the processes.
func (p *Pool) Close() {
	for range cap(p.idle) {
		if worker := <-p.idle; worker != nil {
			worker.kill()
		}
	}
}
