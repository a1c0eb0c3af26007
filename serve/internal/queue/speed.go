package queue

import (
	"math"
	"math/bits"
	"time"
)

const (
	// unmeasuredRate is assumed until a model's first pass, in seconds a token.
	unmeasuredRate = 1e-4
	// fading is the device time over which a measurement loses most of its weight.
	fading = 5 * time.Second
	// Evictions fade evictionHaste times as fast, since they begin as soon as the line outgrows the cache.
	evictionHaste = 2
	// trusted is how much device time must have been measured before the queue fills.
	trusted = 2 * time.Second
	// attentionLength is about where a token's attention costs as much as the rest of it.
	attentionLength = 8192
)

// octaves sort counts of tokens into ranges that each end at twice their start.
const octaves = 32

func octave(tokens int) int { return min(bits.Len(uint(tokens)), octaves-1) }

// ratio is of two sums, in which older passes weigh less.
type ratio struct{ over, under float64 }

func (r *ratio) add(over, under float64, took time.Duration) {
	kept := math.Exp(-took.Seconds() / fading.Seconds())
	r.over, r.under = r.over*kept+over, r.under*kept+under
}

func (r *ratio) known() bool    { return r.under > 0 }
func (r *ratio) value() float64 { return r.over / r.under }

// speed predicts device time. A token costs more in a very short piece and in a
// very long one, so each model has a rate for each octave of length.
type speed struct {
	rates map[Model]*[octaves]ratio
	// surprise is time taken over time predicted. It carries a slowdown of the
	// whole machine to the lengths that have not run since.
	surprise ratio
	// evicted is the share of cached prefixes, by tokens, that were gone when their turn came.
	evicted  ratio
	overall  ratio
	measured time.Duration
}

func (s *speed) observe(m Model, load load, took time.Duration) {
	if load.tokens == 0 {
		return
	}
	if s.rates[m] == nil {
		s.rates[m] = new([octaves]ratio)
	}
	rate := &s.rates[m][octave(load.length())]
	if rate.known() {
		s.surprise.add(took.Seconds(), rate.value()*float64(load.tokens), took)
	}
	rate.add(took.Seconds(), float64(load.tokens), took)
}

// count takes in a whole pass.
func (s *speed) count(tokens int, took time.Duration) {
	s.overall.add(float64(tokens), took.Seconds(), took)
	s.measured += took
}

func times(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

// cost is the time for one run of tokens in pieces of a length.
func (s *speed) cost(m Model, tokens, length int) time.Duration {
	seconds := float64(tokens) * s.rate(m, octave(length))
	if s.surprise.known() {
		seconds *= max(1, s.surprise.value())
	}
	return time.Duration(math.Round(min(seconds, 1e6) * float64(time.Second)))
}

// rereading is the likely time for the cached prefixes that some tokens count on, in
// pieces like those of a sample.
func (s *speed) rereading(m Model, tokens int, sample load) time.Duration {
	if sample.cached == 0 || !s.evicted.known() {
		return 0
	}
	perToken := float64(sample.cached) / float64(max(sample.tokens, 1))
	whole := int(float64(sample.length()) * (1 + perToken))
	return times(s.cost(m, tokens, whole), perToken*s.evicted.value())
}

// rate goes by the nearest length that was measured.
func (s *speed) rate(m Model, wanted int) float64 {
	rates := s.rates[m]
	for distance := 0; rates != nil && distance < octaves; distance++ {
		if shorter := wanted - distance; shorter >= 0 && rates[shorter].known() {
			return rates[shorter].value() * (math.Ldexp(1, wanted) + attentionLength) / (math.Ldexp(1, shorter) + attentionLength)
		}
		if longer := wanted + distance; longer < octaves && rates[longer].known() {
			return rates[longer].value()
		}
	}
	return unmeasuredRate
}

// tokensIn is how many tokens the device has lately computed in such a time.
func (s *speed) tokensIn(d time.Duration) int {
	if !s.overall.known() {
		return int(math.Round(d.Seconds() / unmeasuredRate))
	}
	return int(math.Round(d.Seconds() * s.overall.value()))
}
