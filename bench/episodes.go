package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gavel/bench/agent"
	"gavel/bench/internal/record"
	"gavel/bench/workload"
	"gavel/target/endpoint"
)

// newAgent returns nil unless the workload is an agent's.
func (c Config) newAgent() (*agent.Agent, error) {
	switch {
	case c.Shortlist != 0 && c.Router == nil:
		return nil, errors.New("--shortlist is the number of databases that a router passes on; add --router TARGET")
	case slices.Contains(c.Workloads, workload.BIRDAgent):
		return agent.New(c.Limits)
	case c.Router != nil || c.Limits != agent.Limits{}:
		return nil, errors.New("--router and the limits on turns, tokens, results and SQL are for an agent; " +
			"add --workload bird-agent")
	}
	return nil, nil
}

// addAgents checks that the targets can be agents, and gives each a twin behind any router.
func (r *runner) addAgents() (err error) {
	for _, t := range r.targets {
		if t.start != nil || !endpoint.IsChat(t.endpoint.URL) {
			return fmt.Errorf("%s cannot be an agent, which is a URL that ends in /chat/completions; "+
				"give a decision model to --router", t.entry.Name)
		}
	}
	r.header.Settings.Agent = r.agent.Limits()
	if r.config.Router == nil {
		return nil
	}
	shortlist, databases := cmp.Or(r.config.Shortlist, 1), len(r.workloads[0].Databases)
	if shortlist < 1 || shortlist > databases {
		return fmt.Errorf("--shortlist is %d; use 1 to %d, the number of databases", shortlist, databases)
	}
	r.router, err = r.config.newTarget(*r.config.Router)
	if err != nil {
		return fmt.Errorf("--router: %w", err)
	}
	r.header.Router = new(r.router.entry)
	r.header.Settings.Shortlist = shortlist
	for _, t := range r.targets {
		twin := &benchTarget{entry: t.entry, endpoint: t.endpoint}
		twin.entry.Name, twin.entry.Routed = t.entry.Name+" + router", t.entry.Name
		if slices.ContainsFunc(r.targets, twin.isNamedAlike) {
			return fmt.Errorf("two targets are called %q; rename one", twin.entry.Name)
		}
		r.targets = append(r.targets, twin)
	}
	return nil
}

// warmUpRouter finds a router that cannot work before any agent is paid.
func (r *runner) warmUpRouter(ctx context.Context) error {
	if r.router == nil {
		return nil
	}
	w := r.workloads[0]
	r.routerWarmup = r.route(ctx, w, w.Warmup)
	if err := r.checkWarmUp(ctx, r.router, w, r.routerWarmup); err != nil {
		return fmt.Errorf("--router: %w", err)
	}
	if r.routerWarmup.Outcome == endpoint.Valid {
		if _, err := agent.Shortlist(w.Databases, r.routerWarmup.Reply, r.header.Settings.Shortlist); err != nil {
			return err
		}
	}
	return r.confirm(r.header.Router, r.router.endpoint.Describe(ctx))
}

func (r *runner) route(ctx context.Context, w *workload.Workload, item workload.Item) endpoint.Exchange {
	return r.router.endpoint.Send(ctx, r.router.endpoint.Body(w.Request, w.Questions, item.State), w.Questions)
}

// playEpisode times an agent from due, or from now, to its last reply. Scoring its query comes after.
func (r *runner) playEpisode(ctx context.Context, j job, due time.Time) error {
	if due.IsZero() {
		due = time.Now()
	}
	x, episode, err := r.explore(ctx, j)
	if err == nil {
		episode.Verdict, err = r.agent.Score(ctx, *j.item.Task, episode.SQL)
	}
	// The query is scored as it was written, and stored without any key that it quotes.
	episode.SQL = j.target.endpoint.Redact(episode.SQL)
	attempt := r.newAttempt(j, due, x)
	attempt.Episode = episode
	if err == nil {
		return r.keep(j.target, attempt, x)
	}
	// What it cost before the run stopped is recorded as a warm-up's. A resumed run plays it again.
	attempt.Key, attempt.ID, attempt.Warmup = record.Key{Workload: j.key.Workload, Target: j.key.Target}, "", true
	return errors.Join(err, r.log.Append(attempt))
}

// explore fails where a router does: offering every database then would hide that.
func (r *runner) explore(ctx context.Context, j job) (endpoint.Exchange, *record.Episode, error) {
	if j.target.entry.Routed == "" {
		return r.agent.Play(ctx, &j.target.endpoint, *j.item.Task, j.workload.Databases)
	}
	routed := r.route(ctx, j.workload, j.item)
	failed := endpoint.Exchange{
		Reply: endpoint.Reply{Outcome: routed.Outcome, Status: routed.Status, Error: "the router: " + routed.Error},
		Ended: routed.Ended, Unreachable: routed.Unreachable, Retries: routed.Retries,
		Message: "the router: " + routed.Message,
	}
	if routed.Outcome != endpoint.Valid {
		return failed, &record.Episode{Router: &routed.Reply}, ctx.Err()
	}
	offered, err := agent.Shortlist(j.workload.Databases, routed.Reply, r.header.Settings.Shortlist)
	if err != nil {
		return failed, &record.Episode{Router: &routed.Reply}, err
	}
	x, episode, err := r.agent.Play(ctx, &j.target.endpoint, *j.item.Task, offered)
	x.Retries += routed.Retries
	episode.Router, episode.Offered = &routed.Reply, agent.Aliases(offered)
	return x, episode, err
}

// sendFirstTurn is an agent's warm-up.
func (r *runner) sendFirstTurn(ctx context.Context, j job, _ time.Time) (record.Attempt, endpoint.Exchange) {
	began := time.Now()
	x, episode := r.agent.FirstTurn(ctx, &j.target.endpoint, *j.item.Task, j.workload.Databases)
	attempt := r.newAttempt(j, began, x)
	attempt.Episode = episode
	// The router's warm-up is recorded once, with the last target, which is a routed one.
	if r.router != nil && j.target == r.targets[len(r.targets)-1] {
		episode.Router = &r.routerWarmup.Reply
	}
	return attempt, x
}
