// Package mapika is the family of Mapika's decider, which is no relation of Strands Decider.
// It is a Qwen language model with no head of its own. A row is the state and a question
// with lettered options, and ends where the answer's letter would come:
//
//	h = Qwen(state, then one question) at its last token
//	logit of an option = output embedding of its letter · h
//
// With isolated levels, each level of a score is a row that asks whether it fits, and
//
//	p(level) = p(yes | level) / Σ p(yes | each level)
//
// prompt.go has the text, and rows.go its tokens.
package mapika

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"gavel/model"
	"gavel/model/family"
	"gavel/model/internal/configfile"
	"gavel/model/internal/orders"
	"gavel/model/internal/qwenrun"
	"gavel/model/nn"
	"gavel/tokenize"
	"gavel/weights"
)

// inspect reads the small files of a checkpoint.
func inspect(ctx context.Context, source weights.Source, options family.Options) (family.Checkpoint, error) {
	c := &config{Temperature: 1, NeutralizeNone: true, Layout: "plain"}
	if err := configfile.Read(ctx, source, configFile, c); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", configFile, err)
	}
	return qwenrun.Inspect(ctx, qwenrun.Description{
		Family: "mapika", Source: source, Options: options, Marker: configFile,
		OutputEmbedding: true, Head: letterHead, Answers: c.answers, Notes: c.notes(),
		Layout: func(tokenizer tokenize.Tokenizer) (qwenrun.Layout, error) {
			b, err := newRowBuilder(tokenizer, c)
			return b.rows, err
		},
	})
}

func letterHead(parts qwenrun.Parts) qwenrun.Head {
	letters := letterTokens(parts.Tokenizer)
	logits := func(_ *nn.Pass, row model.Row, vectors [][]float32) []float32 {
		all := make([]float32, len(row.Markers))
		for slot := range all {
			all[slot] = float32(qwenrun.Dot(parts.OutputRow(letters[slot]), vectors[0]))
		}
		return all
	}
	return qwenrun.Head{Positions: qwenrun.LastPosition, Logits: logits}
}

// answers first makes one row of each score's isolated levels, with log p(yes) as their logits.
func (c *config) answers(request *model.Request, rows []model.Row, outputs []model.Output) ([]model.Answer, error) {
	var joinedRows []model.Row
	var joined []model.Output
	for _, q := range request.Questions {
		count := orders.Count(q, request.Orders)
		if c.isolates(q) {
			count = len(q.Options)
			joinedRows = append(joinedRows, model.Row{Temperature: 1})
			joined = append(joined, model.Output{Logits: logFits(outputs[:count], rows[0].Temperature)})
		} else {
			joinedRows = append(joinedRows, rows[:count]...)
			joined = append(joined, outputs[:count]...)
		}
		rows, outputs = rows[count:], outputs[count:]
	}
	return qwenrun.RowPerQuestion(request, joinedRows, joined)
}

func logFits(levels []model.Output, temperature float64) []float32 {
	fits := make([]float32, len(levels))
	for i, level := range levels {
		no, yes := float64(level.Logits[0])/temperature, float64(level.Logits[1])/temperature
		fits[i] = float32(yes - floats.LogSumExp([]float64{no, yes}))
	}
	return fits
}
