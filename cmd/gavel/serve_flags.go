package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/serve"
)

// registerRequestFlags adds the flags that serve and ask share.
func registerRequestFlags(flags *pflag.FlagSet, config *serve.Config) {
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.Overflow = model.OverflowFit
	overflowFlag(own, &config.Overflow, "`POLICY` for input beyond the model's budgets, if the request has none: "+
		"fit (default), windows, truncate or error")
	limits := &config.Limits
	defaults := serve.DefaultLimits()
	countFlag(own, &limits.BodyBytes, "max-body-bytes", defaults.BodyBytes,
		"refuse a request of more than `N` bytes, compressed or not")
	countFlag(own, &limits.Questions, "max-questions", defaults.Questions,
		"refuse a request for more than `N` answers")
	countFlag(own, &limits.TextBytes, "max-text-bytes", defaults.TextBytes,
		"refuse to tokenise more than `N` bytes for a request")
	countFlag(own, &limits.ReplyBytes, "max-reply-bytes", 0,
		"refuse a request whose reply could take more than `N` bytes (default: 8 MiB, and more under higher limits)")
	countFlag(own, &limits.RowTokens, "max-row-tokens", 0,
		"refuse a row of more than `N` tokens (default: the model's own limit)")
	countFlag(own, &limits.RequestTokens, "max-request-tokens", defaults.RequestTokens,
		"refuse a request whose rows add up to more than `N` tokens")
	addFlagGroup(flags, "Limits", own)
}

// registerServerFlags adds the flags that only matter over HTTP.
func registerServerFlags(flags *pflag.FlagSet, config *serve.Config) {
	clients := pflag.NewFlagSet("", pflag.ContinueOnError)
	clients.StringVar(&config.DefaultModel, "default-model", "",
		"`NAME` of the model behind jev-latest, or of a router that picks one (default: the first)")
	clients.BoolVar(&config.LatencyField, "latency-ms", false,
		"add latency_ms and X-Inference-Time-Ms to replies, as upstream's servers do")
	clients.BoolVar(&config.StrictJev, "strict-jev", false,
		"send only the fields of Jev's contract, for clients that allow no others, and hide ids from Clef")
	clients.StringSliceVar(&config.AllowedHosts, "allow-host", nil,
		"on a loopback address, answer to these `NAMES` too; * is any")
	clients.StringSliceVar(&config.AllowedOrigins, "allow-origin", nil,
		"let web pages from these `ORIGINS` call the server; * is any, and moz-extension://* any of that scheme")
	addFlagGroup(flags, "Clients", clients)

	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	limits := &config.Limits
	defaults := serve.DefaultLimits()
	countFlag(own, &config.BatchTokens, "batch-tokens", 0,
		"put rows in one pass up to `N` tokens (default: 512 on cpu, 1024 on xla, otherwise 4096)")
	countFlag(own, &limits.Depth, "max-depth", defaults.Depth,
		"refuse JSON that is nested more than `N` deep, at most 64")
	countFlag(own, &limits.QueueTokens, "max-queue-tokens", 0,
		"let `N` tokens wait for a device, however long (default: admit by the expected wait)")
	own.Func("max-request-memory",
		"`SIZE` that all connections and requests share (default: 256MiB, and more under higher limits)",
		func(text string) error {
			size, err := humanize.ParseBytes(text)
			limits.RequestMemory = int64(size)
			if err != nil || limits.RequestMemory < 1 {
				return errors.New("use a size such as 256MiB")
			}
			return nil
		})
	timeoutFlag(own, &limits.HeaderTime, "header-timeout", defaults.HeaderTime,
		"close a connection whose headers take longer than `TIME`")
	timeoutFlag(own, &limits.ReadTime, "read-timeout", defaults.ReadTime,
		"refuse a request whose headers and body take longer than `TIME`")
	timeoutFlag(own, &limits.DrainTime, "drain-timeout", defaults.DrainTime,
		"end within `TIME` of a signal, whatever is in progress")
	addFlagGroup(flags, "Limits", own)
}

func addFlagGroup(flags *pflag.FlagSet, heading string, group *pflag.FlagSet) {
	plain.GroupFlags(group, heading)
	flags.AddFlagSet(group)
}

func overflowFlag(flags *pflag.FlagSet, policy *model.Overflow, usage string) {
	flags.Func("overflow", usage, func(text string) error {
		*policy = model.Overflow(text)
		return policy.Validate()
	})
}

// countFlag takes a number above 0. Its usage explains an initial value of 0.
func countFlag(flags *pflag.FlagSet, count *int, name string, initial int, usage string) {
	*count = initial
	if initial != 0 {
		usage += fmt.Sprintf(" (default %d)", initial)
	}
	flags.Func(name, usage, func(text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			return fmt.Errorf("use a whole number from 1 to %d", math.MaxInt32)
		}
		*count = int(n)
		return nil
	})
}

// timeoutFlag takes a time above 0. Its usage explains an initial value of 0.
func timeoutFlag(flags *pflag.FlagSet, timeout *time.Duration, name string, initial time.Duration, usage string) {
	*timeout = initial
	if initial != 0 {
		usage += fmt.Sprintf(" (default %gs)", initial.Seconds())
	}
	flags.Func(name, usage, func(text string) (err error) {
		*timeout, err = time.ParseDuration(text)
		if err != nil || *timeout <= 0 {
			return errors.New("use a time above 0 with its unit, such as 30s")
		}
		return nil
	})
}
