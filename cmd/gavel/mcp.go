package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"gavel/model"
	"gavel/serve/tools"
	"gavel/target"
)

func init() { tools.Version = buildVersion() }

func newMCPCommand() *cobra.Command {
	var f oneTarget
	cmd := &cobra.Command{
		Use:   "mcp TARGET",
		Short: "Offer a model to an agent, as MCP tools over standard input and output",
		Long: "Mcp offers a model to an agent, as the MCP tools decide and decide_schema. The agent's\n" +
			"program starts it, and speaks to it over standard input and output. A running server\n" +
			"has the same tools at /mcp.\n\n" + oneTargetHelp,
		Example: "  gavel mcp MODEL\n  gavel mcp http://127.0.0.1:8008,key-env=GAVEL_API_KEY",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := f.parse(cmd, args[0])
			if err != nil {
				return err
			}
			if isTyped(cmd) {
				fmt.Fprintln(cmd.ErrOrStderr(), "Waiting for an MCP client on standard input. Put this command in your agent's list of MCP servers.")
			}
			return serveTools(cmd.Context(), t, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	f.register(cmd.Flags())
	return cmd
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

	limit := t.Serving.Limits.BodyBytes
	server := tools.NewServer(func(callCtx context.Context, call *tools.Call) ([]model.Answer, model.Value, error) {
		if len(call.Arguments) > limit {
			return nil, model.Value{}, fmt.Errorf("the arguments are larger than the limit of %d bytes; send less, or raise --max-body-bytes", limit)
		}
		request, body, err := call.Read()
		if err != nil {
			return nil, model.Value{}, err
		}
		client, err := open()
		if err != nil {
			return nil, model.Value{}, err
		}
		// The SDK waits for its calls to end, and would not tell them of a signal.
		callCtx, cancel := context.WithCancel(callCtx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		reply, replyJSON, err := client.Reply(callCtx, request, body)
		return reply.Answers, replyJSON, err
	})
	// A longer line ends the session, so it is well beyond where a call gets a tool error.
	err := server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}, MaxLineLength: max(4*limit, mcp.DefaultMaxLineLength)})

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

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
