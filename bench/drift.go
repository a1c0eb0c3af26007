package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gavel/bench/internal/record"
	"gavel/bench/workload"
	"gavel/target/endpoint"
)

// Drift asks targets that run the same weights the same questions, so that a
// report can compare their probabilities with those of the first. It finishes
// with one target, and stops it, before it starts the next.
//
// c.Out may hold other targets with the same first one: they are kept, and only
// what the file lacks is measured. The default workload is "mixed", and a
// file of examples needs no labels. Repeat, Concurrency and Rates do not apply.
func Drift(ctx context.Context, c Config) error {
	if c.Repeat > 1 || len(c.Concurrency)+len(c.Rates) > 0 {
		return errors.New("drift asks each question once, one at a time; drop the repeats and loads")
	}
	c.drift = true
	if len(c.Workloads) == 0 {
		c.Workloads = []string{workload.Mixed}
	}
	return c.run(ctx)
}

// extend takes over the file's targets. Another version of gavel may add targets and finish the
// reference, whose answers no version changes. A verdict on any other target must be of one version.
func (r *runner) extend(earlier *record.Run) error {
	if len(earlier.Targets) == 0 || earlier.Targets[0].Name != r.targets[0].entry.Name {
		return r.otherRun("another reference")
	}
	r.header.Targets = slices.Clone(earlier.Targets)
	for i, t := range r.targets {
		before := r.recorded(t.entry.Name)
		switch {
		case before == nil:
			continue
		case !sameSettings(before, &t.entry):
			return r.otherRun("another source or other settings for " + before.Name)
		case i > 0 && before.Gavel != r.header.Gavel && r.missing(t) > 0:
			return r.otherRun(before.Name + " left unfinished by another version of gavel")
		}
		before.Price = cmp.Or(t.entry.Price, before.Price)
	}
	return nil
}

func (r *runner) measureEachAlone(ctx context.Context) error {
	pending := slices.DeleteFunc(slices.Clone(r.targets), func(t *benchTarget) bool { return r.missing(t) == 0 })
	// A wrong URL is found now, and not after the reference's long run.
	for _, t := range pending {
		if t.start != nil {
			continue
		}
		if endpoint.IsChat(t.endpoint.URL) {
			return fmt.Errorf("%s is a chat endpoint, which gives no probabilities; use gavel bench", t.entry.Name)
		}
		if _, err := r.warmUp(ctx, t, r.workloads[0]); err != nil {
			return err
		}
	}
	for i, t := range pending {
		switch err := r.measure(ctx, t.entry.Name, t); {
		case err != nil && !errors.Is(err, ErrStopped) && i+len(r.done) > 0:
			return stopped(err) // What the file has is still worth a report.
		case err != nil:
			return err
		}
	}
	return nil
}

// addCandidate puts a target that has started into the header.
func (r *runner) addCandidate(entry record.Target, server map[string]string) error {
	entry.Server, entry.Gavel = server, r.header.Gavel
	r.header.Targets = append(r.header.Targets, entry)
	reference := r.header.Targets[0]
	otherWeights := reference.Server["fingerprint"] != "" && reference.Server["fingerprint"] != server["fingerprint"]
	if reference.Source == entry.Source && (otherWeights || reference.Server["revision"] != server["revision"]) {
		return r.otherRun("another revision of " + entry.Source)
	}
	return nil
}
