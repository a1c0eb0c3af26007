package progress

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLogGetsAFewPlainLines(t *testing.T) { synctest.Test(t, testLog) }

func testLog(t *testing.T) {
	for want, job := range map[string]func(io.Writer) *Bar{
		"a?[0m: 2 of 100\na?[0m: 25 of 100\na?[0m: 50 of 100\na?[0m: 75 of 100\na?[0m: 100 of 100\n": func(w io.Writer) *Bar {
			bar := Steps(w, "a\x1b[0m", 100)
			for range 100 {
				time.Sleep(time.Second)
				bar.Add(1)
			}
			return bar
		},
		"long: 1 of 100\nlong: 6 of 100, about 94 min left\n": func(w io.Writer) *Bar {
			bar := Steps(w, "long", 100)
			for range 6 {
				time.Sleep(time.Minute)
				bar.Add(1)
			}
			return bar
		},
		"cut: 0 B of 1.0 MB\ncut: 1.5 kB of 1.0 MB\n": func(w io.Writer) *Bar {
			bar := Bytes(w, "cut", 1e6)
			if n, err := bar.Write(make([]byte, 1500)); n != 1500 || err != nil {
				t.Errorf("Write = %d, %v", n, err)
			}
			return bar
		},
		"": func(w io.Writer) *Bar {
			bar := Steps(w, "quick", 2)
			bar.Add(1)
			time.Sleep(1900 * time.Millisecond)
			bar.Add(1)
			return bar
		},
		"unknown: 3\nunknown: 7\n": func(w io.Writer) *Bar {
			bar := Steps(w, "unknown", -1)
			time.Sleep(3 * time.Second)
			bar.Add(3)
			bar.Add(4)
			return bar
		},
		"empty: 0 B of 0 B\n": func(w io.Writer) *Bar {
			bar := Bytes(w, "empty", 0)
			bar.Add(0)
			return bar
		},
	} {
		job(nil).Done()
		var log strings.Builder
		bar := job(&log)
		bar.Done()
		bar.Add(1e6)
		bar.Done()
		if log.String() != want {
			t.Errorf("got %q, want %q", log.String(), want)
		}
	}
}
