package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gavel/model"
	"gavel/model/queueing"
)

// poison is the token that makes a simulated pass fail.
const poison = -1

// simulated is a device. A row's logit is its first token, which shows whose row an output is from.
type simulated struct {
	// duration is the time of a pass. Nil means a millisecond for each token.
	duration func(load) time.Duration
	// execution, unless 0, is how often a pass can be interrupted.
	execution time.Duration
	// evicts says that a prefix has always left the state cache by the time that it runs.
	evicts bool

	mutex sync.Mutex
	// passes has the first token of each row of each pass.
	passes [][]int32
}

func (m *simulated) Run(ctx context.Context, rows []model.Row) (outputs []model.Output, err error) {
	var marks []int32
	rows = slices.Clone(rows)
	for i, row := range rows {
		marks, rows[i].PrefixCached = append(marks, row.Tokens[0]), row.PrefixCached && !m.evicts
		outputs = append(outputs, model.Output{Logits: []float32{float32(row.Tokens[0])}, PrefixCached: rows[i].PrefixCached})
	}
	m.mutex.Lock()
	m.passes = append(m.passes, marks)
	m.mutex.Unlock()
	if err := m.compute(ctx, rows); err != nil {
		return nil, err
	}
	if slices.Contains(marks, poison) {
		return nil, errors.New("bad row")
	}
	return outputs, nil
}

func (m *simulated) compute(ctx context.Context, rows []model.Row) error {
	given := loadOf(piecesOf(rows))
	left := time.Duration(given.tokens) * time.Millisecond
	if m.duration != nil && len(rows) > 0 {
		m.mutex.Lock()
		left = m.duration(given)
		m.mutex.Unlock()
	}
	for left > 0 {
		step := min(left, cmp.Or(m.execution, left))
		select {
		case <-time.After(step):
		case <-ctx.Done():
			return ctx.Err()
		}
		if left -= step; left > 0 {
			if await := queueing.Interruption(ctx); await != nil {
				await()
			}
		}
	}
	return nil
}

func (m *simulated) history() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return fmt.Sprint(m.passes)
}

func rowsOf(mark int32, count, length int) []model.Row {
	return slices.Repeat([]model.Row{{Tokens: slices.Repeat([]int32{mark}, length)}}, count)
}

// continuing returns rows of 100 tokens that share a prefix.
func continuing(mark int32, count, prefix int) []model.Row {
	rows, shared := rowsOf(mark, count, 100), make([]int32, prefix)
	for i := range rows {
		rows[i].Prefix = shared
	}
	return rows
}

type unwatched struct{}

func (unwatched) Computed(Model, int, []model.Row, []model.Output) {}
