package checks_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var data = flag.String("data", "../../../shared/data", "the folder with copies of BIRD and CLINC150")

// Anyone writes "what time is it", so a line that is shorter proves nothing.
const fewestWords = 5

// words drops case, punctuation, all that is not ASCII, and JSON's escapes to
// any depth, so that a line is found however it is quoted.
func words(text []byte) (all []string) {
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && ('a' <= text[i]|0x20 && text[i]|0x20 <= 'z' || '0' <= text[i] && text[i] <= '9') {
			continue
		}
		if start < i {
			all = append(all, strings.ToLower(string(text[start:i])))
		}
		if i+1 < len(text) && text[i] == '\\' {
			switch text[i+1] {
			case 'u':
				i += len("u0000")
			case 'n', 'r', 't':
				i++
			}
		}
		start = i + 1
	}
	return all
}

// index holds the words of lines under their first few.
type index map[[fewestWords]string][][]string

func (x index) add(line string) {
	if w := words([]byte(line)); len(w) >= fewestWords {
		x[[fewestWords]string(w)] = append(x[[fewestWords]string(w)], w)
	}
}

func (x index) find(text []byte) (found []string) {
	for w := words(text); len(w) >= fewestWords; w = w[1:] {
		for _, line := range x[[fewestWords]string(w)] {
			if len(line) <= len(w) && slices.Equal(line, w[:len(line)]) {
				found = append(found, strings.Join(line, " "))
			}
		}
	}
	return found
}

func TestNoLineOfBIRDOrCLINCIsInTheTree(t *testing.T) {
	if _, err := os.Stat(*data); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("%s is absent, so there is nothing to look for", *data)
	}
	lines := index{}
	for _, name := range []string{"bird/questions.jsonl", "bird/dev_sql.jsonl", "bird/train.jsonl.gz", "clinc/intents.jsonl"} {
		for line := range bytes.Lines(read(t, filepath.Join(*data, name))) {
			var row struct{ Question, Evidence, SQL, Text string }
			if err := json.Unmarshal(line, &row); err != nil || row.Question+row.SQL+row.Text == "" {
				t.Fatalf("%s: %q has no text: %v", name, line, err)
			}
			for _, text := range []string{row.Question, row.Evidence, row.SQL, row.Text} {
				lines.add(text)
			}
		}
	}
	tracked, err := exec.CommandContext(t.Context(), "git", "-C", *root, "ls-files", "-z").Output()
	if err != nil {
		t.Fatal("git ls-files:", err)
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(tracked), "\x00"), "\x00") {
		path := filepath.Join(*root, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue // deleted, and not yet committed
		}
		if found := lines.find(read(t, path)); len(found) > 0 {
			t.Errorf("%s has %d, such as %q", name, len(found), found[0])
		}
	}
}

func TestALineIsFoundHoweverItIsQuoted(t *testing.T) {
	lines := index{}
	lines.add(`Is Zoë's "blue" kite <up> today?`)
	for text, want := range map[string]int{
		`is zoë's "blue" kite <up> today`:                             1,
		`{"q": "so\nIs Zo\u00eb's \"blue\" kite \u003cup> today?"}`:   1,
		`"[\"so\\nIs Zo\\u00eb's \\\"blue\\\" kite <up> today?\"]"\u`: 1,
		`Is Zoë's "blue" kite <up> tomorrow?`:                         0,
		`Is Zoë's "blue" kite <up>`:                                   0,
	} {
		if got := lines.find([]byte(text)); len(got) != want {
			t.Errorf("in %s, found %q", text, got)
		}
	}
}
