package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"gavel/target/endpoint"
)

// File is the content of a result file.
type File struct {
	// Runs has more than one entry where files were concatenated.
	Runs []*Run
	// Torn is the length of a last line that a killed run left unfinished.
	Torn int
}

// Read reads a result file.
func Read(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

// IsForeign reports whether a file starts with something other than a header. It leaves a pipe unread.
func IsForeign(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4096))
	firstLine, _, _ := bytes.Cut(bytes.TrimLeft(start, "\uFEFF \t\r\n"), []byte("\n"))
	return len(firstLine) > 0 && !formatField.Match(firstLine)
}

var formatField = regexp.MustCompile(`"format"\s*:\s*"` + Format + `"`)

func parse(path string, data []byte) (*File, error) {
	var file File
	number := 0
	for line := range bytes.Lines(data) {
		number++
		text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		if len(file.Runs) > 0 && !bytes.HasSuffix(line, []byte("\n")) && !json.Valid(text) {
			file.Torn = len(line)
			break
		}
		if err := file.add(text); err != nil {
			return nil, fmt.Errorf("%s line %d: %w", path, number, err)
		}
	}
	for _, run := range file.Runs {
		run.Attempts = slices.DeleteFunc(run.Attempts, func(a Attempt) bool {
			replaced := !a.Warmup && run.latest[a.Key].Sitting > a.Sitting
			if replaced {
				run.Replaced = append(run.Replaced, a)
			}
			return replaced
		})
	}
	return &file, nil
}

func (f *File) add(line []byte) error {
	var kind struct {
		Format  string
		Version int
	}
	isHeader := json.Unmarshal(line, &kind) == nil && kind.Format == Format
	switch {
	case isHeader && (kind.Version < 1 || kind.Version > Version):
		return fmt.Errorf("the format has version %d and this gavel reads up to %d; use a newer gavel",
			kind.Version, Version)
	case isHeader:
		return f.addHeader(line)
	case len(f.Runs) == 0:
		return errors.New("this is not a result file of gavel bench or gavel drift; check the file's name")
	}
	if err := f.Runs[len(f.Runs)-1].addAttempt(line); err != nil {
		return fmt.Errorf("a damaged attempt (%w); delete the line, and a resumed run makes up for it", err)
	}
	return nil
}

func (r *Run) addAttempt(line []byte) error {
	attempt := Attempt{Sitting: r.sittings - 1}
	if err := json.Unmarshal(line, &attempt); err != nil {
		return err
	}
	attempt.Item = cmp.Or(attempt.Item, attempt.ID)
	attempt.ID = cmp.Or(attempt.ID, attempt.Item)
	if err := r.check(&attempt); err != nil {
		return err
	}
	if earlier, again := r.latest[attempt.Key]; again && !attempt.Warmup {
		if !earlier.Transient() || earlier.Sitting == attempt.Sitting {
			return errors.New("it is recorded twice")
		}
		attempt.Retries += earlier.Retries + 1
	}
	r.latest[attempt.Key] = attempt
	r.Attempts = append(r.Attempts, attempt)
	return nil
}

func (f *File) addHeader(line []byte) error {
	var header Header
	if err := json.Unmarshal(line, &header); err != nil {
		return fmt.Errorf("a damaged header (%w); restore the file from a copy", err)
	}
	if len(f.Runs) == 0 || f.Runs[len(f.Runs)-1].Run != header.Run {
		f.Runs = append(f.Runs, &Run{latest: map[Key]Attempt{}})
	}
	run := f.Runs[len(f.Runs)-1]
	run.Header = header
	run.sittings++
	return nil
}

// check lets every later reader trust that an attempt fits its header.
func (r *Run) check(a *Attempt) error {
	w := slices.IndexFunc(r.Workloads, func(w Workload) bool { return w.Name == a.Workload })
	hasTarget := slices.ContainsFunc(r.Targets, func(t Target) bool { return t.Name == a.Target })
	outcomes := []endpoint.Outcome{endpoint.Valid, endpoint.ServiceError, endpoint.RateLimited, endpoint.BadFormat}
	switch isAgent := w >= 0 && r.Workloads[w].IsAgent(); {
	case w < 0 || !hasTarget || !a.Warmup && !slices.Contains(r.Settings.Loads, a.Load):
		return errors.New("the header does not list its workload, target or load")
	case !slices.Contains(outcomes, a.Outcome):
		return fmt.Errorf("unknown outcome %q", a.Outcome)
	case a.Repeat < 0 || a.Repeat >= MaxRepeat:
		return fmt.Errorf("no run has a repeat %d", a.Repeat)
	case isAgent != (a.Episode != nil), isAgent && a.Episode.Router != nil && r.Router == nil:
		return errors.New("its episode does not fit the header")
	case isAgent && a.Warmup:
		return nil // A first turn has no answer.
	case isAgent && a.Expected == nil:
		return errors.New("it has no right answer")
	}
	return a.decide(r.Workloads[w])
}
