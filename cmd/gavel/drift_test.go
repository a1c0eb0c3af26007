package main

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"gavel/model/tiny"
)

func TestDriftSaysWhyAModelDidNotLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	var stderr strings.Builder
	if execute(t.Context(), []string{"drift", t.TempDir()}, nil, io.Discard, &stderr) != 1 || !strings.Contains(stderr.String(), "has neither rl_agent_config.json") {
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

	url := startServe(t, folder, "--device", "cpu", "--precision", "fp32")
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
