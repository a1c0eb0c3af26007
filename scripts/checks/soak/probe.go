package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

var vocabulary = strings.Fields("the order was late and I want a refund for my broken card " +
	"because nobody answers about payment or delivery today")

// state is a JSON string of random words, another for each id.
func state(id, words int) string {
	random := rand.New(rand.NewPCG(1, uint64(id)))
	text := make([]string, words)
	for i := range text {
		text[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return `"` + strings.Join(text, " ") + `"`
}

func questions(id, count int) string {
	kinds := []string{
		`"type": "choice", "criteria": ["billing", "shipping", "other"]`,
		`"type": "noul"`,
		`"type": "score", "criteria": ["calm", "annoyed", "angry"]`,
	}
	asked := make([]string, count)
	for i := range asked {
		asked[i] = fmt.Sprintf(`"q%d.%d": {%s, "instructions": "Is it about %s?"}`,
			id, i, kinds[i%len(kinds)], vocabulary[i%len(vocabulary)])
	}
	return "{" + strings.Join(asked, ", ") + "}"
}

func newCall(id, words, count int) call { return callOf(state(id, words), questions(id, count)) }

// callOf takes a state and questions as JSON, which more fields may follow.
func callOf(state, rest string) call {
	return call{body: fmt.Sprintf(`{"state": %s, "questions": %s}`, state, rest)}
}

// newBatch takes its questions as JSON, which more fields may follow.
func newBatch(states, words int, rest string) call {
	all := make([]string, states)
	for i := range all {
		all[i] = state(i, words)
	}
	return call{batch: true, body: fmt.Sprintf(`{"states": [%s], "questions": %s}`, strings.Join(all, ", "), rest)}
}

type reply struct {
	Answers map[string]struct {
		Noul          float64
		Probabilities map[string]float64
	}
	Usage struct {
		Tokens      int `json:"input_tokens"`
		StateTokens int `json:"state_tokens"`
	}
	Timing struct {
		Inference float64 `json:"inference_ms"`
	} `json:"x_timing"`
}

func (x exchange) reply() (got reply, err error) {
	switch {
	case x.err != nil:
		return got, x.err
	case x.status != http.StatusOK:
		return got, fmt.Errorf("status %d: %.300s", x.status, x.body)
	}
	err = json.Unmarshal(x.body, &got)
	return got, err
}

// alone sends a call to an idle server, and leaves its cache as it was.
func (s *server) alone(ctx context.Context, c call) (reply, error) {
	c.noCache = true
	return s.send(ctx, c).reply()
}

// probe is a request, and the reply that it got alone.
type probe struct {
	call
	alone reply
	took  time.Duration
}

func (s *soak) newProbe(ctx context.Context, c call) (probe, error) {
	start := time.Now()
	alone, err := s.server.alone(ctx, c)
	if err == nil && len(alone.Answers) == 0 {
		err = fmt.Errorf("%.80s got no answer", c.body)
	}
	return probe{c, alone, time.Since(start)}, err
}

// check sends a probe, which must get its own answer again, or a refusal that says to retry.
func (s *soak) check(ctx context.Context, p probe, into *tally) (answered bool) {
	x := s.server.send(ctx, p.call)
	got, err := x.reply()
	if err == nil && !got.matches(p.alone, s.tolerance) {
		err = fmt.Errorf("a request got %v under load, and %v alone", got, p.alone)
	}
	into.record(x, err)
	return err == nil
}

func (r reply) matches(want reply, tolerance float64) bool {
	same := r.Usage == want.Usage && len(r.Answers) == len(want.Answers)
	for id, answer := range want.Answers {
		got, found := r.Answers[id]
		same = same && found && math.Abs(got.Noul-answer.Noul) <= tolerance
		for label, p := range answer.Probabilities {
			same = same && math.Abs(got.Probabilities[label]-p) <= tolerance
		}
	}
	return same
}
