//go:build !noengine

package serve

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/tiny"
)

// gated is a model whose passes wait while gate is locked.
type gated struct {
	model.Model
	gate     sync.Mutex
	mostRows int
}

func (m *gated) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	m.gate.Lock()
	defer m.gate.Unlock()
	m.mostRows = max(m.mostRows, len(rows))
	return m.Model.Run(ctx, rows)
}

func variedRequest(t *testing.T, i int) *model.Request {
	questions := []string{
		`"a": {"type": "noul", "instructions": "Late?", "criteria": {"true": "yes", "false": "no"}}`,
		`"b": {"type": "choice", "instructions": "Who?", "criteria": ["billing", "sales", "help"]}`,
		`"c": {"type": "score", "instructions": "Mood?", "criteria": ["calm", "angry"]}`,
	}
	request, err := model.ParseRequest(fmt.Appendf(nil, `{"state": "order %d%s", "questions": {%s}}`,
		i%48, strings.Repeat(" is late", i%16), strings.Join(questions[i%3:], ",")))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestARequestGetsTheSameAnswerAloneAndAmong63Others(t *testing.T) {
	for _, name := range []string{"laya-english", "kev-qwen35"} {
		t.Run(name, func(t *testing.T) {
			opened, err := catalog.Open(t.Context(), tiny.Dir(name), catalog.Options{Device: "cpu", Precision: "fp32", StateCache: 1 << 24})
			if err != nil {
				t.Fatal(err)
			}
			defer opened.Close()
			m := &gated{Model: opened}
			s := newServer(t, Config{}, m)

			var replies [64]Reply
			var failures [64]error
			var clients sync.WaitGroup
			m.gate.Lock()
			for i := range replies {
				request := variedRequest(t, i)
				clients.Go(func() { replies[i], failures[i] = s.Decide(t.Context(), request) })
			}
			for start := time.Now(); !strings.Contains(get(s, "/metrics").Body.String(), `gavel_queue_requests{device="cpu"} 64`); time.Sleep(time.Millisecond) {
				if time.Since(start) > time.Minute {
					t.Error("the requests were never all in the queue")
					break
				}
			}
			m.gate.Unlock()
			clients.Wait()
			if opened.Info().Family == "laya" && m.mostRows <= 3 {
				t.Errorf("no pass had more than %d rows, so none was shared", m.mostRows)
			}

			var distinct []float64
			for i, reply := range replies {
				request := variedRequest(t, i)
				request.NoCache = true
				alone, err := model.Decide(t.Context(), opened, request)
				if err != nil || failures[i] != nil {
					t.Fatal(err, failures[i])
				}
				for q, answer := range alone.Answers {
					if got := reply.Answers[q].Probabilities; !slices.EqualFunc(got, answer.Probabilities, near) {
						t.Errorf("request %d got %v in company and %v alone", i, got, answer.Probabilities)
					}
				}
				if p := alone.Answers[len(alone.Answers)-1].Probabilities[0]; !slices.ContainsFunc(distinct, func(other float64) bool { return near(p, other) }) {
					distinct = append(distinct, p)
				}
			}
			if len(distinct) < 16 {
				t.Errorf("only %d answers differ, too few to show a mix-up", len(distinct))
			}
		})
	}
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-4 }
