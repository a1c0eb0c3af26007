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
)

// resume takes over the attempts of the run that the file holds, if it is the same one.
func (r *runner) resume() error {
	earlier, now := r.log.Earlier, &r.header
	if earlier == nil {
		return nil
	}
	if earlier.Settings.Drift != r.config.drift {
		return r.otherRun("another command, bench or drift")
	}
	for i, w := range earlier.Workloads[:min(len(earlier.Workloads), len(now.Workloads))] {
		switch {
		case w.Name != now.Workloads[i].Name:
			return fmt.Errorf("%s holds a run of %s, not %s; name its --workload and any --labels to resume it, "+
				"or choose another --out", r.config.Out, w.Name, now.Workloads[i].Name)
		case w.Credit != now.Workloads[i].Credit:
			return fmt.Errorf("%s holds a run of %s on text that this gavel no longer has; "+
				"gavel report still reads it, but a run needs another --out", r.config.Out, w.Name)
		}
	}
	now.Run = earlier.Run
	for _, attempt := range earlier.Attempts {
		if !attempt.Warmup && !attempt.Transient() {
			r.done[attempt.Key] = true
		}
	}
	switch {
	case !sameJSON(earlier.Workloads, now.Workloads):
		return r.otherRun("other questions")
	case earlier.Hardware != now.Hardware:
		return r.otherRun("other hardware")
	case r.config.drift:
		return r.extend(earlier)
	case !slices.EqualFunc(earlier.Servers(), now.Servers(), sameSettings):
		return r.otherRun("other targets")
	case earlier.Settings.Agent != now.Settings.Agent:
		return r.otherRun("other limits on the agent")
	case earlier.Settings.Shortlist != now.Settings.Shortlist:
		return r.otherRun("another shortlist")
	case !slices.Equal(earlier.Settings.Calibrations, now.Settings.Calibrations):
		return r.otherRun("another --calibration")
	case !sameJSON(earlier.Settings, now.Settings):
		return r.otherRun("another seed, repeat, load or time-out")
	}
	r.carryOver(earlier)
	return nil
}

// carryOver keeps what the earlier sittings paid and found, and their prices where this one gives none.
func (r *runner) carryOver(earlier *record.Run) {
	for i, t := range r.header.Servers() {
		before := earlier.Servers()[i]
		t.Price, t.Server = cmp.Or(t.Price, before.Price), before.Server
	}
	for _, attempt := range slices.Concat(earlier.Attempts, earlier.Replaced) {
		_ = r.spend(attempt) // The limit binds what is yet to be sent.
	}
	missing := r.missing(r.targets...)
	if missing == 0 {
		return
	}
	// The header, and so the report, names every version that has had a part in the run.
	r.header.Gavel = earlier.Gavel
	if !slices.Contains(strings.Split(earlier.Gavel, " and "), r.config.Version) {
		r.header.Gavel += " and " + r.config.Version
		r.say("%s was begun by gavel %s, so it will mix the figures of two versions", r.config.Out, earlier.Gavel)
	}
	r.say("resuming %s after %d of %d attempts", r.config.Out, len(r.done), len(r.done)+missing)
}

// recordPrices gives a finished run the prices of this command, if they are new.
func (r *runner) recordPrices() error {
	header := r.log.Earlier.Header
	header.Version, header.Targets, header.Router = record.Version, r.header.Targets, r.header.Router
	if sameJSON(header.Servers(), r.log.Earlier.Servers()) {
		return nil
	}
	return r.log.Append(header)
}

// confirm records what a server says of itself, which must be what it said in any earlier sitting.
func (r *runner) confirm(entry *record.Target, server map[string]string) error {
	said := maps.Clone(server)
	if entry.Server["fingerprint"] == "" { // Older results have none.
		delete(said, "fingerprint")
	}
	if r.log.Earlier != nil && !maps.Equal(entry.Server, said) {
		return r.otherRun("another model, device or precision behind " + entry.Name)
	}
	entry.Server = server
	return nil
}

func (r *runner) otherRun(difference string) error {
	return fmt.Errorf("%s holds a run with %s; repeat that run's command to resume it, or choose another --out",
		r.config.Out, difference)
}

// sameSettings leaves out the price, which is no measurement, and what is known only once a server runs.
func sameSettings(before, now *record.Target) bool {
	bare := *now
	bare.Price, bare.Server, bare.Gavel = before.Price, before.Server, before.Gavel
	return sameJSON(before, bare)
}

// sameJSON compares values as the result file stores them.
func sameJSON(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
