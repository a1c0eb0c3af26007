package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"gavel/internal/tiny"
	"gavel/model/catalog"
)

// Drift starts its own program again, which under test is the test binary.
func init() {
	if len(os.Args) > 1 && os.Args[1] == workerCommand {
		if work(context.Background(), os.Args[2:], os.Stdin, os.Stdout, io.Discard) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func TestDriftSaysWhyAModelDidNotLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	var stderr strings.Builder
	if execute(t.Context(), []string{"drift", t.TempDir()}, nil, io.Discard, &stderr) != 1 || !strings.Contains(stderr.String(), "has neither Laya's") {
		t.Errorf("printed %q", &stderr)
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}

func TestDriftOfAModelIsExtendedWithAServer(t *testing.T) {
	t.Chdir(t.TempDir())
	folder := tiny.Dir("laya-english")
	common := []string{"--device", "cpu", "--workload", "mixed,multi", "--limit", "4", "--out", "drift.jsonl"}
	wantPrinted(t, append([]string{"drift", folder, "--precisions", "bf16"}, common...), "figure fp32 bf16", "verdict - no verdict", "questions 4 4", "questions 20 20", "MB cost per 1,000")

	load := loadFlags{options: catalog.Options{Device: "cpu", Precision: "fp32"}, lora: "merged", stateCache: "0"}
	url, stop, err := serveOnLoopback(t.Context(), &load, folder, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	wantPrinted(t, append([]string{"drift", folder, "twin=" + url, "--precisions", "fp32"}, common...), "figure fp32 bf16 twin")

	var parsed struct {
		Workloads []struct {
			Results []struct {
				Drift struct {
					AsAnswered struct {
						Largest float64 `json:"largest_move"`
					} `json:"as_answered"`
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(wantPrinted(t, []string{"report", "drift.jsonl", "--format", "json"})), &parsed); err != nil {
		t.Fatal(err)
	}
	results := parsed.Workloads[0].Results
	if bf16, twin := results[1].Drift.AsAnswered.Largest, results[2].Drift.AsAnswered.Largest; bf16 == 0 || twin > 1e-6 {
		t.Errorf("bf16 moved by %g, and another fp32 server by %g", bf16, twin)
	}
}

func TestDriftChoosesItsTargets(t *testing.T) {
	for _, c := range []struct{ device, spec, precisions, want string }{
		{"cpu", "laya", "", "fp32 bf16 int8 auto"},
		{"cuda", "laya", "", "fp32 bf16 auto"},
		{"cpu", "laya", "int8 fp32 int8", "fp32 int8"},
		{"cpu", "peer=http://127.0.0.1:1", "", "peer"},
		{"cpu", "http://127.0.0.1:1", "bf16", "--precisions applies to a model"},
		{"cpu", "laya", "int4", `--precisions: unknown precision "int4"`},
		{"cpu", "laya,threads=1", "", "the model takes no options"},
	} {
		defaults := targetDefaults{load: loadFlags{options: catalog.Options{Device: c.device, TF32: true, Guard: catalog.On}}}
		targets, err := defaults.parsePrecisions(c.spec, strings.Fields(c.precisions), io.Discard)
		var names []string
		for i, target := range targets {
			names = append(names, target.Name)
			if _, rounds := target.Flags["tf32"]; rounds != (i > 0) || (target.Flags["guard"] == "on") != (target.Name == "int8" || target.Name == "auto") {
				t.Errorf("%s has the flags %v", target.Name, target.Flags)
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), c.want) || err == nil && strings.Join(names, " ") != c.want {
			t.Errorf("%+v gave %v, %v", c, names, err)
		}
	}
}
