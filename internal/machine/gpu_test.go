package machine

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func fakeNvidiaSMI(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	os.Unsetenv("CUDA_VISIBLE_DEVICES")
}

func TestGPUsHonourVisibleDevices(t *testing.T) {
	fakeNvidiaSMI(t, `echo "GPU-ab12, 40960, 1024, 580.95.05, NVIDIA A100, 8.0"; echo "GPU-cd34, [N/A], [N/A], 580.95.05, Shared, Inc, 7.0"`)
	first, second := GPU{"NVIDIA A100", 40 << 30, 1 << 30, 13}, GPU{Name: "Shared, Inc", CUDA: 12}
	if got := GPUs(); !slices.Equal(got, []GPU{first, second}) {
		t.Errorf("got %v", got)
	}
	for list, want := range map[string][]GPU{
		"": nil, "-1": nil, "none": nil, "2,0": nil, "1": {second}, "1, 0": {second, first}, "0,7,1": {first},
		"GPU-cd,0": {second, first}, "GPU-ef": nil, "MIG-99": {{Name: "a MIG instance of NVIDIA A100", CUDA: 13}},
	} {
		t.Setenv("CUDA_VISIBLE_DEVICES", list)
		if got := GPUs(); !slices.Equal(got, want) {
			t.Errorf("%q shows %v, want %v", list, got, want)
		}
	}
}

func TestAnOlderDriverRunsAnOlderCUDA(t *testing.T) {
	for script, want := range map[string]int{
		`echo "GPU-ab12, 1, 1, 570.86.15, NVIDIA H100, 9.0"`:                                       12,
		`case $1 in *compute_cap*) exit 2; esac; echo "GPU-ab12, 1, 1, 470.82.01, A100, GPU-ab12"`: 11,
	} {
		fakeNvidiaSMI(t, script)
		if got := GPUs(); len(got) != 1 || got[0].CUDA != want {
			t.Errorf("%s: got %v, want CUDA %d", script, got, want)
		}
	}
}

func TestNoDriverMeansNoGPU(t *testing.T) {
	fakeNvidiaSMI(t, `echo "it failed, as a, b, and c"; exit 9`)
	broken := GPUs()
	t.Setenv("PATH", t.TempDir())
	if missing := GPUs(); broken != nil || missing != nil {
		t.Errorf("got %v and %v", broken, missing)
	}
}
