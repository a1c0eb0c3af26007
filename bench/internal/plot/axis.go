package plot

import (
	"math"
	"slices"
)

// Axis maps values to a share of the plot's width or height.
type Axis struct {
	Title string
	// Ticks ascend, and the first and the last are the ends of the axis.
	Ticks  []float64
	Log    bool
	Format func(float64) string
}

func (a Axis) share(value float64) float64 {
	low, high := a.Ticks[0], a.Ticks[len(a.Ticks)-1]
	if a.Log {
		return math.Log(value/low) / math.Log(high/low)
	}
	return (value - low) / (high - low)
}

// Linear returns an axis that covers low to high in about five round steps.
func Linear(title string, low, high float64, format func(float64) string) Axis {
	if high <= low {
		high = low + 1
	}
	a := Axis{Title: title, Format: format}
	step := roundUp((high - low) / 5)
	for i := math.Floor(low/step + 1e-9); i <= math.Ceil(high/step-1e-9); i++ {
		a.Ticks = append(a.Ticks, i*step)
	}
	return a
}

// roundUp returns the next of 1, 2 or 5 times a power of ten.
func roundUp(value float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(value)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*decade >= value*(1-1e-9) {
			return multiple * decade
		}
	}
	return 10 * decade
}

// Logarithmic returns an axis that covers positive values with at most seven powers of ten.
func Logarithmic(title string, values []float64, format func(float64) string) Axis {
	a := Axis{Title: title + " (log scale)", Log: true, Format: format}
	low, high := math.Floor(math.Log10(slices.Min(values))), math.Ceil(math.Log10(slices.Max(values)))
	high = max(high, low+1)
	step := math.Ceil((high - low) / 6)
	for exponent := low; exponent < high+step; exponent += step {
		a.Ticks = append(a.Ticks, math.Pow(10, exponent))
	}
	return a
}

// Fit returns an axis for values that are not negative: linear from zero, or
// logarithmic where that would crowd the small ones into a corner.
func Fit(title string, values []float64, format func(float64) string) Axis {
	if low := slices.Min(values); low > 0 && slices.Max(values) > 25*low {
		return Logarithmic(title, values, format)
	}
	return Linear(title, 0, slices.Max(values)*1.05, format)
}
