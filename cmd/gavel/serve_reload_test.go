package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

// reload sends SIGHUP, and returns what the server logs until the reload has ended.
func (s *runningServer) reload(t *testing.T) string {
	t.Helper()
	const last = "reload ended"
	before := s.log()
	testutil.Check(hangUp())
	if !s.logs(last, strings.Count(before, last)+1) {
		t.Fatalf("the reload never ended:\n%s", s.log())
	}
	return strings.TrimPrefix(s.log(), before)
}

func TestServeOutlivesAHangUp(t *testing.T) {
	s := startServer(t, tinyLaya)
	s.reload(t)
	if got := s.post(ticketRequest); got.status != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestSIGHUPReloadsAModelOnlyIfItsFilesHaveChangedAndAreGood(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "current")
	pointAt := func(checkpoint string) {
		_ = os.Remove(dir)
		testutil.Symlink(t, testutil.Must(filepath.Abs(checkpoint)), dir)
	}
	answer := func(s *runningServer) string { return s.post(teamRequest("Late.", "Which team?")).at("answers") }
	other := tiny.Dir("laya-multilingual")
	pointAt(tinyLaya)
	s := startServer(t, dir, "spare="+tinyLaya, "--precision", "fp32")
	first := answer(s)

	broken := t.TempDir()
	testutil.Check(os.CopyFS(broken, os.DirFS(other)))
	testutil.Check(os.Truncate(filepath.Join(broken, "model.safetensors"), 100))
	pointAt(broken)
	log := s.reload(t)
	if !strings.Contains(log, "keeps the old models") || !strings.Contains(log, "model.safetensors") || answer(s) != first {
		t.Errorf("after a bad checkpoint it answers %s, and logged:\n%s", answer(s), log)
	}

	pointAt(other)
	log = s.reload(t)
	if !strings.Contains(log, "Serving current") || strings.Contains(log, "Serving spare") {
		t.Errorf("one of two models changed, and it logged:\n%s", log)
	}
	want := answer(startServer(t, other, "--precision", "fp32"))
	if got := answer(s); got != want || got == first {
		t.Errorf("it answers %s, and the new model %s", got, want)
	}
}

func TestSIGHUPReloadsTheKeysTheCalibrationAndTheLogEachByItself(t *testing.T) {
	keys := writeServerFile(t, "alice old\n")
	calibration := writeServerFile(t, teamCalibration(0.25))
	decisions := filepath.Join(t.TempDir(), "decisions.jsonl")
	s := startServer(t, tinyLaya, "--api-keys", keys, "--calibration", calibration, "--decision-log", decisions)
	expectThreshold := func(key, want string) {
		t.Helper()
		got := s.post(teamRequest("Late.", "Which team?"), "Authorization: Bearer "+key)
		if got.at("answers", "q", "x_abstention_threshold") != want {
			t.Errorf("the key %s got %s, want the threshold %q", key, got.body, want)
		}
	}
	rewrite := func(path, text string) { testutil.Check(os.WriteFile(path, []byte(text), 0o600)) }

	rewrite(keys, "alice new\n")
	rewrite(calibration, "{")
	testutil.Check(os.Rename(decisions, decisions+".1"))
	if log := s.reload(t); !strings.Contains(log, "not valid JSON") {
		t.Errorf("a bad calibration was logged as:\n%s", log)
	}
	expectThreshold("old", "")
	expectThreshold("new", "0.25")

	rewrite(keys, "")
	rewrite(calibration, teamCalibration(0.75))
	if log := s.reload(t); !strings.Contains(log, "has no key") {
		t.Errorf("an empty file of keys was logged as:\n%s", log)
	}
	expectThreshold("", "")
	expectThreshold("new", "0.75")

	s.stop()
	if logged := string(testutil.Must(os.ReadFile(decisions))); strings.Count(logged, `"caller":"alice"`) != 2 {
		t.Errorf("the new log has:\n%s", logged)
	}
}
