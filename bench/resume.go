package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/target/cost"
)

// resume takes over the attempts of an earlier sitting of the same run.
func (r *runner) resume(path string) error {
	earlier := r.log.Earlier
	if earlier == nil {
		return nil
	}
	// A price is no measurement, so it may change. Servers are compared once they run.
	targets := func(h record.Header) []record.Target {
		var targets []record.Target
		for _, t := range h.Servers() {
			bare := *t
			bare.Price, bare.Server = cost.Price{}, nil
			targets = append(targets, bare)
		}
		return targets
	}
	err := r.takeOver(path, []invariant{
		{"other targets", targets(earlier.Header), targets(r.header)},
		{"other limits on the agent", earlier.Settings.Agent, r.header.Settings.Agent},
		{"another shortlist", earlier.Settings.Shortlist, r.header.Settings.Shortlist},
		{"another --calibration", earlier.Settings.Calibrations, r.header.Settings.Calibrations},
		{"another seed, repeat, load or time-out", earlier.Settings, r.header.Settings},
	})
	if err != nil {
		return err
	}
	// The header, and so the report, names every version that has had a part in the run.
	now := r.header.Gavel
	r.header.Gavel = earlier.Gavel
	if !slices.Contains(strings.Split(earlier.Gavel, " and "), now) && len(r.done) < r.planned() {
		r.header.Gavel += " and " + now
		r.say("%s was begun by gavel %s, so it will mix the figures of two versions", path, earlier.Gavel)
	}
	for i, t := range r.header.Servers() {
		t.Price = cmp.Or(t.Price, earlier.Servers()[i].Price)
	}
	for _, attempt := range slices.Concat(earlier.Attempts, earlier.Replaced) {
		dollars, _ := r.costOf(attempt)
		r.budget.add(dollars)
	}
	if len(r.done) < r.planned() {
		r.say("resuming %s after %d of %d attempts", path, len(r.done), r.planned())
	}
	return nil
}

// invariant is something in which two sittings of a run must agree.
type invariant struct {
	name        string
	before, now any
}

// takeOver continues the earlier run, if it had the same questions and hardware
// and agrees in the other parts.
func (r *runner) takeOver(path string, parts []invariant) error {
	earlier := r.log.Earlier
	if earlier.Settings.Drift != r.header.Settings.Drift {
		return otherRun(path, "another command, bench or drift")
	}
	for i, w := range earlier.Workloads[:min(len(earlier.Workloads), len(r.header.Workloads))] {
		now := r.header.Workloads[i]
		switch {
		case w.Name != now.Name:
			return fmt.Errorf("%s holds a run of %s, not %s; name its --workload and any --labels to resume it, "+
				"or choose another --out", path, w.Name, now.Name)
		case w.Credit != now.Credit:
			return fmt.Errorf("%s holds a run of %s on text that this gavel no longer has; "+
				"gavel report still reads it, but a run needs another --out", path, w.Name)
		}
	}
	for _, part := range slices.Concat([]invariant{
		{"other questions", earlier.Workloads, r.header.Workloads},
		{"other hardware", earlier.Hardware, r.header.Hardware},
	}, parts) {
		if !sameJSON(part.before, part.now) {
			return otherRun(path, part.name)
		}
	}
	r.header.Run = earlier.Run
	for _, attempt := range earlier.Attempts {
		if !attempt.Warmup && !attempt.Transient() {
			r.done[attempt.Key] = true
		}
	}
	return nil
}

// recordPrices gives a finished run the prices of this command, if they are new.
func (r *runner) recordPrices() error {
	header := r.log.Earlier.Header
	header.Version = record.Version
	changed := false
	for i, t := range header.Servers() {
		now := r.header.Servers()[i].Price
		changed = changed || t.Price != now
		t.Price = now
	}
	if !changed {
		return nil
	}
	return r.log.Append(header)
}

func otherRun(path, difference string) error {
	return fmt.Errorf("%s holds a run with %s; repeat that run's command to resume it, or choose another --out",
		path, difference)
}

// sameServer compares what a server said of itself in two sittings. Older results have no fingerprint.
func sameServer(before, now map[string]string) bool {
	if before["fingerprint"] == "" {
		now = maps.Clone(now)
		delete(now, "fingerprint")
	}
	return maps.Equal(before, now)
}

func otherServer(path string, t *benchTarget) error {
	return otherRun(path, "another model, device or precision behind "+t.entry.Name)
}

// sameJSON compares values as the result file stores them.
func sameJSON(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
