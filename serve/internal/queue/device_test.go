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

// simulated is a model on a device. A row's logit is its first token, which shows whose row an output is from.
type simulated struct {
	// duration is the time of a pass. Nil means a millisecond for each token.
	duration func(tokens, length int) time.Duration
	// slowdown, if set, multiplies the time of each operation.
	slowdown func() float64
	// operation, unless 0, is how often a pass can be preempted.
	operation time.Duration
	// cacheSize is how many prefixes the state cache holds. A prefix is known by its first token.
	cacheSize int

	mutex sync.Mutex
	// cache has the most recently used last.
	cache []int32
	// passes has the first token of each row of each pass.
	passes [][]int32
}

func (m *simulated) Run(ctx context.Context, rows []model.Row) (outputs []model.Output, err error) {
	var marks []int32
	rows = m.lookUp(rows)
	for _, row := range rows {
		marks = append(marks, row.Tokens[0])
		outputs = append(outputs, model.Output{Logits: []float32{float32(row.Tokens[0])}, PrefixCached: row.PrefixCached})
	}
	m.record(marks, rows)
	if err := m.compute(ctx, m.timeOf(rows)); err != nil {
		return nil, err
	}
	if slices.Contains(marks, poison) {
		return nil, errors.New("bad row")
	}
	return outputs, nil
}

// lookUp returns rows that say whether their prefixes are in the state cache now.
func (m *simulated) lookUp(rows []model.Row) []model.Row {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	rows = slices.Clone(rows)
	for i, row := range rows {
		rows[i].PrefixCached = isCacheable(row) && slices.Contains(m.cache, row.Prefix[0])
		if rows[i].PrefixCached {
			m.cache = append(without(m.cache, row.Prefix[0]), row.Prefix[0])
		}
	}
	return rows
}

func isCacheable(row model.Row) bool { return len(row.Prefix) > 0 && !row.NoCache }

func (m *simulated) record(marks []int32, rows []model.Row) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.passes = append(m.passes, marks)
	for _, row := range rows {
		if isCacheable(row) {
			m.cache = append(without(m.cache, row.Prefix[0]), row.Prefix[0])
		}
	}
	m.cache = m.cache[max(len(m.cache)-m.cacheSize, 0):]
}

// timeOf is what rows take on an undisturbed device.
func (m *simulated) timeOf(rows []model.Row) time.Duration {
	tokens, length := measure(sequencesOf(rows))
	if m.duration == nil {
		return time.Duration(tokens) * time.Millisecond
	}
	return m.duration(tokens, length)
}

func (m *simulated) compute(ctx context.Context, left time.Duration) error {
	for {
		step := min(left, cmp.Or(m.operation, left))
		left -= step
		if m.slowdown != nil {
			step = scale(step, m.slowdown())
		}
		select {
		case <-time.After(step):
		case <-ctx.Done():
			return ctx.Err()
		}
		if left == 0 {
			return nil
		}
		if yield := queueing.Preemption(ctx); yield != nil {
			yield()
		}
	}
}

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

func (m *simulated) history() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return fmt.Sprint(m.passes)
}

func rowsOf(mark int32, count, length int) []model.Row {
	return slices.Repeat([]model.Row{{Tokens: slices.Repeat([]int32{mark}, length)}}, count)
}

// withPrefix gives rows one prefix, which is known by their mark.
func withPrefix(length int, rows []model.Row) []model.Row {
	shared := slices.Repeat(rows[0].Tokens[:1], length)
	for i := range rows {
		rows[i].Prefix = shared
	}
	return rows
}

// continuing returns rows of 100 tokens that share a prefix.
func continuing(mark int32, count, prefix int) []model.Row {
	return withPrefix(prefix, rowsOf(mark, count, 100))
}
