package main

import (
	"context"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const tinyLaya = "../../model/laya/tiny/laya-english"

// outcome is what a command line left behind.
type outcome struct {
	status         int
	stdout, stderr string
}

func runGavel(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := execute(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// expectFailure wants a non-zero exit, no output, and one last line with every part.
func (o outcome) expectFailure(t *testing.T, parts ...string) {
	t.Helper()
	_, message, _ := strings.Cut("\n"+o.stderr, "\ngavel: ")
	if o.status != 1 || o.stdout != "" || strings.Count(message, "\n") != 1 {
		t.Errorf("got %+v, want a failure of one line", o)
	}
	for _, part := range parts {
		if !strings.Contains(message, part) {
			t.Errorf("%q lacks %q", message, part)
		}
	}
}

func TestMistakesGetOneLineWithTheNextStep(t *testing.T) {
	runGavel(t, "", "serv").expectFailure(t, `"serv"`, "did you mean serve", "gavel --help")
	runGavel(t, "", "serve", "--port\x1b[2J").expectFailure(t, `--port\x1b[2J`, "gavel serve --help")
	runGavel(t, "", "completion", "bsh").expectFailure(t, `"bsh"`, "did you mean bash", "gavel completion --help")
	runGavel(t, "", "ask").expectFailure(t, "gavel ask --help")
	runGavel(t, "", "serve", "--overflow", "cut").expectFailure(t, "--overflow", "fit, windows, truncate or error")
	runGavel(t, "", "serve", "--max-body-bytes", "4MB").expectFailure(t, "--max-body-bytes", "whole number")
}

func TestEveryFlagShowsItsVariable(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if strings.Count(flag.Usage, "[$GAVEL_") != 1 {
				t.Errorf("%s --%s has the help %q", cmd.CommandPath(), flag.Name, flag.Usage)
			}
		})
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRootCommand())
	if help := runGavel(t, "", "serve", "--help"); !strings.Contains(help.stdout, "[$GAVEL_API_KEY]") {
		t.Errorf("got %+v", help)
	}
}

func TestVariablesSetFlagsUnlessGiven(t *testing.T) {
	t.Setenv("GAVEL_MAX_BODY_BYTES", "2")
	t.Setenv("GAVEL_JSON", "")
	runGavel(t, "[1]", "ask", tinyLaya).expectFailure(t, "limit of 2 bytes")
	runGavel(t, "[1]", "ask", tinyLaya, "--max-body-bytes", "1").expectFailure(t, "limit of 1 bytes")

	t.Setenv("GAVEL_OVERFLOW", "cut")
	runGavel(t, "", "ask", tinyLaya).expectFailure(t, "GAVEL_OVERFLOW: ", `"cut"`)
}

func TestALateRefusalNamesTheVariable(t *testing.T) {
	t.Setenv("GAVEL_DEVICE", "abacus")
	runGavel(t, ticketRequest, "ask", tinyLaya).expectFailure(t, "abacus", "--device was set by GAVEL_DEVICE")
}

func TestAnInterruptEndsAWaitForInput(t *testing.T) {
	stdin, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	var stderr strings.Builder
	status := execute(ctx, []string{"ask", tinyLaya}, stdin, io.Discard, &stderr)
	if status != exitInterrupted || stderr.String() != "gavel: interrupted\n" {
		t.Errorf("got status %d and %q", status, &stderr)
	}
}

func TestVersion(t *testing.T) {
	version = "v1.2.3"
	defer func() { version = "" }()
	want := outcome{stdout: "gavel v1.2.3 (" + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")\n"}
	if got := runGavel(t, "", "version"); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestShellsCanCompleteCommandsAndFlags(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish"} {
		if got := runGavel(t, "", "completion", shell); got.status != 0 || !strings.Contains(got.stdout, cobra.ShellCompRequestCmd) {
			t.Errorf("%s: got %+v", shell, got)
		}
	}
	for line, want := range map[string]string{"ser": "serve\t", "serve --api": "--api-key\t"} {
		if got := runGavel(t, "", strings.Fields(cobra.ShellCompRequestCmd+" "+line)...); !strings.HasPrefix(got.stdout, want) {
			t.Errorf("%q is completed with %+v, want %q", line, got, want)
		}
	}
}
