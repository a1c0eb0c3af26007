package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
)

var errRefused = errors.New("refused, with leave to retry")

var vocabulary = strings.Fields("the order was late and I want a refund for my broken card because nobody answers about payment or delivery today")

// probe is a request, and the reply that it got alone.
type probe struct {
	body  string
	alone reply
}

type reply struct {
	Answers map[string]struct {
		Noul          float64
		Probabilities map[string]float64
	}
	Usage struct {
		Tokens int `json:"input_tokens"`
	}
}

// newProbe makes up a request and sends it. The server must be idle.
func newProbe(ctx context.Context, s *server, id, words, questions int) (*probe, error) {
	random := rand.New(rand.NewPCG(1, uint64(id)))
	state := make([]string, words)
	for i := range state {
		state[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	kinds := []string{
		`"type": "choice", "criteria": ["billing", "shipping", "other"]`, `"type": "noul"`, `"type": "score", "criteria": ["calm", "annoyed", "angry"]`,
	}
	asked := make([]string, questions)
	for i := range asked {
		asked[i] = fmt.Sprintf(`"q%d.%d": {%s, "instructions": "Is it about %s?"}`, id, i, kinds[i%len(kinds)], state[i%words])
	}
	p := &probe{body: fmt.Sprintf(`{"state": %q, "questions": {%s}}`, strings.Join(state, " "), strings.Join(asked, ", "))}
	var err error
	if p.alone, err = p.send(ctx, s); err == nil && len(p.alone.Answers) != questions {
		err = fmt.Errorf("%d questions got %d answers", questions, len(p.alone.Answers))
	}
	return p, err
}

func (p *probe) send(ctx context.Context, s *server) (got reply, err error) {
	status, header, body, err := s.call(ctx, "/v1/systemone", p.body)
	switch {
	case err != nil:
		return got, err
	case status == 529 && header.Get("Retry-After") != "":
		return got, errRefused
	case status != http.StatusOK:
		return got, fmt.Errorf("status %d: %s", status, body)
	}
	err = json.Unmarshal(body, &got)
	return got, err
}

// check returns nil if the request gets its own answer again.
func (p *probe) check(ctx context.Context, s *server, tolerance float64) error {
	got, err := p.send(ctx, s)
	if err != nil {
		return err
	}
	if !got.matches(p.alone, tolerance) {
		return fmt.Errorf("a request got %v under load, and %v alone", got, p.alone)
	}
	return nil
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
