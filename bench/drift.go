package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gavel/bench/internal/record"
	"gavel/bench/workload"
	"gavel/internal/progress"
	"gavel/target/endpoint"
)

// Drift asks targets that run the same weights the same questions, so that a
// report can compare their probabilities with those of the first. It finishes
// with one target, and stops it, before it starts the next.
//
// c.Out may hold other targets with the same first one: they are kept, and only
// what the file lacks is measured. The default workload is "mixed", and a
// file of examples needs no labels. Repeat, Concurrency and Rates do not apply.
func Drift(ctx context.Context, c Config) (err error) {
	if c.Repeat > 1 || len(c.Concurrency)+len(c.Rates) > 0 {
		return errors.New("drift asks each question once, one at a time; drop the repeats and loads")
	}
	c.drift = true
	if len(c.Workloads) == 0 {
		c.Workloads = []string{workload.Mixed}
	}
	r, err := c.newRunner(ctx)
	if err != nil {
		return err
	}
	// A target enters the header when it starts, so one that cannot start leaves no trace.
	r.header.Targets = nil
	r.log, err = record.Open(c.Out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.log.Close()) }()
	if err := r.extend(c.Out); err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(r.targets), func(t *benchTarget) bool { return len(r.missing(t)) == 0 })
	if len(pending) == 0 {
		r.say(nothingToSend, c.Out)
		return r.recordPrices()
	}
	if err := r.checkServers(ctx, pending); err != nil {
		return err
	}
	r.say(recordingIn, c.Out)
	for _, t := range pending {
		err := r.measureAlone(ctx, t, c.Out)
		if err != nil && len(r.done) > 0 {
			return fmt.Errorf("%w: %w", ErrStopped, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// extend takes over the file's targets and attempts. Another version of gavel may add targets and finish
// the reference, whose answers no version changes. A verdict on any other target must be of one version.
func (r *runner) extend(path string) error {
	earlier := r.log.Earlier
	if earlier == nil {
		return nil
	}
	if err := r.takeOver(path, nil); err != nil {
		return err
	}
	if len(earlier.Targets) == 0 || earlier.Targets[0].Name != r.targets[0].entry.Name {
		return otherRun(path, "another reference")
	}
	r.header.Targets = slices.Clone(earlier.Targets)
	for i, t := range r.targets {
		before := r.recorded(t.entry.Name)
		if before == nil {
			continue
		}
		before.Price = cmp.Or(t.entry.Price, before.Price)
		now := t.entry
		now.Price, now.Server, now.Gavel = before.Price, before.Server, before.Gavel
		if !sameJSON(before, now) {
			return otherRun(path, "another source or other settings for "+now.Name)
		}
		if i > 0 && before.Gavel != r.header.Gavel && len(r.missing(t)) > 0 {
			return otherRun(path, now.Name+" left unfinished by another version of gavel")
		}
	}
	return nil
}

// recorded returns a target's entry in the header, or nil.
func (r *runner) recorded(name string) *record.Target {
	i := slices.IndexFunc(r.header.Targets, func(entry record.Target) bool { return entry.Name == name })
	if i < 0 {
		return nil
	}
	return &r.header.Targets[i]
}

func (r *runner) missing(t *benchTarget) (jobs []job) {
	for _, w := range r.workloads {
		for _, item := range w.Items(0) {
			key := record.Key{Workload: w.Name, Target: t.entry.Name, Load: record.Serial, Item: item.Key}
			if !r.done[key] {
				jobs = append(jobs, job{key, t, w, item})
			}
		}
	}
	return jobs
}

// checkServers finds a wrong URL now, and not after the reference's long run.
func (r *runner) checkServers(ctx context.Context, targets []*benchTarget) error {
	for _, t := range targets {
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
	return nil
}

func (r *runner) measureAlone(ctx context.Context, t *benchTarget, path string) error {
	defer t.halt()
	if err := t.launch(ctx); err != nil {
		return fmt.Errorf("%s: %w", t.entry.Name, err)
	}
	r.begin()
	warmups, server, err := r.warmUpAll(ctx, t)
	if err != nil {
		return err
	}
	if err := r.enter(t, server, path); err != nil {
		return err
	}
	if err := r.writeHeader(warmups); err != nil {
		return err
	}
	jobs := r.missing(t)
	bar := progress.Steps(r.notes, t.entry.Name, len(jobs))
	defer bar.Done()
	for _, j := range jobs {
		attempt, x := r.send(ctx, j, time.Time{})
		// With no reply there is nothing to compare, so the question is left for a resumed run.
		if attempt.Outcome == record.ServiceError && (attempt.Status == 0 || ctx.Err() != nil) {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s did not answer (%s)", t.entry.Name, attempt.Error))
		}
		if t.resident != nil {
			attempt.Resident = t.resident()
		}
		if err := r.keep(t, attempt, x); err != nil {
			return err
		}
		r.done[j.key] = true
		bar.Add(1)
	}
	return nil
}

// enter puts a target that has started into the header.
func (r *runner) enter(t *benchTarget, server map[string]string, path string) error {
	if before := r.recorded(t.entry.Name); before != nil {
		if !sameServer(before.Server, server) {
			return otherServer(path, t)
		}
		return nil
	}
	entry := t.entry
	entry.Server, entry.Gavel = server, r.header.Gavel
	r.header.Targets = append(r.header.Targets, entry)
	reference := r.header.Targets[0]
	otherWeights := reference.Server["fingerprint"] != "" && reference.Server["fingerprint"] != server["fingerprint"]
	if reference.Source == entry.Source && (otherWeights || reference.Server["revision"] != server["revision"]) {
		return otherRun(path, "another revision of "+entry.Source)
	}
	return nil
}
