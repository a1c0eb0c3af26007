// Package progress shows how far a long job has come: a bar on a terminal, a few lines in a log.
package progress

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"gavel/internal/machine"
)

const (
	// logLines is how many lines follow the first in a log. A long job also
	// gets one after each longestSilence, which says how much time is left.
	logLines       = 4
	longestSilence = 5 * time.Minute
	// quietSteps is how long a bar of steps stays out of a log, so that a quick job leaves no line.
	quietSteps = 2 * time.Second
)

// Bar follows one job. It is safe for concurrent use.
type Bar struct {
	lock   sync.Mutex
	out    io.Writer                // nil when silent or done
	drawn  *progressbar.ProgressBar // nil unless out is a terminal
	label  string
	format func(int64) string

	count, total    int64
	logged          int64 // the count in the last line written
	quietUntil      time.Time
	begun, lastLine time.Time
}

// Bytes starts a bar for total bytes, which is negative if unknown. A nil writer shows nothing.
func Bytes(w io.Writer, label string, total int64) *Bar {
	bar := &Bar{out: w, total: total, format: machine.Size}
	return bar.start(label, progressbar.OptionShowBytes(true))
}

// Steps starts a bar for total steps, which is negative if unknown. A nil writer shows
// nothing, and so does a log if the job ends within two seconds.
func Steps(w io.Writer, label string, total int) *Bar {
	format := func(count int64) string { return strconv.FormatInt(count, 10) }
	bar := &Bar{out: w, total: int64(total), format: format, quietUntil: time.Now().Add(quietSteps)}
	return bar.start(label, progressbar.OptionShowBytes(false))
}

func (b *Bar) start(label string, unit progressbar.Option) *Bar {
	b.label = strings.Map(printable, label)
	b.begun = time.Now()
	if b.total != 0 && isTerminal(b.out) {
		b.drawn = progressbar.NewOptions64(max(b.total, -1), unit,
			progressbar.OptionSetWriter(b.out),
			progressbar.OptionSetDescription(b.label),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true))
	} else if b.out != nil {
		b.log()
	}
	return b
}

// Add records n more bytes or steps.
func (b *Bar) Add(n int) {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.count += int64(n)
	switch {
	case b.out == nil:
	case b.drawn != nil:
		_ = b.drawn.Add(n) // a bar that cannot be drawn must not stop the job
	case b.lastLine.IsZero(), time.Since(b.lastLine) >= longestSilence:
		b.log()
	case b.total > 0 && b.partsDone(b.count) > b.partsDone(b.logged):
		b.log()
	}
}

func (b *Bar) partsDone(count int64) int64 { return min(count, b.total) * logLines / b.total }

// Write counts the bytes, so that a Bar can sit in an io.MultiWriter. It never fails.
func (b *Bar) Write(p []byte) (int, error) {
	b.Add(len(p))
	return len(p), nil
}

// Done ends the display at the count reached, whether or not the job finished.
// Later calls show nothing.
func (b *Bar) Done() {
	b.lock.Lock()
	defer b.lock.Unlock()
	switch {
	case b.out == nil:
	case b.drawn != nil:
		_ = b.drawn.Exit()
		fmt.Fprintln(b.out)
	case b.count != b.logged:
		b.log()
	}
	b.out = nil
}

func (b *Bar) log() {
	if time.Now().Before(b.quietUntil) {
		return
	}
	b.lastLine = time.Now()
	b.logged = b.count
	if b.total < 0 {
		fmt.Fprintf(b.out, "%s: %s\n", b.label, b.format(b.count))
		return
	}
	fmt.Fprintf(b.out, "%s: %s of %s%s\n", b.label, b.format(b.count), b.format(b.total), b.timeLeft())
}

func (b *Bar) timeLeft() string {
	elapsed := time.Since(b.begun)
	if elapsed < longestSilence || b.count <= 0 || b.count >= b.total {
		return ""
	}
	minutes := elapsed.Minutes() * float64(b.total-b.count) / float64(b.count)
	return fmt.Sprintf(", about %.0f min left", max(1, minutes))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return '?'
}
