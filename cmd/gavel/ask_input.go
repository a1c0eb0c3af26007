package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// askInput reads a request from the arguments after the target, and from standard input.
type askInput struct {
	cmd   *cobra.Command
	args  []string
	limit int64
	// trained returns the target's own questions, or null. It may load a head, so it is asked last.
	trained func() (model.Value, error)
}

// read returns the request and its JSON. questions is null if no flag asks any.
func (in askInput) read(questions model.Value) (*model.Request, model.Value, error) {
	path := "-"
	if len(in.args) > 0 {
		path = in.args[0]
	}
	if questions.Kind == model.Null && path != "-" && !mayBeFile(path) {
		var err error
		questions, err = in.trained()
		if err != nil {
			return nil, model.Value{}, err
		}
	}
	if questions.Kind == model.Null {
		return in.readRequest(path)
	}
	state, err := in.readState()
	if err != nil {
		return nil, model.Value{}, err
	}
	return in.requestAbout(state, questions)
}

func (in askInput) readRequest(path string) (*model.Request, model.Value, error) {
	if len(in.args) == 0 && isTyped(in.cmd) {
		err := errors.New("there is no request; give a text and --choice, --score or --noul, or a request's file")
		return nil, model.Value{}, usageError(in.cmd, err)
	}
	name, text, err := readInput(in.cmd, path, in.limit)
	if _, unopened := errors.AsType[*os.PathError](err); unopened {
		err = fmt.Errorf("%w; give the path of a JSON request or - for standard input, "+
			"or ask about a text with --choice, --score or --noul", err)
	}
	if err != nil {
		return nil, model.Value{}, err
	}

	json := dataset.WithoutFence(text) // A state keeps its fence.
	body, bodyErr := model.ParseValue([]byte(json))
	// What begins as an object is meant as a request, however broken.
	isText := path == "-" && !strings.HasPrefix(strings.TrimSpace(json), "{")
	if isText || body.Kind == model.Object && tree.At(body, "questions").Kind == model.Null {
		questions, err := in.trained()
		switch {
		case err != nil:
			return nil, body, err
		case questions.Kind == model.Null:
		case isText:
			return in.requestAbout(strings.TrimRight(text, "\n"), questions)
		default:
			body = tree.With(body, "questions", questions)
		}
	}
	if bodyErr != nil {
		return nil, body, fmt.Errorf("%s: %w", name, bodyErr)
	}
	request, err := model.ReadRequest(body)
	if err != nil {
		return nil, body, fmt.Errorf("%s: %w", name, err)
	}
	return request, body, nil
}

// readState returns the argument, or else standard input less its last line's end.
func (in askInput) readState() (string, error) {
	switch {
	case len(in.args) > 0 && in.args[0] != "-":
		if isFile(in.args[0]) {
			const format = "%s is a file, and its name would be taken for the text; pipe the text in, as in < %[1]s"
			return "", fmt.Errorf(format, in.args[0])
		}
		return in.args[0], nil
	case len(in.args) == 0 && isTyped(in.cmd):
		return "", nil
	}
	_, text, err := readInput(in.cmd, "-", in.limit)
	return strings.TrimRight(text, "\n"), err
}

func (in askInput) requestAbout(state string, questions model.Value) (*model.Request, model.Value, error) {
	if strings.TrimSpace(state) == "" {
		err := errors.New("there is no text to ask about; give it after the model, or pipe it in")
		return nil, model.Value{}, usageError(in.cmd, err)
	}
	if !utf8.ValidString(state) {
		return nil, model.Value{}, errors.New("the text is not UTF-8; convert it")
	}
	body := tree.Of("state", state, "questions", questions)
	request, err := model.ReadRequest(body)
	return request, body, err
}

// mayBeFile is also true of a request's misspelt name, which must not be taken for a text.
func mayBeFile(argument string) bool {
	_, err := os.Stat(argument)
	return err == nil || strings.HasSuffix(argument, ".json") && !strings.Contains(argument, " ")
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

// readInput reads a file, or standard input if path is "-".
func readInput(cmd *cobra.Command, path string, limit int64) (name, text string, err error) {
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
		whole, err = dataset.ReadText(name, input, limit, "send less, or raise --max-body-bytes")
		read <- err
	}()
	select {
	case <-cmd.Context().Done():
		return "", "", cmd.Context().Err()
	case err := <-read:
		return name, whole, err
	}
}
