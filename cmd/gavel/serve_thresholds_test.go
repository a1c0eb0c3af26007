package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

// tinyCalibration is a calibration of tinyLaya, with the given fields after its checkpoint.
func tinyCalibration(version int, fields string) string {
	var listing []byte
	for _, name := range []string{"model.safetensors", "rl_agent_config.json"} {
		digest := sha256.Sum256(testutil.Must(os.ReadFile(filepath.Join(tinyLaya, name))))
		listing = fmt.Appendf(listing, "%x  %s\n", digest, name)
	}
	const format = `{"format":"gavel-calibration","version":%d,"checkpoint":{"source":"tiny","sha256":"%x"},%s}`
	return fmt.Sprintf(format, version, sha256.Sum256(listing), fields)
}

// teamCalibration has a threshold for the teamRequest that asks "Which team?".
func teamCalibration(threshold float64) string {
	const format = `"questions":[{"id":"team","sha256":"%x","temperature":1,"threshold":%v,"accuracy":0.9}]`
	return tinyCalibration(2, fmt.Sprintf(format, sha256.Sum256([]byte("6:choice11:Which team?1:a0:1:b0:")), threshold))
}

func TestServeMarksAQuestionThatHasNoFittedThreshold(t *testing.T) {
	args := []string{
		"m=" + tinyLaya, "--fallback", "big=" + startRemote(t, 200, remoteSaysB),
		"--calibration", writeServerFile(t, teamCalibration(0.01)),
	}
	for answeredBy, flags := range map[string][]string{"big": nil, "": {"--fallback-below", "0"}} {
		s := startServer(t, append(args, flags...)...)
		fitted := s.post(teamRequest("Late again.", "Which team?"))
		if fitted.at("answers", "q", "x_abstention") != "passed" || strings.Contains(fitted.body, "x_no_threshold") {
			t.Errorf("%v: the fitted question got %s", flags, fitted.body)
		}
		other := s.post(teamRequest("Late again.", "Which team"))
		if other.at("answers", "q", "x_no_threshold") != "true" || other.at("answers", "q", "x_answered_by") != answeredBy {
			t.Errorf("%v: the reworded question got %s", flags, other.body)
		}
		if !strings.Contains(s.get("/metrics").body, `gavel_no_threshold_questions_total{model="m"} 1`) {
			t.Errorf("%v: the reworded question was not counted", flags)
		}
	}
}

func TestServeGoesByFallbackBelowWhereCalibrateFoundNoThreshold(t *testing.T) {
	args := []string{
		tinyLaya, "--fallback", startRemote(t, 200, remoteSaysB), "--calibration", writeServerFile(t, teamCalibration(1)),
	}
	got := startServer(t, append(args, "--fallback-below", "0.1")...).post(teamRequest("Late again.", "Which team?"))
	if got.status != 200 || strings.Contains(got.body, "x_answered_by") || strings.Contains(got.body, "abstained") {
		t.Errorf("got %s", got.body)
	}
	expectRefusalToServe(t, `"team"`, args...)
}

func TestServeRefusesAFallbackForAModelWithoutThresholds(t *testing.T) {
	fallback := "--fallback=" + startRemote(t, 200, remoteSaysB)
	version1 := writeServerFile(t, tinyCalibration(1, `"temperatures":{"choice:2":2}`))
	expectRefusalToServe(t, "--fallback-below P", tinyLaya, fallback)
	expectRefusalToServe(t, "--fallback-below P", tinyLaya, fallback, "--calibration", version1)
	startServer(t, tinyLaya, fallback, "--calibration", version1, "--fallback-below", "0.5")
}

func TestServeNeedsNoThresholdForATrainedHead(t *testing.T) {
	head := tiny.Dir("head-bert")
	alone := startServer(t, head)
	known := alone.get("/v1/models").at("models", 0, "x_questions", "refund")
	mixed := strings.Replace(teamRequest("The package is held at customs, and I want my money back.", "Which team?"),
		`"questions":{`, `"questions":{"money":`+known+`,`, 1)
	if got := alone.post(mixed); got.status != 400 || !strings.Contains(got.body, "refund") {
		t.Errorf("without a fallback, got %+v", got)
	}
	got := startServer(t, head, "--fallback", "big="+startRemote(t, 200, remoteSaysB)).post(mixed)
	if got.at("answers", "money", "x_abstention") != "passed" || got.at("answers", "q", "x_answered_by") != "big" {
		t.Errorf("with a fallback, got %+v", got)
	}
}
