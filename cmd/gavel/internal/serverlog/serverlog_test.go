package serverlog

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAJSONLogIsOnlyJSON(t *testing.T) {
	var stderr strings.Builder
	log := (&Flags{json: true, level: slog.LevelWarn}).Open(&stderr)
	fmt.Fprintln(log.Notes, "first\nsecond")
	log.Logger.Info("hidden")
	log.Logger.Warn("third")
	log.Close()
	var messages []string
	for line := range strings.Lines(stderr.String()) {
		var record struct{ Msg string }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Errorf("%q: %v", line, err)
		}
		messages = append(messages, record.Msg)
	}
	if got := strings.Join(messages, " "); got != "first second third" {
		t.Errorf("got %q", got)
	}
}

func TestAStuckLogBlocksNobodyAndCountsItsLosses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		dropped := 0
		s := newSpool(writer, func(lines int) { dropped += lines })
		const lines, size = 3000, 1000
		for range lines {
			fmt.Fprintln(s, strings.Repeat("x", size-1))
		}
		go func() {
			s.close()
			writer.Close()
		}()
		written, err := io.ReadAll(reader)
		if err != nil || dropped == 0 || len(written)/size+dropped != lines {
			t.Errorf("%d lines were written and %d dropped, with the error %v", len(written)/size, dropped, err)
		}
	})
}
