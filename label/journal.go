package label

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/gofrs/flock"

	"gavel/dataset"
)

const (
	journalFormat  = "gavel-label-progress"
	journalVersion = 1
	sealBytes      = 12
)

// journal is a line of JSON, and then a slot of one size for each row. So answers are stored
// in any order, and no list of them is in memory. A slot ends in a digest of its entry and of
// its row's request: one that is empty, torn, or for a text since edited holds no answer.
type journal struct {
	// path is empty if the run cannot be resumed.
	path string
	file *os.File
	lock *flock.Flock
	head journalHead
	// start is where the slots begin, and 0 until there is a head.
	start int64
}

type journalHead struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Questions is how many a slot has room for.
	Questions int `json:"questions"`
	// Settings are all but the rows that the answers depend on.
	Settings map[string]string `json:"settings"`
}

func openJournal(path string, questions int) (j *journal, err error) {
	j = &journal{path: path, head: journalHead{Format: journalFormat, Version: journalVersion, Questions: questions}}
	if path == "" {
		if j.file, err = os.CreateTemp("", "gavel-answers-"); err != nil {
			return nil, err
		}
		return j, os.Remove(j.file.Name())
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, fmt.Errorf("%w; choose another --out", err)
	}
	j.lock = flock.New(path)
	locked, err := j.lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another gavel is writing it; wait for that, or choose another --out")
	}
	if err == nil {
		err = j.readHead(questions)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), j.file.Close(), j.lock.Close())
	}
	return j, nil
}

func (j *journal) readHead(questions int) error {
	line, err := bufio.NewReader(io.LimitReader(j.file, 1<<20)).ReadBytes('\n')
	if len(line) == 0 && errors.Is(err, io.EOF) {
		return nil
	}
	var head journalHead
	switch {
	case err != nil || json.Unmarshal(line, &head) != nil || head.Format != journalFormat:
		return errors.New("it is in the way, and gavel did not write it; move it, or choose another --out")
	case head.Version != journalVersion:
		return fmt.Errorf("it has version %d, and this gavel reads %d; finish with the gavel that began it, or delete it to start again", head.Version, journalVersion)
	case head.Questions != questions:
		return otherRun("questions")
	}
	j.head, j.start = head, int64(len(line))
	return nil
}

func otherRun(setting string) error {
	return fmt.Errorf("it is from a run that differs in its %s; repeat that run's command, or delete the file to start again", setting)
}

// begin refuses to add to the answers of other settings. It lets one pass that a server no longer tells.
func (j *journal) begin(settings map[string]string) error {
	if j.start > 0 {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if earlier, known := j.head.Settings[name]; known && earlier != settings[name] {
				return fmt.Errorf("%s: %w", j.path, otherRun(name))
			}
		}
		return nil
	}
	j.head.Settings = settings
	line, err := json.Marshal(j.head)
	if err == nil {
		_, err = j.file.WriteAt(append(line, '\n'), 0)
		j.start = int64(len(line)) + 1
	}
	return err
}

// hasEntries goes by the file's size, which only an entry takes past the head.
func (j *journal) hasEntries() bool {
	info, err := j.file.Stat()
	return err != nil || info.Size() > j.start
}

func entryBytes(questions int) int { return binary.Size(usage{}) + questions*binary.Size(answer{}) }

func (j *journal) offset(index int) int64 {
	return j.start + int64(index)*int64(entryBytes(j.head.Questions)+sealBytes)
}

func seal(stored []byte, row dataset.Row) []byte {
	digest := sha256.Sum256(slices.Concat(stored, row.Asks.Spelling, row.State))
	return digest[:sealBytes]
}

func (j *journal) write(index int, row dataset.Row, e entry) error {
	// Neither can fail: the types have fixed sizes.
	stored, _ := binary.Append(nil, binary.LittleEndian, e.usage)
	stored, _ = binary.Append(stored, binary.LittleEndian, e.answers)
	_, err := j.file.WriteAt(append(stored, seal(stored, row)...), j.offset(index))
	return err
}

// read returns nil for a row that has no answers.
func (j *journal) read(index int, row dataset.Row) (*entry, error) {
	if row.State == nil {
		return nil, nil
	}
	size := entryBytes(len(row.Asks.Questions))
	slot := make([]byte, size+sealBytes)
	if _, err := j.file.ReadAt(slot, j.offset(index)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !bytes.Equal(slot[size:], seal(slot[:size], row)) {
		return nil, nil
	}
	e := &entry{answers: make([]answer, len(row.Asks.Questions))}
	n, err := binary.Decode(slot, binary.LittleEndian, &e.usage)
	if err == nil {
		_, err = binary.Decode(slot[n:], binary.LittleEndian, e.answers)
	}
	return e, err
}

// close keeps the file if there is something to resume, and reports that.
func (j *journal) close(finished bool) (kept bool) {
	defer j.file.Close()
	if j.path == "" {
		return false
	}
	defer j.lock.Close()
	if kept = !finished && j.hasEntries(); !kept {
		_ = os.Remove(j.path) // One that stays is only resumed.
	}
	return kept
}
