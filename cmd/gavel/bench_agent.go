package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/bench/agent"
	"gavel/target"
)

// agentFlags are those of the workload bird-agent.
type agentFlags struct {
	router  string
	sqlTime time.Duration
}

func (f *agentFlags) register(flags *pflag.FlagSet, config *bench.Config) {
	usage := func(text string, usual any) string { return fmt.Sprintf("%s (default %v)", text, usual) }
	d := agent.DefaultLimits
	flags.StringVar(&config.Databases, "databases", "", "`folder` of SQLite files and their questions, for bird-agent (default BIRD's)")
	flags.StringVar(&f.router, "router", "", "a `target` that chooses the databases before an agent starts; each agent runs with and without it")
	countFlag(flags, &config.Shortlist, "shortlist", 0, usage("let the router pass on `N` databases", 1))
	countFlag(flags, &config.Limits.Turns, "max-turns", 0, usage("give an agent `N` turns on a question", d.Turns))
	countFlag(flags, &config.Limits.Tokens, "max-agent-tokens", 0, usage("make an agent answer once a question has taken `N` tokens", d.Tokens))
	countFlag(flags, &config.Limits.ResultChars, "max-result-chars", 0, usage("cut a tool's result, with a notice, at `N` characters", d.ResultChars))
	flags.DurationVar(&f.sqlTime, "sql-timeout", 0, usage("time after which a query is stopped", fmt.Sprint(d.SQLSeconds, "s")))
}

func (f *agentFlags) apply(cmd *cobra.Command, config *bench.Config, loading *target.Loading) error {
	if cmd.Flags().Changed("sql-timeout") && f.sqlTime <= 0 {
		return errors.New("--sql-timeout must be above 0")
	}
	if config.Limits.SQLSeconds = f.sqlTime.Seconds(); f.router == "" {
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
