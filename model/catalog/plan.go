package catalog

import (
	"fmt"
	"math"
	"strings"

	"gavel/model/device"
)

// docs/precision.md derives these from the full drift runs.
const (
	// mostLogitError is the rms logit error after temperature up to which a
	// precision counts as faithful.
	mostLogitError = 0.06
	// guardDeviations is the guard's margin, in deviations of the difference of
	// two logits.
	guardDeviations = 3
)

// plan is how a model will be run.
type plan struct {
	precision device.Precision
	// guard, if set, is the precision for close calls, and margin what is close.
	guard  device.Precision
	margin float64
	reason string
}

// room is what a model needs of a device's memory.
type room struct {
	matrixValues int64
	// free is 0 if it is not known.
	free int64
}

func (r room) fits(precisions ...device.Precision) bool {
	return r.free == 0 || memoryNeeded(r.matrixValues, precisions...) <= r.free
}

// mostFaithful is the highest of the offered precisions that fits, or fp32 if
// none does. It passes over fp16, whose range is too small to trust unmeasured.
func (r room) mostFaithful(offered []device.Precision) device.Precision {
	for _, precision := range offered {
		if precision != device.FP16 && r.fits(precision) {
			return precision
		}
	}
	return device.FP32
}

// guardFor is the precision in which int8's close calls can run, or empty if none fits.
func (r room) guardFor(fastBF16 bool) device.Precision {
	switch {
	case !fastBF16 && r.fits(device.Int8, device.FP32):
		return device.FP32
	case r.fits(device.Int8, device.BF16):
		return device.BF16
	default:
		return ""
	}
}

func (t trial) margin() float64 { return guardDeviations * math.Sqrt2 * t.Error }

// decide takes the fastest of the candidates that the probe found faithful, and
// otherwise the fallback. guard is empty if none fits; without wantGuard, int8
// runs alone.
func decide(result probeResult, candidates []device.Precision, fallback, guard device.Precision, wantGuard bool) plan {
	// Candidates are faster than the fallback by the hardware, whatever a busy
	// machine made of their times.
	best, seconds := plan{precision: fallback}, math.Inf(1)
	var findings []string
	for _, candidate := range candidates {
		t, tried := result.Trials[candidate]
		finding := fmt.Sprintf("has a logit error of %.2g", t.Tempered)
		switch guarded := candidate == device.Int8 && wantGuard; {
		case !tried:
			finding = "was not measured within the probe's time"
		case t.Failure != "":
			finding = "failed (" + t.Failure + ")"
		case t.Tempered > mostLogitError:
			finding += fmt.Sprintf(", over the limit of %g", mostLogitError)
		case guarded && guard == "":
			finding += ", but its guard does not fit in memory"
		default:
			finding += fmt.Sprintf(" at %.1f times the speed", result.Seconds/t.Seconds)
			if t.Seconds < seconds {
				best, seconds = plan{precision: candidate}, t.Seconds
				if guarded {
					best.guard, best.margin = guard, t.margin()
				}
			}
		}
		findings = append(findings, fmt.Sprintf("%s %s", candidate, finding))
	}
	best.reason = fmt.Sprintf("against %s, %s", result.Reference, strings.Join(findings, "; "))
	return best
}
