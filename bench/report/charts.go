package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gavel/bench/internal/plot"
	"gavel/internal/plain"
	"gavel/internal/stats"
)

// panel holds the charts of one load. All loads in one chart would be a tangle.
type panel struct {
	// Title is empty where there is only the default load.
	Title  string
	Charts []*chart
}

type chart struct {
	Title, Caption string
	// Note follows the chart, where it would seem to contradict another.
	Note string
	// Canvas is nil when nothing that the chart shows is known.
	Canvas *plot.Canvas
	Legend []legendEntry
	// Unknown names the results that are missing from the chart.
	Unknown []string
}

type legendEntry struct{ Class, Text string }

// seriesClass picks one of page.html's 8 colours, and one of its 3 dashes, which let equal lines show through.
func seriesClass(i int) string { return fmt.Sprintf("s%d d%d", i%8, i%3) }

// newChart draws the results that have what it needs, and names the others.
func newChart(title string, results []*result, has func(*result) bool, draw func(*chart, []*result)) *chart {
	c := &chart{Title: title, Unknown: targetsOf(scale{has: has}.lacking(results))}
	if drawn := where(results, has); len(drawn) > 0 {
		draw(c, drawn)
	}
	return c
}

func (c *chart) plot(x, y plot.Axis) *plot.Plot {
	p := plot.New(x, y)
	c.Canvas = &p.Canvas
	return p
}

func (c *chart) explain(r *result, text string) {
	c.Legend = append(c.Legend, legendEntry{r.class, text})
}

func (s *section) charts(results []*result) (charts []*chart) {
	priced, word := s.withLog(results), capital(s.terms.accuracy)
	byCost := newChart(word+" against cost", priced, both(hasAccuracy, hasCost), accuracyByCost)
	byLatency := newChart(word+" against latency", results, both(hasAccuracy, hasTimes), accuracyByLatency)
	latency := newChart("Client beside server latency", results, func(*result) bool { return true }, latencyBars)
	utilization := newChart("Cost against utilization", priced, hasCost, costByUtilization)
	byLatency.Note, latency.Note = medianAgainstMean(results), medianAgainstMean(results)
	switch {
	case slices.Contains(results, s.reference):
		moves := newChart("How far probabilities move", results, hasDrift, movePercentiles)
		drift := newChart("Drift against latency", results, both(hasDrift, hasTimes), driftByLatency)
		charts = []*chart{moves, drift, latency, utilization}
	case s.IsAgent():
		charts = []*chart{newChart("First against final choice", results, hasChoices, choiceBars), byCost, byLatency}
	case s.has(hasAccuracy):
		overall := s.reliability("Reliability", results, func(r *result) metrics { return r.metrics })
		charts = []*chart{byCost, byLatency, latency, utilization, overall}
	default:
		charts = []*chart{latency, utilization}
	}
	for _, c := range s.Cascades {
		if c.Load == results[0].Load && c.isNeeded() {
			charts = append(charts, c.charts()...)
		}
	}
	if results[0] == s.Results[0] && s.has(hasAccuracy) && len(s.topics) > 1 {
		for i, t := range s.topics {
			of := func(r *result) metrics { return r.Questions[i].metrics }
			charts = append(charts, s.reliability("Reliability of "+t.nameAmong(s.topics), results, of))
		}
	}
	return charts
}

func both(one, other func(*result) bool) func(*result) bool {
	return func(r *result) bool { return one(r) && other(r) }
}

func accuracyByCost(c *chart, results []*result) {
	c.Caption = "Bars are 95% intervals."
	if utilizations := utilizationsOf(results); utilizations != nil {
		c.Caption += " Machines are at " + utilizations[0] + " utilization."
	}
	c.scatter(results, "cost per 1,000 attempts", dollarTick, each(results, costScale(0).figure))
}

func accuracyByLatency(c *chart, results []*result) {
	c.Caption = "Medians. Bars are 95% intervals."
	c.scatter(results, "median client latency, ms", tick, each(results, medianScale.figure))
}

func (c *chart) scatter(results []*result, title string, format func(float64) string, xs []float64) {
	low, high := 1.0, 0.0
	for _, r := range results {
		low, high = min(low, r.Accuracy.Low), max(high, r.Accuracy.High)
	}
	p := c.plot(plot.Fit(title, xs, format), plot.Linear(results[0].section.terms.accuracy, low, high, plain.Percent))
	for i, r := range results {
		a := r.Accuracy
		p.Curve("whisker "+r.class, plot.Point{X: xs[i], Y: a.Low}, plot.Point{X: xs[i], Y: a.High})
		tip := fmt.Sprintf("%s: %s at %s", r.Target, a.percent(), format(xs[i]))
		p.Mark(r.class, tip, plot.Point{X: xs[i], Y: a.Share}, 4.5)
	}
	// Few short names fit beside their dots. Otherwise the dots get numbers.
	numbered := len(results) > 6 || slices.ContainsFunc(results, func(r *result) bool { return len(r.Target) > 28 })
	for i, r := range results {
		label, key := plain.Line(r.Target), r.Target
		if numbered {
			label = strconv.Itoa(slices.Index(r.section.withLog(r.peers()), r) + 1)
			key = label + ": " + key
		}
		placed := p.Label(r.class, label, plot.Point{X: xs[i], Y: r.Accuracy.Share})
		if numbered || !placed {
			c.explain(r, key)
		}
	}
}

