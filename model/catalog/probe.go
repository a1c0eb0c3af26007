package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"gavel/internal/progress"
	"gavel/model"
	"gavel/model/device"
)

// probeVersion changes with the probe set, or with the meaning of a trial.
const probeVersion = 1

// probeResult is what is remembered of a checkpoint on a machine. It holds
// measurements and no decision, so that each start decides with the memory that
// is free then.
type probeResult struct {
	// Reference is the precision that the trials were compared with.
	Reference device.Precision `json:"reference"`
	// Seconds is the reference's time on its quickest request. Most are of one
	// size, so that leaves out compiling and most noise.
	Seconds float64 `json:"seconds"`
	// Trials lacks the candidates that the time cap cut off.
	Trials map[device.Precision]trial `json:"trials"`
	Time   time.Time                  `json:"time"`
}

// trial is how one precision did on the probe set.
type trial struct {
	// Error is the rms error of the centred logits, and Tempered that after
	// temperature.
	Error    float64 `json:"error"`
	Tempered float64 `json:"tempered"`
	Seconds  float64 `json:"seconds"`
	// Failure says why it gave no answers.
	Failure string `json:"failure,omitempty"`
}

// sample is a precision's answers to the probe set, question by question.
type sample struct {
	logits, logProbabilities [][]float64
	seconds                  float64
}

// probeCap is a minute for 400 million weights, and up to five for larger ones.
func probeCap(matrixValues int64) time.Duration {
	return time.Duration(min(1+matrixValues/4e8, 5)) * time.Minute
}

// probe compares candidates with the reference, one in memory at a time, until
// ctx's deadline.
func probe(ctx context.Context, load func(context.Context, device.Precision) (model.Model, error), reference device.Precision, candidates []device.Precision, log io.Writer) (probeResult, error) {
	requests := probeRequests()
	bar := progress.Steps(log, "comparing precisions", (1+len(candidates))*len(requests))
	defer bar.Done()
	take := func(precision device.Precision) (sample, error) {
		m, err := load(ctx, precision)
		if err != nil {
			return sample{}, err
		}
		defer m.Close()
		return takeSample(ctx, m, requests, bar)
	}

	result := probeResult{Reference: reference, Trials: map[device.Precision]trial{}, Time: time.Now()}
	want, err := take(reference)
	result.Seconds = want.seconds
	for _, candidate := range candidates {
		if err != nil {
			break
		}
		got, failure := take(candidate)
		switch {
		case failure == nil:
			result.Trials[candidate] = trial{
				Error: centredRMS(got.logits, want.logits), Tempered: centredRMS(got.logProbabilities, want.logProbabilities), Seconds: got.seconds,
			}
		case ctx.Err() == nil && !errors.Is(failure, context.DeadlineExceeded):
			result.Trials[candidate] = trial{Failure: failure.Error()}
		default:
			err = failure
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return result, nil
	}
	return result, err
}

func takeSample(ctx context.Context, m model.Model, requests []*model.Request, bar *progress.Bar) (s sample, err error) {
	quickest := time.Duration(math.MaxInt64)
	for i, request := range requests {
		var outputs []model.Output
		start := time.Now()
		result, err := m.Answer(ctx, request, func(ctx context.Context, rows []model.Row) (_ []model.Output, err error) {
			outputs, err = m.Run(ctx, rows)
			return outputs, err
		})
		if err != nil {
			return s, err
		}
		quickest = min(quickest, time.Since(start))
		s.seconds = quickest.Seconds()
		// The first requests may have waited for the compiler.
		if deadline, ok := ctx.Deadline(); ok && i >= 2 && time.Until(deadline) < quickest*time.Duration(len(requests)-i-1) {
			return s, fmt.Errorf("the probe would take too long: %w", context.DeadlineExceeded)
		}
		for q, answer := range result.Answers {
			var logits, logProbabilities []float64
			for option, probability := range answer.Probabilities {
				logits = append(logits, float64(outputs[q].Logits[option]))
				logProbabilities = append(logProbabilities, math.Log(max(probability, math.SmallestNonzeroFloat64)))
			}
			s.logits, s.logProbabilities = append(s.logits, logits), append(s.logProbabilities, logProbabilities)
		}
		bar.Add(1)
	}
	return s, nil
}

// centredRMS leaves out each question's mean difference, which softmax ignores.
func centredRMS(got, want [][]float64) float64 {
	var total float64
	for q := range want {
		differences := floats.SubTo(make([]float64, len(want[q])), got[q], want[q])
		total += stat.Variance(differences, nil)
	}
	return math.Sqrt(total / float64(len(want)))
}
