package devicecheck

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"gavel/doctor/seeded"
	"gavel/internal/progress"
	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/device"
	"gavel/model/parity"
)

// trial is a seeded checkpoint, with the requests that it is asked.
type trial struct {
	family, folder string
	// Each of cells has a request to warm up with, and then the timed ones.
	cells    []seeded.Cell
	compared int

	// reference is what others are compared with, and against names its source.
	// noReference says why that is not cpu.
	reference            []question
	against, noReference string
}

// question is the answer to one question of a compared request.
type question struct {
	name          string
	probabilities []float64
}

func (s *trial) open(ctx context.Context, on Subject, precision device.Precision, log io.Writer) (model.Model, error) {
	// The requests of a cell are equally long, so its warm-up compiles all that it needs.
	return catalog.Open(ctx, s.folder, catalog.Options{
		Device: on.Device, Precision: string(precision), PJRTPlugin: on.Plugin, Kernels: on.Kernels,
		CompileOnDemand: true, Log: log,
	})
}

func (s *trial) takeReference(ctx context.Context, kernels string, log io.Writer) error {
	m, err := s.open(ctx, Subject{Device: device.CPU, Kernels: kernels}, device.FP32, log)
	if err != nil {
		return fmt.Errorf("the reference on cpu: %w", err)
	}
	defer m.Close()
	bar := progress.Steps(log, "reference answers", len(s.cells)*s.compared)
	defer bar.Done()
	var answers []question
	for _, cell := range s.cells {
		_, questions, err := s.ask(ctx, m, cell.Name, cell.Requests[1:][:s.compared], bar)
		if err != nil {
			return fmt.Errorf("the reference on cpu: %w", err)
		}
		answers = append(answers, questions...)
	}
	s.reference, s.against = answers, "cpu in fp32"
	return nil
}

// check fills in an entry by running its precision on the device.
func (s *trial) check(ctx context.Context, e entry, on Subject, log io.Writer) entry {
	m, err := s.open(ctx, on, e.Precision, log)
	if err != nil {
		return e.withOutcome(err)
	}
	defer m.Close()
	bar := progress.Steps(log, fmt.Sprintf("%s in %s", e.Shape, e.Precision), len(s.cells)*len(s.cells[0].Requests))
	defer bar.Done()
	var answers []question
	for _, cell := range s.cells {
		if _, _, err := s.ask(ctx, m, cell.Name, cell.Requests[:1], bar); err != nil {
			return e.withOutcome(err)
		}
		timing, questions, err := s.ask(ctx, m, cell.Name, cell.Requests[1:], bar)
		if err != nil {
			return e.withOutcome(err)
		}
		e.Latency = append(e.Latency, timing)
		answers = append(answers, questions...)
	}
	return s.compare(e, on.Device, answers)
}

// ask times requests one after another, and returns the answers of the compared ones.
func (s *trial) ask(
	ctx context.Context, m model.Model, cell string, requests []*model.Request, bar *progress.Bar,
) (latency, []question, error) {
	timing := latency{Cell: cell}
	var questions []question
	for i, request := range requests {
		start := time.Now()
		result, err := model.Decide(ctx, m, request)
		if err != nil {
			return timing, nil, fmt.Errorf("cell %s: %w", cell, err)
		}
		timing.Each = append(timing.Each, float64(time.Since(start).Microseconds())/1000)
		timing.InputTokens = result.Usage.InputTokens
		for _, answer := range result.Answers {
			if i < s.compared {
				name := fmt.Sprintf("%s/%d/%s", cell, i, answer.ID)
				questions = append(questions, question{name, answer.Probabilities})
			}
		}
		bar.Add(1)
	}
	sorted := slices.Sorted(slices.Values(timing.Each))
	timing.Median = (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
	timing.Mean = stat.Mean(sorted, nil)
	return timing, questions, nil
}

// compare holds answers to the reference. Without one, fp32's become it.
func (s *trial) compare(e entry, name string, answers []question) entry {
	switch {
	case name == device.CPU && e.Precision == device.FP32:
		e.Status, e.Reason = timedOnly, "it is the reference"
		return e
	case s.reference == nil:
		if e.Precision == device.FP32 {
			s.reference, s.against = answers, name+" in fp32"
		}
		e.Status, e.Reason = timedOnly, "there is no reference: "+s.noReference
		return e
	}
	var report parity.Report
	var tops []float64
	for i, want := range s.reference {
		report.Note(want.name, answers[i].probabilities, want.probabilities)
		tops = append(tops, slices.Max(want.probabilities))
	}
	tolerance := parity.ToleranceFor(s.family, e.Precision)
	e.Agreement = &agreement{
		Against: s.against, LargestMove: report.LargestMove, MoveLimit: tolerance.Move,
		Questions: report.Questions, Changed: report.Changed, MeanTop: stat.Mean(tops, nil),
	}
	return e.withOutcome(report.Within(tolerance))
}
