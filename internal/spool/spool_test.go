package spool

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAStuckDestinationBlocksNobodyAndItsLossesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines, size = 300, 100
		reader, writer := io.Pipe()
		reported := 0
		w := New(writer, 10*size, func(lines int, _ error) { reported += lines })
		for range lines {
			fmt.Fprintln(w, strings.Repeat("x", size-1))
		}
		lost := int(w.Lost())
		go func() {
			w.Close()
			writer.Close()
		}()
		written, err := io.ReadAll(reader)
		if err != nil || lost == 0 || reported != lost || len(written)/size+lost != lines {
			t.Errorf("%d lines were written, %d lost and %d reported: %v", len(written)/size, lost, reported, err)
		}
	})
}

var errFull = errors.New("full")

// smallDisk takes so many bytes.
type smallDisk int

func (d *smallDisk) Write(p []byte) (int, error) {
	n := min(len(p), int(*d))
	*d -= smallDisk(n)
	if n < len(p) {
		return n, errFull
	}
	return n, nil
}

func TestALineThatWasCutIsLost(t *testing.T) {
	var cause error
	w := New(new(smallDisk(6)), 100, func(_ int, err error) { cause = err })
	fmt.Fprintln(w, "one")
	fmt.Fprintln(w, "two")
	fmt.Fprintln(w, "three")
	if !w.Close() || w.Lost() != 2 || !errors.Is(cause, errFull) {
		t.Errorf("%d lines were lost, because of %v", w.Lost(), cause)
	}
}
