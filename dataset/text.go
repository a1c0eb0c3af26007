package dataset

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 256 << 20

func readJSONFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := ReadText(path, file, maxFileBytes, "save a sample of it")
	return WithoutFence(text), err
}

// ReadText returns input as UTF-8 with "\n" line ends and no byte-order mark.
// remedy is for input of more than limit bytes.
func ReadText(name string, input io.Reader, limit int64, remedy string) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), limit+1))
	switch {
	case err != nil:
		return "", err
	case int64(len(raw)) > limit:
		return "", fmt.Errorf("%s is larger than the limit of %d bytes; %s", name, limit, remedy)
	case bytes.HasPrefix(raw, []byte(zipMagic)), bytes.HasPrefix(raw, []byte(oleMagic)):
		return "", fmt.Errorf("%s is a workbook or an archive; save it as JSON", name)
	}
	// DOS tools end a file with Ctrl-Z, and concatenated files have marks inside.
	text := lineEnds.Replace(strings.TrimSuffix(string(raw), endOfFile))
	text = strings.ReplaceAll(strings.TrimLeft(text, byteOrderMark), "\n"+byteOrderMark, "\n")
	number := 0
	for line := range strings.Lines(text) {
		number++
		if err := checkUTF8(line, "save the file as UTF-8"); err != nil {
			return "", fmt.Errorf("%s line %d: %w", name, number, err)
		}
	}
	return text, nil
}

var codeFence = regexp.MustCompile("(?s)^(\\s*)```\\w*(\n.*\n)```\\s*$")

// WithoutFence takes JSON that was pasted from Markdown out of its code fence. Its lines keep their numbers.
func WithoutFence(text string) string { return codeFence.ReplaceAllString(text, "$1$2") }
