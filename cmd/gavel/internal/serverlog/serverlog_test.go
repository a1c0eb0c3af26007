package serverlog

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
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
