package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// readRequest returns the request that the flags and the argument after the target make, and its JSON.
func (f *askFlags) readRequest(cmd *cobra.Command, args []string) (model.Value, *model.Request, error) {
	limit := int64(f.target.config.Limits.BodyBytes)
	questions, err := f.questions.read(cmd, limit)
	if err != nil {
		return model.Value{}, nil, err
	}
	if questions.Kind == model.Null {
		return readRequestFile(cmd, args, limit)
	}
	text, err := readState(cmd, args, limit)
	if err != nil {
		return model.Value{}, nil, err
	}
	body := tree.With(tree.Of("state", model.Text(text)), "questions", questions)
	request, err := model.ReadRequest(body)
	return body, request, err
}

func readRequestFile(cmd *cobra.Command, args []string, limit int64) (model.Value, *model.Request, error) {
	path := "-"
	if len(args) > 0 {
		path = args[0]
	} else if isTyped(cmd) {
		err := errors.New("there is no request; give a text and --choice, --score or --noul, or a request's file")
		return model.Value{}, nil, usageError(cmd, err)
	}
	name, text, err := readInput(cmd, path, limit, dataset.ReadText)
	if _, unopened := errors.AsType[*os.PathError](err); unopened {
		err = fmt.Errorf("%w; give the path of a JSON request or - for standard input, "+
			"or ask about a text with --choice, --score or --noul", err)
	}
	if err != nil {
		return model.Value{}, nil, err
	}
	body, err := model.ParseValue([]byte(text))
	if err != nil {
		return body, nil, fmt.Errorf("%s: %w", name, err)
	}
	request, err := model.ReadRequest(body)
	if err != nil {
		return body, nil, fmt.Errorf("%s: %w", name, err)
	}
	return body, request, nil
}

// readState returns the argument, or else standard input less its last line's end.
func readState(cmd *cobra.Command, args []string, limit int64) (text string, err error) {
	switch {
	case len(args) > 0 && args[0] != "-":
		if isFile(args[0]) {
			const format = "%s is a file, and its name would be taken for the text; pipe the text in, as in < %[1]s"
			return "", fmt.Errorf(format, args[0])
		}
		text = args[0]
	case len(args) > 0 || !isTyped(cmd):
		_, text, err = readInput(cmd, "-", limit, dataset.ReadPlainText)
		if err != nil {
			return "", err
		}
		text = strings.TrimRight(text, "\n")
	}
	if strings.TrimSpace(text) == "" {
		err := errors.New("there is no text to ask about; give it after the model, or pipe it in")
		return "", usageError(cmd, err)
	}
	if !utf8.ValidString(text) {
		return "", errors.New("the text is not UTF-8; convert it")
	}
	return text, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isTyped reports whether standard input is a terminal.
func isTyped(cmd *cobra.Command) bool {
	file, ok := cmd.InOrStdin().(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// textReader is [dataset.ReadText], which takes JSON out of its code fence, or [dataset.ReadPlainText].
type textReader func(name string, input io.Reader, limit int64, remedy string) (string, error)

// readInput reads a file, or standard input if path is "-".
func readInput(cmd *cobra.Command, path string, limit int64, readText textReader) (name, text string, err error) {
	name, input := "standard input", cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		name, input = path, file
	}

	// A signal does not end a read from a terminal or a pipe.
	var whole string
	read := make(chan error, 1)
	go func() {
		var err error
		whole, err = readText(name, input, limit, "send less, or raise --max-body-bytes")
		read <- err
	}()
	select {
	case <-cmd.Context().Done():
		return "", "", cmd.Context().Err()
	case err := <-read:
		return name, whole, err
	}
}
