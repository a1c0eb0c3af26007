package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gavel/model"
)

// poison is the token that makes a simulated pass fail.
const poison = -1

// simulated takes a millisecond for each token. A row's logit is its first token,
// which shows whose row an output is from.
type simulated struct {
	mutex sync.Mutex
	// passes has the first token of each row of each pass.
	passes [][]int32
}

func (m *simulated) Run(ctx context.Context, rows []model.Row) (outputs []model.Output, err error) {
	var marks []int32
	for _, row := range rows {
		marks = append(marks, row.Tokens[0])
		outputs = append(outputs, model.Output{Logits: []float32{float32(row.Tokens[0])}})
	}
	m.mutex.Lock()
	m.passes = append(m.passes, marks)
	m.mutex.Unlock()
	select {
	case <-time.After(time.Duration(newJob(nil, rows).tokens) * time.Millisecond):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if slices.Contains(marks, poison) {
		return nil, errors.New("bad row")
	}
	return outputs, nil
}

func (m *simulated) history() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return fmt.Sprint(m.passes)
}

func rowsOf(mark int32, count, length int) []model.Row {
	return slices.Repeat([]model.Row{{Tokens: slices.Repeat([]int32{mark}, length)}}, count)
}

type unwatched struct{}

func (unwatched) Waiting(int, int, int)                            {}
func (unwatched) Computed(Model, int, []model.Row, []model.Output) {}
