package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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

	data, err := readUnlessInterrupted(cmd.Context(), io.LimitReader(input, limit+1))
	if err != nil {
		return nil, fmt.Errorf("%w; give a JSON file that can be read", err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes; send less, or raise --max-body-bytes", name, limit)
	}
	if data, err = plainUTF8(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	request, err := model.ParseRequest(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return request, nil
}

// readUnlessInterrupted exists because a signal does not end a read from a
// terminal or a pipe.
func readUnlessInterrupted(ctx context.Context, input io.Reader) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(input)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// plainUTF8 returns JSON as UTF-8 without a byte order mark. UTF-16 shows in its
// mark or, as JSON starts with an ASCII character, in a zero byte.
func plainUTF8(data []byte) ([]byte, error) {
	var order binary.ByteOrder
	switch {
	case len(data) < 4:
	case data[0]|data[1] == 0 || data[2]|data[3] == 0:
		return nil, errors.New("the file is UTF-32, or is not text; save it as UTF-8")
	case data[0] == 0xFF && data[1] == 0xFE || data[1] == 0:
		order = binary.LittleEndian
	case data[0] == 0xFE && data[1] == 0xFF || data[0] == 0:
		order = binary.BigEndian
	}
	if order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		// Decode replaces a broken pair without a word, so encode again to notice.
		runes := utf16.Decode(units)
		if len(data)%2 != 0 || !slices.Equal(utf16.Encode(runes), units) {
			return nil, errors.New("the file is damaged UTF-16; save it as UTF-8")
		}
		data = []byte(string(runes))
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}
