package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gavel/internal/machine"
	"gavel/model"
	"gavel/model/device"
)

// The rms logit error after temperature up to which a precision is faithful. That of
// integers is on every question, and changes more close calls. docs/precision.md derives both.
const (
	floatErrorLimit   = 0.03
	integerErrorLimit = 0.017
)

func errorLimit(precision device.Precision) float64 {
	if precision.Integer() {
		return integerErrorLimit
	}
	return floatErrorLimit
}

// firstFaithful takes the first candidate whose error is within its limit, and else
// the reference. It measures none after the one that it takes.
func firstFaithful(
	candidates []device.Precision, reference device.Precision, measure func(device.Precision) (trial, error),
) (chosen device.Precision, findings []string, err error) {
	for _, candidate := range candidates {
		t, err := measure(candidate)
		if err != nil {
			return "", nil, err
		}
		finding := fmt.Sprintf("%s has a logit error of %.2g", candidate, t.Error)
		switch limit := errorLimit(candidate); {
		case t.skipped != "":
			findings = append(findings, fmt.Sprintf("%s was not tried (%s)", candidate, t.skipped))
		case t.Failure != "":
			findings = append(findings, fmt.Sprintf("%s failed (%s)", candidate, t.Failure))
		case t.Error <= limit:
			return candidate, append(findings, fmt.Sprintf("%s, within the limit of %g", finding, limit)), nil
		default:
			findings = append(findings, fmt.Sprintf("%s or more, over the limit of %g", finding, limit))
		}
	}
	return reference, findings, nil
}

// autoPrecision goes down the device's list as far as the reference, which is the
// most exact precision that fits.
func (l *loading) autoPrecision(ctx context.Context, reference device.Precision) (device.Precision, error) {
	fastestFirst := l.device.AutoPrecisions()
	candidates := fastestFirst[:max(0, slices.Index(fastestFirst, reference))]
	if len(candidates) == 0 {
		l.options.logf("precision %s: it is the most exact that fits, and no other is faster here", reference)
		return reference, nil
	}
	p := &probe{load: l.loadAlone, reference: reference, log: l.options.Log, tried: map[device.Precision]trial{}}
	chosen, findings, err := firstFaithful(candidates, reference, func(candidate device.Precision) (trial, error) {
		if candidate == device.Int8 {
			// Preparing it takes seconds, and it has about twice hybrid's error.
			hybrid, err := l.measure(ctx, p, device.Hybrid)
			if err != nil || 2*hybrid.Error > errorLimit(candidate) {
				return trial{skipped: "hybrid has over half of the limit"}, err
			}
		}
		t, err := l.measure(ctx, p, candidate)
		if err != nil || t.Failure != "" || t.Error > errorLimit(candidate) {
			return t, err
		}
		if failure := l.selfCheck(ctx, candidate); failure != nil {
			t.Failure = failure.Error()
		}
		return t, ctx.Err()
	})
	if err != nil {
		return "", err
	}
	l.options.logf("precision %s: against %s, %s", chosen, reference, strings.Join(findings, "; "))
	return chosen, nil
}

// measure runs the probe, unless this checkpoint has had it on this machine.
func (l *loading) measure(ctx context.Context, p *probe, candidate device.Precision) (t trial, err error) {
	key := fmt.Sprintln("probe", probeVersion, machine.CPU(), l.device.Description(),
		p.reference, candidate, l.options.UnmergedLoRA)
	t, known := p.tried[candidate]
	if known || l.cache != nil && l.cache.Recall(key, &t) {
		return t, nil
	}
	if err := l.selfCheck(ctx, p.reference); err != nil {
		return t, err
	}
	l.options.logf("measuring the error of %s on this checkpoint, which later starts remember", candidate)
	t, err = p.try(ctx, candidate, errorLimit(candidate))
	p.tried[candidate] = t
	// A failure is not kept, since a lack of memory may have caused it.
	if l.cache != nil && err == nil && t.Failure == "" {
		l.cache.Remember(key, t)
	}
	return t, cmp.Or(err, ctx.Err())
}

// loadAlone loads a precision on a device of its own, so that closing it gives
// all its memory back.
func (l *loading) loadAlone(ctx context.Context, precision device.Precision) (model.Model, error) {
	machine.ReturnFreeMemory()
	dev, err := l.engine.open()
	if err != nil {
		return nil, err
	}
	target := l.target(dev, precision)
	target.Progress, target.CompileOnDemand, target.OneShape = nil, false, true
	if !precision.Integer() {
		target.Store = nil // gigabytes of a precision that may never be used again
	}
	m, err := l.Load(ctx, target)
	if err != nil {
		dev.Close()
		return nil, err
	}
	return &opened{Model: m, device: dev}, nil
}
