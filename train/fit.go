package train

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"gavel/internal/progress"
	"gavel/internal/stats"
	"gavel/model/head"
	"gavel/train/internal/logistic"
)

const (
	// mostNGrams bounds a folder's size. On 7,500 rows, keeping all 48,000 gained nothing.
	mostNGrams = 1 << 15
	// intercept is a constant feature. Its weight is penalised like any other.
	intercept = 0.25
	// enoughHeldOut rows tell two regularisations apart, so a large file spends fewer folds on that.
	enoughHeldOut = 1500
)

// paths are the regularisations that are tried. Along a path, a fit starts where the last one ended.
// Noisy labels want a small C, and options that differ in their words more than in their
// meaning a large one for the n-grams.
var paths = [][]logistic.Penalty{
	{{C: 1, SparseC: 1}, {C: 10, SparseC: 10}, {C: 100, SparseC: 100}},
	{{C: 100, SparseC: 400}},
}

// limits: a fit usually ends within six passes, and a smaller tolerance changes next to no answer. One that
// takes far more has a large C for labels that contradict each other, and will lose the search.
var limits = logistic.Limits{Tolerance: 0.03, Passes: 25}

func fitHead(ctx context.Context, c Config, tasks []*task, texts []*text) (*head.Head, *Report, error) {
	tokens := make([][]int32, len(texts))
	for i, t := range texts {
		tokens[i] = t.tokens
	}
	h := &head.Head{NGrams: head.FitNGrams(tokens, mostNGrams)}
	centring := fitCentring(texts)
	for _, t := range texts {
		t.ngrams = h.NGrams.Features(t.tokens)
		t.centred = centring.apply(t.vector)
	}
	for _, t := range tasks {
		h.Questions = append(h.Questions, &head.Question{Question: t.Question})
	}
	keepExamples(h, tasks, c.Threads)

	report := &Report{}
	for i, t := range tasks {
		f := newFitter(t, len(h.NGrams.Known), c.Threads)
		f.bar = progress.Steps(c.Log, "fitting "+t.shortID(), f.fits())
		result, err := f.run(ctx)
		f.bar.Done()
		if err != nil {
			return nil, nil, err
		}
		q := h.Questions[i]
		q.Sparse = result.model.Sparse
		q.Dense, q.Bias = centring.undo(result.model.Dense)
		outcome := calibrate(t, result.heldOut, c.Accuracy)
		q.Calibration = outcome.Calibration
		report.Questions = append(report.Questions, newQuestionReport(t, result, outcome, c.Accuracy))
	}
	return h, report, nil
}

// centring moves the vectors' mean to 0, and scales them back to a length of about 1. Encoders
// differ in how alike they make all texts, and this gives each the same weight against the n-grams.
type centring struct {
	mean  []float32
	scale float32
}

func fitCentring(texts []*text) centring {
	sum := make([]float64, len(texts[0].vector))
	for _, t := range texts {
		for i, x := range t.vector {
			sum[i] += float64(x)
		}
	}
	floats.Scale(1/float64(len(texts)), sum)
	variance := max(1-floats.Dot(sum, sum), 1e-3)
	c := centring{scale: float32(1 / math.Sqrt(variance))}
	for _, mean := range sum {
		c.mean = append(c.mean, float32(mean))
	}
	return c
}

func (c centring) apply(vector []float32) []float32 {
	centred := make([]float32, 0, len(vector)+1)
	for i, x := range vector {
		centred = append(centred, (x-c.mean[i])*c.scale)
	}
	return append(centred, intercept)
}

// undo turns weights for centred vectors into weights and biases for the encoder's own.
func (c centring) undo(weights []float32) (dense, biases []float32) {
	for option := range slices.Chunk(weights, len(c.mean)+1) {
		bias := option[len(c.mean)] * intercept
		for i, mean := range c.mean {
			dense = append(dense, option[i]*c.scale)
			bias -= option[i] * c.scale * mean
		}
		biases = append(biases, bias)
	}
	return dense, biases
}

// fitter cross-validates one question.
type fitter struct {
	*task
	// rows are the examples, and then the hints.
	rows            []logistic.Row
	ngrams, threads int
	// searchFolds is how many folds choose the regularisation.
	searchFolds int
	bar         *progress.Bar
}

