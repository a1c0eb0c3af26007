package train

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"gavel/internal/stats"
	"gavel/model"
	"gavel/model/head"
)

const (
	// A head keeps the vectors of keptExamples texts, and of keptPerOption more where an option is
	// rare. That bounds the time of an answer, and keeps the time of training linear in the rows.
	keptExamples  = 1024
	keptPerOption = 4
	// flatShare of the texts that are like the training rows get a flat answer all the same.
	flatShare = 0.02
	// However accurate a head is, unsureShare of its answers fall under its threshold, unless they reach
	// sureEnough. Texts that are off its topic, but not far off, get such answers.
	unsureShare = 0.07
	sureEnough  = 0.95
	// Noise is fitted only if it raises the log-likelihood by minNoiseGain. A few odd labels
	// would otherwise sharpen every answer, those to off-topic texts too.
	minNoiseGain = 15
)

// keepExamples gives the head its sample of vectors, and each example its nearest other one.
func keepExamples(h *head.Head, tasks []*task, threads int) {
	places := map[*text]int32{}
	for i, t := range tasks {
		for n, e := range t.examples {
			if n >= keptExamples && e.rank >= keptPerOption {
				continue
			}
			if _, kept := places[e.text]; !kept {
				places[e.text] = int32(len(places))
				h.Examples = append(h.Examples, e.vector...)
			}
			h.Questions[i].Examples = append(h.Questions[i].Examples, places[e.text])
		}
	}
	for i, t := range tasks {
		var group sync.WaitGroup
		for chunk := range slices.Chunk(t.examples, 1+len(t.examples)/threads) {
			group.Go(func() {
				for _, e := range chunk {
					similarities := h.Similarities(e.vector)
					if own, kept := places[e.text]; kept {
						similarities[own] = -1
					}
					e.nearest = h.Questions[i].Nearest(similarities)
				}
			})
		}
		group.Wait()
	}
}

// calibrated is a question's calibration, and the held-out forecasts under it.
type calibrated struct {
	head.Calibration
	// tempered are the regression's, and answers as a server would give them.
	tempered, answers []stats.Forecast
}

func calibrate(t *task, heldOut []stats.Forecast, accuracy float64) calibrated {
	var c calibrated
	c.Temperature, c.Noise = fitNoise(heldOut, fitTemperature(heldOut))
	c.tempered = stats.Tempered(heldOut, c.Temperature)
	similarities := make([]float64, len(t.examples))
	for i, e := range t.examples {
		similarities[i] = e.nearest
	}
	c.MinSimilarity = min(lowQuantile(similarities, flatShare), 0.999)
	for i, f := range c.tempered {
		f.Probabilities = slices.Clone(f.Probabilities)
		c.Flatten(f.Probabilities, similarities[i])
		c.answers = append(c.answers, f)
	}
	c.Threshold = fitThreshold(c.answers, accuracy, c.Noise)
	return c
}

// fitThreshold returns the least at which the answers reach the accuracy, both as counted and by their
// own probabilities. In a small sample, the count alone would often be luck.
func fitThreshold(answers []stats.Forecast, accuracy, noise float64) float64 {
	counted, found := stats.FitThreshold(answers, stats.TopProbability, accuracy)
	tops := make([]float64, len(answers))
	for i, answer := range answers {
		tops[i] = stats.TopProbability(answer)
	}
	slices.Sort(tops)
	unsure := min(lowQuantile(tops, unsureShare), sureEnough-noise)
	for sum := floats.Sum(tops); len(tops) > 0 && sum < accuracy*float64(len(tops)); tops = tops[1:] {
		sum -= tops[0]
	}
	if !found || len(tops) < stats.MinKept {
		return model.NoThreshold
	}
	return max(counted, math.Floor(1e4*max(tops[0], unsure))/1e4)
}

// lowQuantile returns the value under which a new one falls with at most the given
// probability, or the least of too few.
func lowQuantile(values []float64, share float64) float64 {
	rank := int(share*float64(len(values)+1)) - 1
	return slices.Sorted(slices.Values(values))[max(rank, 0)]
}

// fitTemperature always finds one. A sample with no errors is consistent with an error rate of
// three in its size, so errors are added up to that number, on an answer of the usual sureness.
func fitTemperature(forecasts []stats.Forecast) float64 {
	missing := stats.MinWrong - (len(forecasts) - stats.CountRight(forecasts))
	if missing > 0 {
		forecasts = slices.SortedFunc(slices.Values(forecasts), func(a, b stats.Forecast) int {
			return cmp.Compare(stats.TopProbability(a), stats.TopProbability(b))
		})
		mistake := forecasts[len(forecasts)/2]
		others := slices.Clone(mistake.Probabilities)
		others[mistake.Chosen] = -1
		mistake.Truth = floats.MaxIdx(others)
		forecasts = append(forecasts, slices.Repeat([]stats.Forecast{mistake}, missing)...)
	}
	if temperature, err := stats.FitTemperature(forecasts); err == nil {
		return temperature
	}
	// The best lies beyond one of the bounds.
	loss := func(temperature float64) float64 { return stats.LogLoss(stats.Tempered(forecasts, temperature)) }
	if loss(stats.MinTemperature) < loss(stats.MaxTemperature) {
		return stats.MinTemperature
	}
	return stats.MaxTemperature
}

// fitNoise finds the share of random labels, and the lower temperature, that explain the labels best.
// A temperature alone answers wrong labels by doubting every close call far too much.
func fitNoise(forecasts []stats.Forecast, plain float64) (temperature, noise float64) {
	n, chance := float64(len(forecasts)), 1/float64(len(forecasts[0].Probabilities))
	temperature = plain
	best := minNoiseGain - n*stats.LogLoss(stats.Tempered(forecasts, plain))
	for _, factor := range []float64{0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3} {
		tempered := stats.Tempered(forecasts, factor*plain)
		// Expectation-maximisation: the share is the mean probability that a label is random.
		share, likelihood := 0.1, 0.0
		for range 30 {
			var random float64
			likelihood = 0
			for _, f := range tempered {
				p := (1-share)*f.Probabilities[f.Truth] + share*chance
				random += share * chance / p
				likelihood += math.Log(p)
			}
			share = random / n
		}
		if likelihood > best {
			best = likelihood
			temperature, noise = factor*plain, share
		}
	}
	return temperature, noise
}