func latencyBars(c *chart, results []*result) {
	c.Caption = "Means. The gap is the network, the queue and the protocol."
	longest := math.SmallestNonzeroFloat64
	for _, r := range results {
		longest = max(longest, orZero(r.Client).Mean, orZero(r.Server).Mean)
	}
	for _, r := range results {
		c.barLabel(r)
		for i, spread := range []*stats.Spread{r.Client, r.Server} {
			text := known(spread, func(s stats.Spread) string { return milliseconds(s.Mean) })
			c.bar(r, []string{"client", "server"}[i], orZero(spread).Mean/longest, text)
		}
	}
}

// barLabel heads a result's bars. The canvas grows with each line.
func (c *chart) barLabel(r *result) {
	c.Canvas = cmp.Or(c.Canvas, &plot.Canvas{Width: plot.Width})
	c.Canvas.Write("label "+r.class, "start", plain.Shorten(plain.Line(r.Target), 52), 0, c.Canvas.Height+11)
	c.Canvas.Height += 24
}

// bar takes its share of the whole width.
func (c *chart) bar(r *result, name string, share float64, text string) {
	const height, left, width = 12.0, 44.0, 225.0
	top, length := c.Canvas.Height-7, max(1, width*share)
	c.Canvas.Write("tick", "start", name, 0, top+10)
	if text == unknown {
		c.Canvas.Write("tick", "start", text, left, top+10)
	} else {
		c.Canvas.Bar("bar "+name+" "+r.class, left, top, length, height)
		c.Canvas.Write("value", "start", text, left+length+5, top+10)
	}
	c.Canvas.Height += 14
}

func costByUtilization(c *chart, results []*result) {
	c.Caption = "An API costs the same at any volume. A machine is cheaper where its line is lower."
	at := func(r *result, utilization float64) plot.Point {
		if isMachine(r) {
			return plot.Point{X: utilization, Y: r.Price.Machine(r.Cost.Seconds, utilization)}
		}
		return plot.Point{X: utilization, Y: r.Cost.at(0).Attempts}
	}
	var paid []*result
	var costs []float64
	for _, r := range results {
		if at(r, 1).Y > 0 {
			paid, costs = append(paid, r), append(costs, at(r, 0.01).Y, at(r, 1).Y)
		} else {
			c.Caption += " " + r.Target + " is free, and off this scale."
		}
	}
	if paid == nil {
		return
	}
	x := plot.Logarithmic("share of the rented time in use", []float64{0.01, 1}, plain.Percent)
	x.Ticks = []float64{0.01, 0.03, 0.1, 0.3, 1}
	p := c.plot(x, plot.Logarithmic("cost per 1,000 attempts", costs, dollarTick))
	for _, r := range paid {
		p.Curve("curve "+r.class, at(r, 0.01), at(r, 1))
		c.explain(r, r.Target)
	}
}

func (s *section) reliability(title string, results []*result, of func(*result) metrics) *chart {
	has := func(r *result) bool { return of(r).Calibration != nil }
	return newChart(title, results, has, func(c *chart, results []*result) {
		c.Caption = "Below the diagonal, a model is surer than it should be. Larger dots hold more answers."
		x := plot.Linear("probability of the chosen option", 0, 1, plain.Percent)
		p := c.plot(x, plot.Linear(s.terms.accuracy, 0, 1, plain.Percent))
		p.Curve("diagonal", plot.Point{}, plot.Point{X: 1, Y: 1})
		for _, r := range results {
			var points []plot.Point
			for i, bin := range of(r).Calibration.Bins {
				points = append(points, plot.Point{X: bin.Confidence, Y: bin.Accuracy})
				tip := fmt.Sprintf("%s: %s %s of %d answers at %s",
					r.Target, percent(bin.Accuracy), s.terms.right, bin.Count, percent(bin.Confidence))
				p.Mark(r.class, tip, points[i], 2+6*math.Sqrt(ratio(bin.Count, of(r).Answered.Of)))
			}
			p.Curve("curve thin "+r.class, points...)
			c.explain(r, fmt.Sprintf("%s (ECE %.3f)", r.Target, of(r).Calibration.ECE))
		}
	})
}

// thresholdChart draws figures of a cascade against its threshold.
type thresholdChart struct {
	caption           string
	cascade, fallback legendEntry
	thresholds        []float64
	// chosen is the one of them of which the finding speaks, if any.
	chosen   *float64
	fromZero bool
}

// draw takes the figure at each threshold, and that of the fallback alone.
func (t thresholdChart) draw(title, axis string, format func(float64) string, ys []float64, alone float64) *chart {
	low, high := min(alone, slices.Min(ys)), max(alone, slices.Max(ys))
	if t.fromZero || low == high {
		low = 0
	}
	c := &chart{Title: title + " against the threshold", Caption: t.caption}
	c.Legend = []legendEntry{t.cascade, t.fallback}
	p := c.plot(plot.Linear("fall back below this top probability", 0, 1, tick), plot.Linear(axis, low, high, format))
	var points []plot.Point
	for i, threshold := range t.thresholds {
		points = append(points, plot.Point{X: threshold, Y: ys[i]})
	}
	p.Level("curve thin "+t.fallback.Class, alone)
	p.Curve("curve "+t.cascade.Class, points...)
	if t.chosen != nil {
		at := points[slices.Index(t.thresholds, *t.chosen)]
		p.Mark(t.cascade.Class, fmt.Sprintf("%s below %s", format(at.Y), tick(at.X)), at, 4.5)
		p.Label(t.cascade.Class, "threshold "+tick(at.X), at)
	}
	return c
}
