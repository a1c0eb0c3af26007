package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"gavel/internal/jsonshape"
	"gavel/model"
	"gavel/serve"
	"gavel/serve/tools"
	"gavel/target"
)

func init() { tools.Version = buildVersion() }

func newMCPCommand() *cobra.Command {
	var f oneTarget
	cmd := &cobra.Command{
		Use:   "mcp TARGET",
		Short: "Offer a model to an agent, as MCP tools over standard input and output",
		Long: "Offer a model to an agent, as the MCP tools decide and decide_schema.\n\n" +
			"The agent's program starts this command, and speaks to it over standard input and output.\n" +
			"A running server has the same tools at /mcp.\n\n" + oneTargetHelp,
		Example: "  gavel mcp MODEL\n  gavel mcp http://127.0.0.1:8008,key-env=GAVEL_API_KEY",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := f.parse(cmd, args[0])
			if err != nil {
				return err
			}
			if isTyped(cmd) {
				fmt.Fprintln(cmd.ErrOrStderr(), "Waiting for an MCP client on standard input. "+
					"Put this command in your agent's list of MCP servers.")
			}
			return serveTools(cmd.Context(), t, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	f.register(cmd.Flags())
	return cmd
}

// toolBackend answers the tools' calls with one target.
type toolBackend struct {
	target target.Target
	// open returns the client, once the model has loaded.
	open func() (*target.Client, error)
	// running ends with the session.
	running context.Context
}

// serveTools answers until its input ends. The model loads meanwhile, because
// a client gives a server only seconds to greet it.
func serveTools(parent context.Context, t target.Target, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	open := sync.OnceValues(func() (*target.Client, error) { return t.Open(ctx) })
	go func() {
		if _, err := open(); err != nil {
			stop()
		}
	}()

	backend := toolBackend{target: t, open: open, running: ctx}
	limits := t.Serving.Limits
	transport := tools.Stdio(in, out, limits.BodyBytes, func(message []byte) error {
		entries, _ := jsonshape.Count(message)
		return checkSize(limits, len(message), entries)
	})
	err := tools.NewServer(backend.decide, backend.trained).Run(ctx, transport)

	stop()
	client, openErr := open()
	switch {
	case openErr == nil:
		return errors.Join(err, client.Close())
	case errors.Is(openErr, context.Canceled):
		return err
	}
	return openErr
}

func (b toolBackend) decide(ctx context.Context, call *tools.Call) ([]model.Answer, model.Value, error) {
	entries, _ := jsonshape.Count(call.Arguments)
	call.Admit = func(text []byte) error {
		more, _ := jsonshape.Count(text)
		entries += more
		return checkSize(b.target.Serving.Limits, len(text), entries)
	}
	request, body, err := call.Read()
	if err != nil {
		return nil, model.Value{}, err
	}
	client, err := b.open()
	if err != nil {
		return nil, model.Value{}, err
	}
	// The SDK waits for its calls to end, and would not tell them of a signal.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.running, cancel)()
	reply, replyJSON, err := client.Reply(ctx, request, body)
	return reply.Answers, replyJSON, err
}

// trained waits only for a head, which loads in a moment, and never for a large model.
func (b toolBackend) trained(ctx context.Context, _ string) model.Value {
	if !b.target.MayBeTrained() {
		return model.Value{}
	}
	client, err := b.open()
	if err != nil {
		return model.Value{} // The session ends with this error.
	}
	return client.TrainedQuestions(ctx)
}

// checkSize counts entries too, because they parse to many times their bytes.
func checkSize(limits serve.Limits, bytes, entries int) error {
	switch {
	case bytes > limits.BodyBytes:
		const format = "the message is larger than the limit of %d bytes; send less, or raise --max-body-bytes"
		return fmt.Errorf(format, limits.BodyBytes)
	case entries > limits.Entries():
		const format = "the arrays and objects hold %d entries, and the limit is %d; send less"
		return fmt.Errorf(format, entries, limits.Entries())
	}
	return nil
}
