package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gavel/internal/dataset"
	"gavel/model"
)

// readRequestFile parses the file that paths names, or standard input if it
// names none or "-".
func readRequestFile(cmd *cobra.Command, paths []string, limit int64) (*model.Request, error) {
	name, input := "standard input", cmd.InOrStdin()
	if file, isFile := input.(*os.File); len(paths) == 0 && isFile && term.IsTerminal(int(file.Fd())) {
		return nil, usageError(cmd, errors.New("there is no request; name its file after the model, or pipe it in"))
	}
	if len(paths) > 0 && paths[0] != "-" {
		file, err := os.Open(paths[0])
		if err != nil {
			return nil, fmt.Errorf("%w; give the path of a JSON request, or - for standard input", err)
		}
		defer file.Close()
		name, input = paths[0], file
	}

	// A signal does not end a read from a terminal or a pipe.
	var text string
	read := make(chan error, 1)
	go func() {
		var err error
		text, err = dataset.ReadText(name, input, limit, "send less, or raise --max-body-bytes")
		read <- err
	}()
	select {
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	case err := <-read:
		if err != nil {
			return nil, err
		}
	}
	request, err := model.ParseRequest([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return request, nil
}
