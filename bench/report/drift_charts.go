package report

import (
	"fmt"

	"gavel/bench/internal/plot"
	"gavel/internal/plain"
)

// moves draws each result's percentiles of the move, from the median up.
func (v *panel) moves() chart {
	const steps = 100
	c := chart{
		Title:   "How far probabilities move",
		Caption: "As answered. The dashed line is the limit for the 99th percentile.",
	}
	results := v.plotted(&c, func(r *result) bool { return r.Drift != nil })
	if len(results) == 0 {
		return c
	}
	largest := maxP99Move
	for _, r := range results {
		largest = max(largest, r.Drift.AsAnswered.LargestMove)
	}
	p := plot.New(
		plot.Axis{Title: "percentile of the questions", Ticks: plot.LinearTicks(0.5, 1), Format: plain.Percent},
		plot.Axis{Title: "move", Ticks: plot.LinearTicks(0, largest), Format: tick},
	)
	p.Curve("diagonal", plot.Point{X: 0.5, Y: maxP99Move}, plot.Point{X: 1, Y: maxP99Move})
	for _, r := range results {
		moves := r.Drift.AsAnswered.Moves
		var points []plot.Point
		for step := range steps + 1 {
			share := float64(steps+step) / (2 * steps)
			points = append(points, plot.Point{X: share, Y: moves[int(share*float64(len(moves)-1))]})
		}
		p.Curve("curve "+v.class(r), points...)
		c.Legend = append(c.Legend, legendEntry{v.class(r), r.Target})
	}
	c.Canvas = &p.Canvas
	return c
}

func (v *panel) driftByLatency() chart {
	c := chart{Title: "Drift against latency", Caption: "As answered. The dashed line is the limit for the mean move."}
	results := v.plotted(&c, func(r *result) bool { return r.Drift != nil && r.Client != nil })
	if len(results) == 0 {
		return c
	}
	var latencies []float64
	largest := maxMeanMove
	for _, r := range results {
		latencies = append(latencies, r.Client.Mean)
		largest = max(largest, r.Drift.AsAnswered.MeanMove)
	}
	x := plot.Fit("mean client latency, ms", latencies, tick)
	p := plot.New(x, plot.Axis{Title: "mean move", Ticks: plot.LinearTicks(0, largest), Format: tick})
	p.Curve("diagonal", plot.Point{X: x.Ticks[0], Y: maxMeanMove},
		plot.Point{X: x.Ticks[len(x.Ticks)-1], Y: maxMeanMove})
	for i, r := range results {
		point := plot.Point{X: latencies[i], Y: r.Drift.AsAnswered.MeanMove}
		p.Mark(v.class(r), fmt.Sprintf("%s: %s at %s ms", r.Target, tick(point.Y), tick(point.X)), point, 4.5)
		c.Legend = append(c.Legend, legendEntry{v.class(r), r.Target})
	}
	c.Canvas = &p.Canvas
	return c
}
