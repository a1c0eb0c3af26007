package catalog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"gonum.org/v1/gonum/stat"

	"gavel/internal/progress"
	"gavel/model"
	"gavel/model/device"
)

// probeVersion changes with the probe set, or with the meaning of a trial.
const probeVersion = 6

// trial is how one precision did on the probe set.
type trial struct {
	// Error is the rms logit error after temperature, on the worst kind of question.
	// Beyond the limit it is a lower bound, since the probe stops there.
	Error float64 `json:"error"`
	// Failure says why there were no answers.
	Failure string `json:"failure,omitempty"`
	// skipped says why it was not tried.
	skipped string
}

// probe compares precisions with a reference, with one in memory at a time.
type probe struct {
	load      func(context.Context, device.Precision) (model.Model, error)
	reference device.Precision
	log       io.Writer
	// want has the reference's answers, from the first trial on.
	want []scoredRow
	// tried has the trials so far.
	tried map[device.Precision]trial
}

// scoredRow is a question of the probe set, with one precision's logits.
type scoredRow struct {
	model.Row
	logits []float32
}

// byQuestion splits a row that holds several questions, since each has a softmax of its own.
func byQuestion(row model.Row, logits []float32) (scored []scoredRow) {
	if row.Questions == nil {
		return []scoredRow{{row, logits}}
	}
	for _, q := range row.Questions {
		count := len(q.Options)
		own := model.Row{Type: q.Type, Markers: row.Markers[:count], Temperature: row.Temperature}
		scored = append(scored, scoredRow{own, logits[:count]})
		row.Markers, logits = row.Markers[count:], logits[count:]
	}
	return scored
}

// isClear reports whether the answers so far settle a verdict: the other questions cannot
// bring the error back within the limit, or it is far below that on enough of them.
func isClear(got, want []scoredRow, limit float64) bool {
	const enoughQuestions, farBelow = 12, 0.25
	if !(logitError(got, want) <= limit) {
		return true
	}
	return len(got) >= enoughQuestions && logitError(got, want[:len(got)]) < farBelow*limit
}

// try measures a candidate until its verdict is clear.
func (p *probe) try(ctx context.Context, candidate device.Precision, limit float64) (trial, error) {
	if p.want == nil {
		want, err := p.answer(ctx, p.reference, func([]scoredRow) bool { return false })
		if err != nil {
			return trial{}, err
		}
		p.want = want
	}
	got, err := p.answer(ctx, candidate, func(got []scoredRow) bool { return isClear(got, p.want, limit) })
	measured := logitError(got, p.want)
	if err == nil && measured <= limit {
		measured = logitError(got, p.want[:len(got)])
	}
	if err == nil && (math.IsNaN(measured) || math.IsInf(measured, 0)) {
		err = errors.New("its logits are not finite")
	}
	if err != nil {
		return trial{Failure: err.Error()}, ctx.Err()
	}
	return trial{Error: measured}, nil
}

// answer asks the probe set in one precision, until it has enough.
func (p *probe) answer(
	ctx context.Context, precision device.Precision, enough func([]scoredRow) bool,
) (scored []scoredRow, err error) {
	requests := probeRequests()
	bar := progress.Steps(p.log, "measuring "+string(precision), len(requests))
	defer bar.Done()
	m, err := p.load(ctx, precision)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	run := func(ctx context.Context, rows []model.Row) ([]model.Output, error) {
		outputs, err := m.Run(ctx, rows)
		for i, output := range outputs {
			scored = append(scored, byQuestion(rows[i], output.Logits)...)
		}
		return outputs, err
	}
	for _, request := range requests {
		if fit := m.Info().Fit; fit != nil && fit.Closed {
			request.Questions = fit.Trained[:1] // It would refuse the probe's own.
		}
		_, err := m.Answer(ctx, request, run)
		if err != nil || enough(scored) {
			return scored, err
		}
		bar.Add(1)
	}
	return scored, nil
}

// kind is a kind of question. A checkpoint may have a temperature for each.
type kind struct {
	model.Type
	manyOptions bool
}

func kindOf(row model.Row) kind {
	return kind{row.Type, row.Type == model.Choice && len(row.Markers) > 10}
}

// logitError is [trial.Error]. The questions that got lacks count as exact.
func logitError(got, want []scoredRow) (worst float64) {
	var all []float64
	ofKind, sharpest := map[kind][]float64{}, map[kind]float64{}
	for q, row := range want {
		k, variance := kindOf(row.Row), 0.0
		if q < len(got) {
			variance = errorVariance(got[q].logits, row.logits)
		}
		all = append(all, variance)
		ofKind[k] = append(ofKind[k], variance)
		sharpest[k] = min(cmp.Or(sharpest[k], math.Inf(1)), cmp.Or(row.Temperature, 1))
	}
	for k, variances := range ofKind {
		// Ten questions can miss the rare large errors, so no kind counts as better than all together.
		variance := max(stat.Mean(variances, nil), stat.Mean(all, nil))
		worst = max(worst, math.Sqrt(variance)/sharpest[k])
	}
	return worst
}

// errorVariance leaves out the mean difference, which softmax ignores.
func errorVariance(got, want []float32) float64 {
	differences := make([]float64, len(want))
	for i := range want {
		differences[i] = float64(got[i]) - float64(want[i])
	}
	return stat.Variance(differences, nil)
}
