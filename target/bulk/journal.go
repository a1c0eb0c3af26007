package bulk

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"

	"gavel/internal/osfile"
	"gavel/internal/tempfile"
)

const (
	journalFormat  = "gavel-label-progress"
	journalVersion = 2
)

// journal is a head, which is a line of JSON, and then a line for each answered request:
//
//	CRC KEY RESULT
//
// KEY is the request's and RESULT is JSON. CRC is the CRC-32 of the rest, so a torn line holds no answer.
type journal struct {
	// path is empty if the job cannot be resumed.
	path string
	file *os.File
	head journalHead
	// The entries lie from start to end. Both are 0 until there is a head.
	start, end int64
}

type journalHead struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Questions is how many a slot of version 1 has room for.
	Questions int `json:"questions,omitzero"`
	// Settings are all but the requests that the answers depend on.
	Settings map[string]string `json:"settings"`
}

func openJournal(path string) (*journal, error) {
	if path == "" {
		file, err := tempfile.Unlinked(os.TempDir())
		return &journal{file: file}, err
	}
	file, err := osfile.OpenFile(path, os.O_RDWR|os.O_CREATE, osfile.Private)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --out", err)
	}
	j := &journal{path: path, file: file}
	if err := j.lockAndReadHead(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), j.file.Close())
	}
	return j, nil
}

func (j *journal) lockAndReadHead() error {
	locked, err := osfile.TryLock(j.file)
	if err != nil {
		return err
	}
	if !locked {
		return errors.New("another gavel is writing it; wait for that, or choose another --out")
	}
	j.end, err = j.file.Seek(0, io.SeekEnd)
	if err != nil || j.end == 0 {
		return err
	}
	line, err := bufio.NewReader(io.NewSectionReader(j.file, 0, 1<<20)).ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &j.head) != nil || j.head.Format != journalFormat {
		return errors.New("it is in the way, and gavel did not write it; move it, or choose another --out")
	}
	if j.head.Version < 1 || j.head.Version > journalVersion {
		return fmt.Errorf("it has version %d, and this gavel reads up to %d; "+
			"finish with the gavel that began it, or delete it to start again", j.head.Version, journalVersion)
	}
	j.start = int64(len(line))
	return nil
}

func (j *journal) hasEntries() bool { return j.end > j.start }

// begin empties the journal, and writes its head.
func (j *journal) begin(settings map[string]string) error {
	j.head = journalHead{Format: journalFormat, Version: journalVersion, Settings: settings}
	line, err := json.Marshal(j.head, json.Deterministic(true))
	if err != nil {
		return err
	}
	if err := j.file.Truncate(0); err != nil {
		return err
	}
	j.start = int64(len(line)) + 1
	j.end = j.start
	_, err = j.file.WriteAt(append(line, '\n'), 0)
	return err
}

// add stores a result, and returns its offset.
func (j *journal) add(key requestKey, result *Result) (int64, error) {
	text, err := json.Marshal(result)
	if err != nil {
		return 0, err
	}
	entry := fmt.Appendf(nil, "%x %s\n", key, text)
	line := append(checksumOf(entry), entry...)
	offset := j.end
	if _, err := j.file.WriteAt(line, offset); err != nil {
		return 0, err
	}
	j.end += int64(len(line))
	return offset, nil
}

func checksumOf(entry []byte) []byte { return fmt.Appendf(nil, "%08x ", crc32.ChecksumIEEE(entry)) }

func parseLine(line []byte) (key requestKey, result []byte, sound bool) {
	_, entry, _ := bytes.Cut(line, []byte(" "))
	digits, result, _ := bytes.Cut(entry, []byte(" "))
	decoded, err := hex.AppendDecode(nil, digits)
	if err != nil || len(decoded) != len(key) || !bytes.HasPrefix(line, checksumOf(entry)) {
		return key, nil, false
	}
	return requestKey(decoded), result, true
}

func (j *journal) linesFrom(offset int64, buffer int) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(j.file, offset, math.MaxInt64), buffer)
}

func (j *journal) read(offset int64) (requestKey, *Result, error) {
	line, err := j.linesFrom(offset, 512).ReadBytes('\n')
	key, text, sound := parseLine(line)
	if !sound {
		err = cmp.Or(err, errors.New("it is damaged"))
		return key, nil, fmt.Errorf("cannot read an answer back from %s: %w; repeat the command", j.file.Name(), err)
	}
	result := &Result{}
	return key, result, json.Unmarshal(text, result)
}

// storedEntries finds the entries of earlier runs by their requests, wherever those now stand.
type storedEntries []storedEntry

type storedEntry struct {
	key requestKey
	// offset is -1 once a row has taken the entry, which keeps the list in order.
	offset int64
}

func compareEntries(a, b storedEntry) int {
	return cmp.Or(bytes.Compare(a.key[:], b.key[:]), cmp.Compare(a.offset, b.offset))
}

// scan lists the sound entries, and cuts off a last line that a kill left unfinished.
func (j *journal) scan() (storedEntries, error) {
	var entries storedEntries
	lines := j.linesFrom(j.start, 64<<10)
	for offset := j.start; ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			slices.SortFunc(entries, compareEntries)
			j.end = offset
			return entries, j.file.Truncate(offset)
		}
		if err != nil {
			return nil, err
		}
		if key, _, sound := parseLine(line); sound {
			entries = append(entries, storedEntry{key, offset})
		}
		offset += int64(len(line))
	}
}

// take returns an entry for a request that no other row has taken, so that each is billed once.
func (entries storedEntries) take(key requestKey) (offset int64, found bool) {
	at, _ := slices.BinarySearchFunc(entries, storedEntry{key: key}, compareEntries)
	if at == len(entries) || entries[at].key != key {
		return 0, false
	}
	offset = entries[at].offset
	entries[at].offset = -1
	return offset, true
}

// close keeps the file if there is something to resume, and reports that.
func (j *journal) close(finished bool) (kept bool) {
	defer j.file.Close()
	if j.path == "" {
		return false
	}
	if finished || !j.hasEntries() {
		_ = os.Remove(j.path) // One that stays is only resumed.
		return false
	}
	return true
}
