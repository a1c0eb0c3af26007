// Package agent lets a chat model find, with SQL tools, which of several databases
// answers a question, and scores the database and the query that it ends with.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"gavel/bench/internal/record"
	"gavel/bench/internal/sandbox"
	"gavel/target/endpoint"
)

// Limits bound the work on one question.
type Limits = record.AgentLimits

// DefaultLimits let a result list several hundred tables.
var DefaultLimits = Limits{
	Turns: 15, Tokens: 200_000, ResultChars: 16_000, SQLSeconds: sandbox.DefaultLimits.Time.Seconds(),
}

const (
	callsInATurn   = 32
	shortestResult = 400
)

// Agent has the tools. It is safe for concurrent use.
type Agent struct {
	limits Limits
	pool   *sandbox.Pool
	// refusesOlderLimit has the URL and name of each model that does.
	refusesOlderLimit sync.Map
}

// New checks the limits. Those that are 0 get their defaults.
func New(limits Limits) (*Agent, error) {
	d := DefaultLimits
	limits = Limits{
		Turns: cmp.Or(limits.Turns, d.Turns), Tokens: cmp.Or(limits.Tokens, d.Tokens),
		ResultChars: cmp.Or(limits.ResultChars, d.ResultChars), SQLSeconds: cmp.Or(limits.SQLSeconds, d.SQLSeconds),
	}
	if limits.Turns < 0 || limits.Tokens < 0 || limits.SQLSeconds < 0 {
		return nil, errors.New("the limits on turns, tokens and a query's time must be above 0")
	}
	if limits.ResultChars < shortestResult {
		return nil, fmt.Errorf("a result of %d characters has no room for rows and the notice of a cut; "+
			"allow %d or more", limits.ResultChars, shortestResult)
	}
	bounds := sandbox.DefaultLimits
	bounds.Time = time.Duration(limits.SQLSeconds * float64(time.Second))
	return &Agent{limits: limits, pool: sandbox.NewPool(bounds)}, nil
}

// Limits are those in force.
func (a *Agent) Limits() Limits { return a.limits }

// Close ends the processes that run SQL.
func (a *Agent) Close() { a.pool.Close() }

// Play lets the model work on a question until it answers or meets a limit. The
// exchange sums its turns, and is valid only if it selected one of the offered
// databases. An error is no fault of the model or its server.
func (a *Agent) Play(
	ctx context.Context, chat *endpoint.Endpoint, q Question, offered []Database,
) (endpoint.Exchange, *record.Episode, error) {
	c := a.newConversation(chat, q, offered)
	for {
		c.warnOfLimit()
		message, text, ok := c.ask(ctx)
		if !ok {
			break
		}
		message, calls := nativeCalls(message, c.Turns)
		written, answer := readText(text)
		if len(calls)+len(written) == 0 || c.Limit != "" {
			c.conclude(answer)
			break
		}
		if len(calls) == 0 {
			calls = written
		}
		if err := c.useTools(ctx, message, calls); err != nil {
			return c.total, &c.Episode, err
		}
	}
	return c.total, &c.Episode, ctx.Err()
}

// FirstTurn sends that and nothing more, as a warm-up.
func (a *Agent) FirstTurn(
	ctx context.Context, chat *endpoint.Endpoint, q Question, offered []Database,
) (endpoint.Exchange, *record.Episode) {
	c := a.newConversation(chat, q, offered)
	c.ask(ctx)
	return c.total, &c.Episode
}

// Score judges an episode's query by BIRD's rule: on the question's own database,
// whichever was selected, it must give the same set of rows as the gold one.
func (a *Agent) Score(ctx context.Context, q Question, sql string) (record.Verdict, error) {
	if q.SQL == "" {
		return "", nil
	}
	if strings.TrimSpace(sql) == "" {
		return record.SQLMissing, nil
	}
	gold, err := a.pool.Run(ctx, sandbox.Query{Path: q.Database.Path, SQL: q.SQL, Digest: true})
	if err != nil || gold.Failure != "" {
		return record.GoldFailed, err
	}
	got, err := a.pool.Run(ctx, sandbox.Query{Path: q.Database.Path, SQL: sql, Digest: true})
	switch {
	case err != nil || got.Failure != "":
		return record.SQLFailed, err
	case got.Digest != gold.Digest:
		return record.SQLWrong, nil
	}
	return record.SQLRight, nil
}

// Shortlist returns the n databases that a router's valid reply favours. They keep
// their order, so that the agent is not told which was the likeliest.
func Shortlist(all []Database, routed endpoint.Reply, n int) ([]Database, error) {
	if n > 1 && len(routed.Probabilities) != len(all) {
		return nil, errors.New("the router gives no probabilities, so it can name only one database; drop --shortlist")
	}
	probability := map[string]float64{}
	for i, p := range routed.Probabilities {
		probability[all[i].Alias] = p
	}
	probability[routed.Answers[0]] = math.Inf(1) // The router's own answer wins any tie.
	ranked := Aliases(all)
	slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(probability[b], probability[a]) })
	isLeftOut := func(db Database) bool { return slices.Index(ranked, db.Alias) >= n }
	return slices.DeleteFunc(slices.Clone(all), isLeftOut), nil
}
