package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"gavel/internal/testutil"
	"gavel/model"
)

// Tokens that make a simulated pass fail.
const (
	poison = -1
	bomb   = -2
)

// simulated is a model that takes a millisecond for each token. A row's logit
// is its first token, which shows whose row an output is from.
type simulated struct {
	name, device string

	mutex sync.Mutex
	// passes has the first token of each row of each pass.
	passes [][]int32
}

func (m *simulated) Info() model.Info {
	return model.Info{Name: cmp.Or(m.name, "m"), Device: cmp.Or(m.device, "cpu")}
}

func (m *simulated) Close() error { return nil }

// Answer reads the state as rounds of rows: "3x100 1x50" runs three rows of 100
// tokens, and then one of 50. "500+3x100" gives the three a prefix of 500.
func (m *simulated) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	result := &model.Result{}
	for round := range strings.FieldsSeq(request.State.Text) {
		var prefix, count, length int
		if before, after, found := strings.Cut(round, "+"); found {
			prefix, _ = strconv.Atoi(before)
			round = after
		}
		if _, err := fmt.Sscanf(round, "%dx%d", &count, &length); err != nil {
			return nil, err
		}
		rows := rowsOf(1, count, length)
		for i := range rows {
			rows[i].Prefix = make([]int32, prefix)
		}
		if _, err := run(ctx, rows); err != nil {
			return nil, err
		}
		result.Usage.InputTokens += prefix + count*length
	}
	result.Answers = evenAnswers(request)
	return result, nil
}

func evenAnswers(request *model.Request) (answers []model.Answer) {
	for _, q := range request.Questions {
		answers = append(answers, testutil.Must(model.NewAnswer(q, make([]float32, len(q.Options)), 1)))
	}
	return answers
}

func (m *simulated) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	var marks []int32
	var outputs []model.Output
	tokens := len(rows[0].Prefix)
	for _, row := range rows {
		tokens += len(row.Tokens)
		marks = append(marks, row.Tokens[0])
		outputs = append(outputs, model.Output{Logits: []float32{float32(row.Tokens[0])}, PrefixCached: len(row.Prefix) == 7})
	}
	m.mutex.Lock()
	m.passes = append(m.passes, marks)
	m.mutex.Unlock()
	select {
	case <-time.After(time.Duration(tokens) * time.Millisecond):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if slices.Contains(marks, bomb) {
		panic("kernel bug")
	}
	if slices.Contains(marks, poison) {
		return nil, errors.New("bad row")
	}
	return outputs, nil
}

func rowsOf(mark int32, count, length int) []model.Row {
	return slices.Repeat([]model.Row{{Tokens: slices.Repeat([]int32{mark}, length)}}, count)
}

// work returns a body that asks a simulated model for rounds of rows.
func work(rounds string, fields ...string) string {
	return body(append(fields, `"state": "`+rounds+`"`)...)
}

func (m *simulated) history() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return fmt.Sprint(m.passes)
}

// byWords is a simulated model that takes each word of the state for a token.
type byWords struct{ simulated }

func (m *byWords) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	_, err := run(ctx, rowsOf(1, 1, len(strings.Fields(request.State.Text))))
	return &model.Result{Answers: evenAnswers(request)}, err
}
