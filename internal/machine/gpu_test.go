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
	fakeNvidiaSMI(t, `echo "GPU-ab12, 40960, 1024, NVIDIA A100"; echo "GPU-cd34, [N/A], [N/A], Shared, Inc"`)
	first, second := GPU{"NVIDIA A100", 40 << 30, 1 << 30}, GPU{Name: "Shared, Inc"}
	if got := GPUs(); !slices.Equal(got, []GPU{first, second}) {
		t.Errorf("got %v", got)
	}
	for list, want := range map[string][]GPU{
		"": nil, "-1": nil, "none": nil, "2,0": nil, "1": {second}, "1, 0": {second, first}, "0,7,1": {first},
		"GPU-cd,0": {second, first}, "GPU-ef": nil, "MIG-99": {{Name: "a MIG instance of NVIDIA A100"}},
	} {
		t.Setenv("CUDA_VISIBLE_DEVICES", list)
		if got := GPUs(); !slices.Equal(got, want) {
			t.Errorf("%q shows %v, want %v", list, got, want)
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
