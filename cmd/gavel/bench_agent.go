package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/bench/agent"
	"gavel/internal/plain"
	"gavel/target"
)

// agentFlags are those of the workload bird-agent.
type agentFlags struct {
	router  string
	sqlTime time.Duration
}

func (f *agentFlags) register(all *pflag.FlagSet, config *bench.Config) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	limit := func(value *int, name, usage string, usual int) {
		countFlag(flags, value, name, 0, fmt.Sprintf("%s (default %d)", usage, usual))
	}
	limits, usual := &config.Limits, agent.DefaultLimits
	flags.StringVar(&config.Databases, "databases", "", "`folder` of SQLite files and their questions (default BIRD's)")
	flags.StringVar(&config.Hard, "hard", "",
		"the `marked.jsonl` that gavel workload made of the questions; its hard ones get a table of their own")
	flags.StringVar(&f.router, "router", "",
		"a `target` that chooses the databases before an agent starts; each agent runs with and without it")
	limit(&config.Shortlist, "shortlist", "let the router pass on `N` databases", 1)
	limit(&limits.Turns, "max-turns", "give an agent `N` turns on a question", usual.Turns)
	limit(&limits.Tokens, "max-agent-tokens", "make an agent answer once a question has taken `N` tokens", usual.Tokens)
	limit(&limits.ResultChars, "max-result-chars", "cut a tool's result, with a notice, at `N` characters",
		usual.ResultChars)
	flags.DurationVar(&f.sqlTime, "sql-timeout", 0,
		fmt.Sprintf("time after which a query is stopped (default %gs)", usual.SQLSeconds))
	plain.GroupFlags(flags, "For bird-agent")
	all.AddFlagSet(flags)
}

func (f *agentFlags) apply(cmd *cobra.Command, config *bench.Config, loading *target.Loading) error {
	if cmd.Flags().Changed("sql-timeout") && f.sqlTime <= 0 {
		return errors.New("--sql-timeout must be above 0")
	}
	config.Limits.SQLSeconds = f.sqlTime.Seconds()
	if f.router == "" {
		return nil
	}
	// The command's price is the agent's.
	routers, err := target.Defaults{Loading: loading}.Parse([]string{f.router}, cmd.ErrOrStderr())
	if err != nil {
		return fmt.Errorf("--router: %w", err)
	}
	config.Router = &routers[0]
	return nil
}
