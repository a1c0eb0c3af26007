package head

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/bert"
	"gavel/model/internal/orders"
	"gavel/model/internal/work"
)

// loaded is a head with its encoder on a device.
type loaded struct {
	*Head
	info     model.Info
	encoder  *sharedEncoder
	byDigest map[string]*Question
	// sensitivity is the largest of any question.
	sensitivity float64
}

func newLoaded(h *Head, info model.Info, encoder *sharedEncoder) *loaded {
	m := &loaded{Head: h, info: info, encoder: encoder, byDigest: map[string]*Question{}}
	m.info.Fit = &model.Fit{Closed: true}
	for _, q := range h.Questions {
		fitted := model.FittedQuestion{ID: q.ID, Digest: q.Digest(), Threshold: q.Threshold}
		m.info.Fit.Questions = append(m.info.Fit.Questions, fitted)
		m.info.Fit.Trained = append(m.info.Fit.Trained, q.Question)
		m.byDigest[fitted.Digest] = q
		m.sensitivity = max(m.sensitivity, q.sensitivity())
	}
	return m
}

func (m *loaded) Info() model.Info { return m.info }

func (m *loaded) Close() error { return m.encoder.release() }

// Run gives each row's vector in place of logits, since a long text's pieces are joined before the head.
func (m *loaded) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	pieces := make([][]int32, len(rows))
	for i, row := range rows {
		if len(row.Tokens) == 0 || len(row.Tokens) > m.encoder.Longest() {
			return nil, fmt.Errorf("row %d has %d tokens, and needs 1 to %d", i, len(row.Tokens), m.encoder.Longest())
		}
		pieces[i] = row.Tokens
	}
	vectors, err := m.encoder.Run(ctx, pieces)
	if err != nil {
		return nil, err
	}
	outputs := make([]model.Output, len(rows))
	for i, vector := range vectors {
		outputs[i].Logits = vector
	}
	return outputs, nil
}

func (m *loaded) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	known := make([]*Question, len(request.Questions))
	for i, q := range request.Questions {
		known[i] = m.byDigest[q.Digest()]
		if known[i] == nil {
			return nil, m.info.Fit.Unknown(q)
		}
	}
	tokens, err := work.AllowanceOf(request).Encode(m.encoder.Tokenizer, Text(request.State))
	if err != nil {
		return nil, err
	}
	rows, err := m.rows(request, tokens)
	if err != nil {
		return nil, err
	}
	result := &model.Result{Usage: model.Usage{StateTokens: len(tokens)}}
	outputs, err := work.Run(ctx, run, rows, &result.Usage, m.encoder.CheckWeights)
	if err != nil {
		return nil, err
	}
	vector, err := m.join(outputs)
	if err != nil {
		return nil, err
	}

	ngrams, similarities := m.NGrams.Features(tokens), m.Similarities(vector)
	for i, asked := range request.Questions {
		q := known[i]
		logits := q.inOrderOf(asked, q.Logits(vector, ngrams))
		asked.OptionOrder = nil // No order of the options changes a head's answer.
		answer, err := model.NewAnswer(asked, logits, q.Temperature*cmp.Or(request.Temperature, 1))
		if err != nil {
			return nil, err
		}
		q.Flatten(answer.Probabilities, q.Nearest(similarities))
		if request.Orders > 0 {
			answer.Orders = orders.Count(asked, request.Orders)
			answer.OrdersAgreed = answer.Orders
		}
		result.Answers = append(result.Answers, answer)
	}
	return result, nil
}

// rows holds the whole text under every overflow policy but the one that asks for a refusal.
func (m *loaded) rows(request *model.Request, tokens []int32) ([]model.Row, error) {
	var rows []model.Row
	total := 0
	for _, piece := range m.encoder.Rows(tokens) {
		// This temperature turns the precision probe's error in the vector into one in the logits.
		rows = append(rows, model.Row{Tokens: piece, Temperature: 1 / m.sensitivity})
		total += len(piece)
	}
	if len(rows) > 1 && request.Overflow == model.OverflowError {
		return nil, &model.TooLongError{
			What: "the state", Tokens: len(tokens), Limit: m.encoder.Capacity(),
			Remedy: `shorten it, or set "overflow" to "fit", which reads it in pieces`,
		}
	}
	return rows, work.Check(request, len(rows), total)
}

func (m *loaded) join(outputs []model.Output) ([]float32, error) {
	vectors := make([][]float32, len(outputs))
	for i, output := range outputs {
		if len(output.Logits) != m.encoder.Width() {
			return nil, fmt.Errorf("a row has %d outputs, and needs %d", len(output.Logits), m.encoder.Width())
		}
		vectors[i] = output.Logits
	}
	return bert.UnitMean(vectors), nil
}

// inOrderOf arranges q's logits for a request, which may list a choice's options in another order.
func (q *Question) inOrderOf(asked model.Question, logits []float32) []float32 {
	arranged := slices.Clone(logits)
	for i, option := range asked.Options {
		if q.Options[i].Label != option.Label {
			own := slices.IndexFunc(q.Options, func(o model.Option) bool { return o.Label == option.Label })
			arranged[i] = logits[own]
		}
	}
	return arranged
}
