package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gavel/bench/internal/plot"
	"gavel/internal/plain"
	"gavel/internal/stats"
)

// colours is the number of series classes that page.html defines.
const colours = 8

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

// panel holds the charts of one load. All loads in one chart would be a tangle.
type panel struct {
	// Title is empty where there is only the default load.
	Title  string
	Charts []chart

	results []*result
	// targets lists the whole section's, so that each keeps its colour.
	targets []string
	terms   terms
}

func (s *section) panels() (panels []panel) {
	var targets []string
	for _, r := range s.withLog(s.Results) {
		targets = appendNew(targets, r.Target)
	}
	for i, results := range s.byLoad() {
		v := panel{results: results, targets: targets, terms: s.terms()}
		if first := results[0]; s.label(first) != first.Target {
			v.Title = first.Load.String()
		}
		v.Charts = s.charts(&v)
		if i == 0 && s.has(hasAccuracy) && len(s.topics) > 1 {
			for n, t := range s.topics {
				of := func(r *result) metrics { return r.Questions[n].metrics }
				v.Charts = append(v.Charts, v.reliability("Reliability of "+s.name(t), of))
			}
		}
		panels = append(panels, v)
	}
	return panels
}

func (s *section) charts(v *panel) []chart {
	priced := *v
	priced.results = s.withLog(v.results)
	charts := []chart{v.latencyBars(), priced.costByUtilization()}
	switch {
	case slices.Contains(v.results, s.reference()):
		return append([]chart{v.moves(), v.driftByLatency()}, charts...)
	case s.IsAgent():
		charts = []chart{v.firstAgainstFinal(), v.accuracyByCost(), v.accuracyByLatency()}
	case s.has(hasAccuracy):
		reliability := v.reliability("Reliability", func(r *result) metrics { return r.metrics })
		charts = slices.Concat([]chart{priced.accuracyByCost(), v.accuracyByLatency()}, charts, []chart{reliability})
	}
	for _, c := range s.Cascades {
		if slices.Contains(v.results, c.first) && c.isNeeded() {
			charts = append(charts, v.cascadeCharts(c)...)
		}
	}
	return charts
}

// class gives a target its colour and its dashes, which let equal lines show
// through each other.
func (v *panel) class(r *result) string {
	i := slices.Index(v.targets, r.Target)
	return fmt.Sprintf("s%d d%d", i%colours, i%3)
}

// plotted returns the results that have what a chart needs, and notes the others.
func (v *panel) plotted(c *chart, has func(*result) bool) (results []*result) {
	for _, r := range v.results {
		if has(r) {
			results = append(results, r)
		} else {
			c.Unknown = append(c.Unknown, r.Target)
		}
	}
	return results
}

func (v *panel) accuracyByCost() chart {
	c := chart{Title: v.terms.title + " against cost", Caption: "Bars are 95% intervals."}
	results := v.plotted(&c, func(r *result) bool { return r.Accuracy != nil && r.Cost != nil })
	if utilizations := utilizationsOf(results); utilizations != nil {
		c.Caption += " Machines are at " + utilizations[0] + " utilization."
	}
	v.scatter(&c, results, "cost per 1,000 attempts", dollarTick, costScale(0))
	return c
}

func (v *panel) accuracyByLatency() chart {
	c := chart{Title: v.terms.title + " against latency", Caption: "Medians. Bars are 95% intervals."}
	c.Note = medianAgainstMean(v.results)
	results := v.plotted(&c, func(r *result) bool { return r.Accuracy != nil && r.Client != nil })
	v.scatter(&c, results, "median client latency, ms", tick, medianScale)
	return c
}

func (v *panel) scatter(c *chart, results []*result, title string, format func(float64) string, x scale) {
	if len(results) == 0 {
		return
	}
	var xs []float64
	low, high := 1.0, 0.0
	for _, r := range results {
		xs = append(xs, *x.figure(r))
		low, high = min(low, r.Accuracy.Low), max(high, r.Accuracy.High)
	}
	y := plot.Axis{Title: v.terms.accuracy, Ticks: plot.LinearTicks(low, high), Format: plain.Percent}
	p := plot.New(plot.Fit(title, xs, format), y)
	for i, r := range results {
		a := r.Accuracy
		p.Curve("whisker "+v.class(r), plot.Point{X: xs[i], Y: a.Low}, plot.Point{X: xs[i], Y: a.High})
		tip := fmt.Sprintf("%s: %s at %s", r.Target, percent(a.Share), format(xs[i]))
		p.Mark(v.class(r), tip, plot.Point{X: xs[i], Y: a.Share}, 4.5)
	}
	// Few short names fit beside their dots. Otherwise the dots get numbers.
	numbered := len(results) > 6 || slices.ContainsFunc(results, func(r *result) bool { return len(r.Target) > 28 })
	for i, r := range results {
		label, key := plain.Line(r.Target), r.Target
		if numbered {
			label = strconv.Itoa(slices.Index(v.results, r) + 1)
			key = label + ": " + key
		}
		placed := p.Label(v.class(r), label, plot.Point{X: xs[i], Y: r.Accuracy.Share})
		if numbered || !placed {
			c.Legend = append(c.Legend, legendEntry{v.class(r), key})
		}
	}
	c.Canvas = &p.Canvas
}