// fitted is a question's model, and the forecasts of the models that had not seen each example.
type fitted struct {
	penalty logistic.Penalty
	model   *logistic.Model
	// heldOut follows the examples. So does fromHalf, whose models learnt from half as many. It has
	// only the folds of the search.
	heldOut, fromHalf []stats.Forecast
}

func newFitter(t *task, ngrams, threads int) *fitter {
	f := &fitter{task: t, ngrams: ngrams, threads: threads}
	f.searchFolds = min(folds, 1+enoughHeldOut*folds/len(t.examples))
	add := func(t *text, target []float32) {
		f.rows = append(f.rows, logistic.Row{
			Dense: t.centred, Indices: t.ngrams.Indices, Values: t.ngrams.Values, Target: target,
		})
	}
	for _, e := range t.examples {
		add(e.text, e.target)
	}
	if !t.hintsAreMeaningful() {
		return f
	}
	for option, hint := range t.hints {
		target := make([]float32, len(t.Options))
		target[option] = 1
		add(hint, target)
	}
	return f
}

// fits counts the search's, the other folds', the halves' and the last.
func (f *fitter) fits() int { return f.searchFolds*len(slices.Concat(paths...)) + folds + 1 }

func (f *fitter) run(ctx context.Context) (*fitted, error) {
	result, err := f.search(ctx)
	if err != nil {
		return nil, err
	}
	result.fromHalf = make([]stats.Forecast, len(f.examples))
	var group errgroup.Group
	group.SetLimit(f.threads)
	group.Go(func() error {
		result.model = logistic.New(f.rows, f.ngrams)
		return f.fit(ctx, result.model, result.penalty, func(*example) bool { return true })
	})
	for fold := range folds {
		forecasts, learns := result.heldOut, outside(fold)
		if fold < f.searchFolds {
			forecasts = result.fromHalf
			learns = func(e *example) bool { return e.fold != fold && e.rank%2 == 0 }
		}
		group.Go(func() error {
			m := logistic.New(f.rows, f.ngrams)
			err := f.fit(ctx, m, result.penalty, learns)
			f.forecast(forecasts, m, fold)
			return err
		})
	}
	return result, group.Wait()
}

// search finds the regularisation with the least held-out log loss, each at its own best temperature.
func (f *fitter) search(ctx context.Context) (*fitted, error) {
	var candidates []*fitted
	var group errgroup.Group
	group.SetLimit(f.threads)
	for _, penalties := range paths {
		var path []*fitted
		for _, penalty := range penalties {
			heldOut := make([]stats.Forecast, len(f.examples))
			path = append(path, &fitted{penalty: penalty, heldOut: heldOut})
		}
		candidates = append(candidates, path...)
		for fold := range f.searchFolds {
			group.Go(func() error {
				m := logistic.New(f.rows, f.ngrams)
				for _, candidate := range path {
					if err := f.fit(ctx, m, candidate.penalty, outside(fold)); err != nil {
						return err
					}
					f.forecast(candidate.heldOut, m, fold)
				}
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	losses := make([]float64, len(candidates))
	for i, candidate := range candidates {
		made := slices.DeleteFunc(slices.Clone(candidate.heldOut), isMissing)
		losses[i] = stats.LogLoss(stats.Tempered(made, fitTemperature(made)))
	}
	return candidates[floats.MinIdx(losses)], nil
}

func outside(fold int) func(*example) bool { return func(e *example) bool { return e.fold != fold } }

func isMissing(f stats.Forecast) bool { return f.Probabilities == nil }

// fit has m learn from the hints and from some of the examples.
func (f *fitter) fit(ctx context.Context, m *logistic.Model, p logistic.Penalty, learns func(*example) bool) error {
	defer f.bar.Add(1)
	var members []int
	for i := range f.rows {
		if i >= len(f.examples) || learns(f.examples[i]) {
			members = append(members, i)
		}
	}
	return m.Fit(ctx, members, p, limits)
}

// forecast fills in the places of one fold.
func (f *fitter) forecast(forecasts []stats.Forecast, m *logistic.Model, fold int) {
	for i, e := range f.examples {
		if e.fold == fold {
			forecasts[i] = stats.NewForecast(m.Probabilities(&f.rows[i]), e.truth)
		}
	}
}
