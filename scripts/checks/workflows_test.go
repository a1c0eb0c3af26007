package checks_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func text(t *testing.T, name string) string { return string(read(t, filepath.Join(*root, name))) }

var (
	makeCall   = regexp.MustCompile(`(?m)^\s*(?:- run:|step) make((?: [a-z-]+)+)`)
	parityTest = regexp.MustCompile(`-tags parity .*-run '?([^' ]+)`)
)

// runsRealWeights asks make what a script's targets would run.
func runsRealWeights(t *testing.T, script string) bool {
	text(t, "Makefile") // Go's test cache sees only the files that the test itself reads.
	args := []string{"-n", "-C", *root}
	for _, call := range makeCall.FindAllStringSubmatch(script, -1) {
		args = append(args, strings.Fields(call[1])...)
	}
	commands, err := exec.CommandContext(t.Context(), "make", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("make %v: %v\n%s", args, err, commands)
	}
	for _, test := range parityTest.FindAllSubmatch(commands, -1) {
		if chosen := regexp.MustCompile(string(test[1])); chosen.MatchString("TestRealLaya") || chosen.MatchString("TestRealKev") {
			return true
		}
	}
	return false
}

func TestRealWeightsRunOnlyInTheirOwnWorkflow(t *testing.T) {
	if runsRealWeights(t, text(t, ".github/workflows/test.yml")+text(t, ".ci/run")) {
		t.Error("every push runs the real weights, which take hours")
	}
	if !runsRealWeights(t, text(t, ".github/workflows/real-weights.yml")) {
		t.Error("no workflow runs the real weights")
	}
}

func TestChromiumCanStartItsSandboxOnUbuntu(t *testing.T) {
	workflow := text(t, ".github/workflows/test.yml")
	before, _, found := strings.Cut(workflow, "run: .ci/run")
	if !found || !strings.Contains(before, "userns,") || !strings.Contains(before, "apparmor_parser") {
		t.Error("no AppArmor profile gives Chromium user namespaces before .ci/run starts it")
	}
	if strings.Contains(workflow, "no-sandbox") {
		t.Error("the sandbox is switched off")
	}
}