func (v *panel) latencyBars() chart {
	c := chart{
		Title: "Client beside server latency", Caption: "Means. The gap is the network, the queue and the protocol.",
		Note: medianAgainstMean(v.results),
	}
	longest := math.SmallestNonzeroFloat64
	for _, r := range v.results {
		longest = max(longest, orZero(r.Client).Mean, orZero(r.Server).Mean)
	}
	serverMean := field(func(r *result) *stats.Spread { return r.Server }, meanOf)
	c.Canvas = v.barPairs(v.results, [2]string{"client", "server"}, longest, milliseconds, func(r *result) [2]*float64 {
		return [2]*float64{meanScale.figure(r), serverMean(r)}
	})
	return c
}

// barPairs draws two named bars for each result, on which full is the whole width. It is nil for no results.
func (v *panel) barPairs(
	results []*result, names [2]string, full float64, show func(float64) string, of func(*result) [2]*float64,
) *plot.Canvas {
	const rowHeight, barHeight, barLeft, barWidth = 52.0, 12.0, 44.0, 225.0
	if len(results) == 0 {
		return nil
	}
	canvas := &plot.Canvas{Width: plot.Width, Height: rowHeight * float64(len(results))}
	for i, r := range results {
		top := rowHeight * float64(i)
		canvas.Write("label "+v.class(r), "start", plain.Shorten(plain.Line(r.Target), 52), 0, top+11)
		for side, value := range of(r) {
			y := top + 17 + 14*float64(side)
			canvas.Write("tick", "start", names[side], 0, y+10)
			if value == nil {
				canvas.Write("tick", "start", unknown, barLeft, y+10)
				continue
			}
			length := max(1, barWidth**value/full)
			canvas.Bar("bar "+names[side]+" "+v.class(r), barLeft, y, length, barHeight)
			canvas.Write("value", "start", show(*value), barLeft+length+5, y+10)
		}
	}
	return canvas
}

func (v *panel) costByUtilization() chart {
	c := chart{
		Title:   "Cost against utilization",
		Caption: "An API costs the same at any volume. A machine is cheaper where its line is lower.",
	}
	results := v.plotted(&c, hasCost)
	utilizations := []float64{0.01, 0.03, 0.1, 0.3, 1}
	at := func(r *result, utilization float64) plot.Point {
		if r.Cost.isMachine() {
			return plot.Point{X: utilization, Y: r.Price.Machine(r.Cost.Seconds, utilization)}
		}
		return plot.Point{X: utilization, Y: r.Cost.Per1000[0].Attempts}
	}
	var costs []float64
	results = slices.DeleteFunc(results, func(r *result) bool {
		free := at(r, 1).Y <= 0
		if free {
			c.Caption += " " + r.Target + " is free, and off this scale."
		} else {
			costs = append(costs, at(r, 0.01).Y, at(r, 1).Y)
		}
		return free
	})
	if len(results) == 0 {
		return c
	}
	p := plot.New(
		plot.Axis{
			Title: "share of the rented time in use (log scale)", Ticks: utilizations, Log: true, Format: plain.Percent,
		},
		plot.Axis{
			Title: "cost per 1,000 attempts (log scale)", Ticks: plot.LogTicks(costs), Log: true, Format: dollarTick,
		},
	)
	for _, r := range results {
		p.Curve("curve "+v.class(r), at(r, 0.01), at(r, 1))
		c.Legend = append(c.Legend, legendEntry{v.class(r), r.Target})
	}
	c.Canvas = &p.Canvas
	return c
}

func (v *panel) reliability(title string, of func(*result) metrics) chart {
	c := chart{Title: title}
	c.Caption = "Below the diagonal, a model is surer than it should be. Larger dots hold more answers."
	results := v.plotted(&c, func(r *result) bool { return of(r).Calibration != nil })
	if len(results) == 0 {
		return c
	}
	shares := plot.LinearTicks(0, 1)
	p := plot.New(
		plot.Axis{Title: "probability of the chosen option", Ticks: shares, Format: plain.Percent},
		plot.Axis{Title: v.terms.accuracy, Ticks: shares, Format: plain.Percent},
	)
	p.Curve("diagonal", plot.Point{}, plot.Point{X: 1, Y: 1})
	for _, r := range results {
		var points []plot.Point
		for _, bin := range of(r).Calibration.Bins {
			point := plot.Point{X: bin.Confidence, Y: bin.Accuracy}
			tip := fmt.Sprintf("%s: %s %s of %d answers at %s",
				r.Target, percent(bin.Accuracy), v.terms.right, bin.Count, percent(bin.Confidence))
			p.Mark(v.class(r), tip, point, 2+6*math.Sqrt(float64(bin.Count)/float64(of(r).Answered.Of)))
			points = append(points, point)
		}
		p.Curve("curve thin "+v.class(r), points...)
		key := fmt.Sprintf("%s (ECE %.3f)", r.Target, of(r).Calibration.ECE)
		c.Legend = append(c.Legend, legendEntry{v.class(r), key})
	}
	c.Canvas = &p.Canvas
	return c
}

// tick writes four digits at most, with no needless zeros.
func tick(value float64) string {
	if value >= 1000 {
		return plain.Number(value, 0)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func dollarTick(value float64) string {
	text := tick(value)
	if _, cents, _ := strings.Cut(text, "."); len(cents) == 1 {
		text += "0"
	}
	return "$" + text
}
