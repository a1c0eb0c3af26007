package work

import (
	"context"
	_ "embed"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"gavel/model"
)

// samplesJSON is the model-written calibration set. The precision probe scores int8 on other text.
//
//go:embed samples.json
var samplesJSON []byte

type sample struct {
	State, Instructions string
	Type                model.Type
	Options             []string
}

func (s sample) request() *model.Request {
	q := model.Question{ID: "q", Type: s.Type, Instructions: model.Text(s.Instructions)}
	for i, text := range s.Options {
		option := model.Option{Label: text}
		if q.Type == model.Score {
			option = model.Option{Label: strconv.Itoa(i), Description: model.Text(text)}
		}
		q.Options = append(q.Options, option)
	}
	return &model.Request{State: model.Text(s.State), Questions: []model.Question{q}, Overflow: model.OverflowTruncate}
}

// Sample returns the rows on which a model's int8 is calibrated. They have no
// prefix, and are cut to one length, so that their batch has no padding.
func Sample(ctx context.Context, m model.Model) (rows []model.Row, length int, err error) {
	var samples []sample
	if err := json.Unmarshal(samplesJSON, &samples); err != nil {
		return nil, 0, err
	}
	length = math.MaxInt
	collect := func(_ context.Context, given []model.Row) (outputs []model.Output, _ error) {
		for _, row := range given {
			rows = append(rows, row)
			length = min(length, len(row.Prefix)+len(row.Tokens))
			outputs = append(outputs, model.Output{Logits: make([]float32, len(row.Markers))})
		}
		return outputs, nil
	}
	for _, s := range samples {
		// A checkpoint with very short rows refuses some.
		if _, refusal := m.Answer(ctx, s.request(), collect); refusal != nil {
			err = refusal
		}
	}
	if len(rows) == 0 {
		return nil, 0, err
	}
	for i, row := range rows {
		rows[i] = cut(row, length)
	}
	return rows, length, nil
}

// cut shortens a row's prefix, and then its tokens. Both keep their start, and
// the row its last token.
func cut(row model.Row, length int) model.Row {
	prefix := row.Prefix[:max(length-len(row.Tokens), min(len(row.Prefix), 1))]
	tokens := slices.Concat(prefix, row.Tokens)
	short := model.Row{
		Tokens:     append(tokens[:length-1], tokens[len(tokens)-1]),
		Type:       row.Type,
		OptionsEnd: min(len(prefix)+row.OptionsEnd, length),
	}
	for _, marker := range row.Markers {
		short.Markers = append(short.Markers, min(len(prefix)+marker, length-1))
	}
	return short
}
