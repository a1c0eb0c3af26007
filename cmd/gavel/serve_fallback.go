package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/serve"
	"gavel/target"
	"gavel/target/endpoint"
)

// fallbackFlags are --fallback and its settings.
type fallbackFlags struct {
	spec     string
	settings serve.Fallback

	target target.Target
	// client is nil unless the target is a URL.
	client *target.Client
}

func (f *fallbackFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.spec, "fallback", "",
		"send what the model is unsure of, does not know or finds too long to `TARGET`: "+
			"a model or a URL, with options as for gavel bench")
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	own.Func("fallback-below",
		"an answer is unsure if its top probability is under `P`, unless its question has a fitted threshold",
		f.setBelow)
	own.BoolVar(&f.settings.OnOverload, "fallback-on-overload", false,
		"also send it the requests that a full queue would refuse")
	own.BoolVar(&f.settings.Shadow, "shadow", false,
		"give callers the fallback's replies, and the model's answers only to the decision log and the metrics")
	timeoutFlag(own, &f.settings.Timeout, "fallback-timeout", 0,
		fmt.Sprintf("give up on the fallback after `TIME` (default %gs, or %gs with --shadow)",
			serve.DefaultFallbackTimeout.Seconds(), serve.DefaultShadowTimeout.Seconds()))
	countFlag(own, &f.settings.InFlight, "fallback-in-flight", 0,
		fmt.Sprintf("make at most `N` calls of the fallback at a time (default %d, or %d with --shadow)",
			serve.DefaultFallbackInFlight, serve.DefaultShadowInFlight))
	addFlagGroup(flags, "Fallback", own)
}

func (f *fallbackFlags) setBelow(text string) error {
	below, err := strconv.ParseFloat(text, 64)
	if err != nil || !(below >= 0 && below <= 1) {
		return errors.New("use a probability from 0 to 1, such as 0.8")
	}
	f.settings.Below = max(below, math.SmallestNonzeroFloat64) // To the server, 0 means that none was given.
	return nil
}

// check refuses flags that would have no effect.
func (f *fallbackFlags) check(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		needsTarget := strings.HasPrefix(flag.Name, "fallback-") || flag.Name == "shadow" && f.settings.Shadow
		if f.spec == "" && needsTarget {
			err = fmt.Errorf("--%s has no effect alone; name a target with --fallback", flag.Name)
		}
	})
	return err
}

// open returns nil without the flag. It loads no model, and sends nothing.
func (f *fallbackFlags) open(ctx context.Context, loading *target.Loading, notes io.Writer) (*serve.Fallback, error) {
	if f.spec == "" {
		return nil, nil
	}
	targets, err := target.Defaults{Loading: loading}.Parse([]string{f.spec}, notes)
	if err != nil {
		return nil, err
	}
	f.target = targets[0]
	f.settings.Name = f.target.Title()
	if f.target.IsLocal() {
		f.settings.Local = true
		_, err := f.target.Endpoint() // It refuses the options that only a URL takes.
		return &f.settings, err
	}

	f.client, err = f.target.Open(ctx)
	if err != nil {
		return nil, err
	}
	f.client.Transport = tracingTransport{f.client.Transport}
	f.settings.Decide = f.decide
	if !endpoint.IsChat(f.client.URL) {
		f.settings.Relay = &serve.Relay{OpenAI: f.client.OpenAI, Send: f.relay}
	}
	return &f.settings, nil
}

func (f *fallbackFlags) loadModel(ctx context.Context) (model.Model, error) {
	m, err := f.target.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("--fallback: %w", err)
	}
	return m, nil
}

// announce says where callers' text will go.
func (f *fallbackFlags) announce(notes io.Writer) {
	if f.spec == "" {
		return
	}
	where := "in this process"
	if f.client != nil {
		where = "at " + f.client.URL.Host
	}
	format := "Unsure questions go with their state to %s, %s."
	if f.settings.Shadow {
		format = "Every request goes to %s, %s, and its caller gets that reply."
	}
	fmt.Fprintln(notes, plain.Line(fmt.Sprintf(format, f.settings.Name, where)))
}

func (f *fallbackFlags) decide(ctx context.Context, request *model.Request) (*model.Result, error) {
	result, err := f.client.Decide(ctx, request)
	if failed, ok := errors.AsType[*endpoint.Error](err); ok {
		return nil, fallbackError(failed)
	}
	return result, err
}

// relay changes a body only where the target's options, or a model that it does not have, call for it.
func (f *fallbackFlags) relay(ctx context.Context, request serve.RelayRequest) (serve.RelayReply, error) {
	body := request.Body
	if request.NeedsModel || f.target.Model != "" || f.target.Extra != "" {
		root, err := model.ParseValue(body)
		if err == nil && root.Kind == model.Object {
			body = f.client.Complete(root)
		}
	}
	x, result := f.client.Relay(ctx, body, request.Parsed)
	if x.Header == nil {
		return serve.RelayReply{}, fallbackError(&endpoint.Error{Exchange: x})
	}
	return serve.RelayReply{Status: x.Status, Header: x.Header, Body: x.Raw, Result: result}, nil
}

func fallbackError(failed *endpoint.Error) error {
	err := &serve.FallbackError{Status: failed.Status, RetryAfter: failed.RetryAfter, Err: failed}
	switch {
	case failed.Unreachable:
		err.Cause = serve.CauseUnreachable
	case failed.Status == 0:
		err.Cause = serve.CauseConnection
	case failed.Status == http.StatusOK:
		err.Cause = serve.CauseBadReply
	}
	return err
}

// tracingTransport sends the caller's request id and trace context along.
type tracingTransport struct{ http.RoundTripper }

func (t tracingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	traced := request.Clone(request.Context())
	maps.Copy(traced.Header, serve.TraceHeader(request.Context()))
	return t.RoundTripper.RoundTrip(traced)
}
