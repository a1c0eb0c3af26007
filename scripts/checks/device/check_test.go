package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testdevice"
	"gavel/model/device"
)

// check runs the program on a device with the given free bytes, and reads its file.
func check(ctx context.Context, t *testing.T, room int64, args ...string) (result, error) {
	t.Helper()
	scratch, out := t.TempDir(), filepath.Join(t.TempDir(), "result.json")
	o, err := parseFlags(append(args, "--scratch", scratch, "--out", out), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	c := &checker{options: o, out: io.Discard, log: io.Discard, room: func(string, string) (int64, error) { return room, nil }}
	verdict := c.run(ctx)
	var r result
	text, _ := os.ReadFile(out)
	if err := json.Unmarshal(text, &r); err != nil {
		t.Fatal(verdict, err)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
	return r, verdict
}

func TestSmallShapesOnTheGoBackend(t *testing.T) {
	r, err := check(t.Context(), t, 1<<30, "--device=cpu", "--shapes=laya-small,kev-9b,kev-small", "--precisions=bf16,fp32", "--repeats=2")
	var statuses []string
	for _, e := range r.Entries {
		statuses = append(statuses, e.Status)
	}
	if want := []string{passed, passed, timedOnly, passed, skipped, skipped, timedOnly, passed}; err != nil || !slices.Equal(statuses, want) {
		t.Fatalf("got %v and %+v", err, r.Entries)
	}
	if r.Format != resultFormat || !r.Complete || r.Hardware.CPU == "" || !strings.Contains(r.Entries[4].Reason, "1.1 GB is free") {
		t.Errorf("got %+v", r)
	}
	for _, e := range []entry{r.Entries[3], r.Entries[7]} {
		if a := e.Agreement; a.Questions != 14 || a.LargestMove < 1e-4 || a.MeanTop > 0.9 {
			t.Errorf("%s cannot show bf16's rounding: %+v", e.Shape, a)
		}
		if route := e.Latency[1]; route.InputTokens < 355 || route.InputTokens > 370 || len(route.Each) != 2 || route.Median != route.Mean {
			t.Errorf("%s: got %+v", e.Shape, route)
		}
	}
}

func TestParityOnXLA(t *testing.T) {
	testdevice.Open(t, device.XLA)
	if testing.Short() {
		t.Skip("it compiles for some time")
	}
	r, err := check(t.Context(), t, 0, "--device=xla", "--shapes=laya-small", "--precisions=fp32", "--repeats=1", "--pjrt-plugin="+os.Getenv("GAVEL_PJRT_PLUGIN"))
	if err != nil || r.count(passed) != 2 || r.Entries[1].Agreement.Against != "cpu in fp32" {
		t.Errorf("got %v and %+v", err, r.Entries)
	}
}

func TestARunThatMeasuresNothingFails(t *testing.T) {
	if _, err := check(t.Context(), t, 1, "--device=cpu", "--precisions=fp32"); !strings.Contains(fmt.Sprint(err), "every shape was skipped") {
		t.Errorf("got %v", err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if r, err := check(ctx, t, 0, "--device=cpu"); !strings.Contains(fmt.Sprint(err), "interrupted") || r.Complete {
		t.Errorf("got %v and %+v", err, r)
	}
}

func TestAnswersBeyondTheToleranceFail(t *testing.T) {
	s := &subject{family: "kev", noReference: "no room"}
	compare := func(precision device.Precision, first float64) entry {
		return s.compare(entry{Precision: precision}, device.CUDA, []question{{"q", []float64{first, 1 - first}}})
	}
	if e := compare(device.FP32, 0.7); e.Status != timedOnly || !strings.Contains(e.Reason, "no room") {
		t.Errorf("with no reference: %+v", e)
	}
	r := result{Entries: []entry{compare(device.FP32, 0.701), compare(device.BF16, 0.5), compare(device.BF16, 0.701)}}
	if err := r.verdict(); !strings.Contains(fmt.Sprint(err), "2 of 3 checks failed") || r.Entries[2].Agreement.Against != "cuda in fp32" {
		t.Errorf("got %v and %+v", err, r.Entries)
	}
}

// The wanted counts are the layers' matrices, by hand from the released configs.
func TestShapesHaveTheReleasedSizes(t *testing.T) {
	for name, want := range map[string]int64{
		"laya":     28*1024*(4*1024+3*2624) + 25*1024*1024,
		"kev-0.8b": 1024 * (24*3*3584 + 6*(3*2048+2*512) + 18*(5*2048+32)),
		"kev-9b":   4096 * (32*3*12288 + 8*(3*4096+2*1024) + 24*(2*2048+3*4096+64)),
	} {
		if got := shapes[name]().values(); got < want || got > want+want/100 {
			t.Errorf("%s has %d values, want %d and its vectors", name, got, want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for want, args := range map[string]string{
		"choose cuda": "", "unknown shape": "--device=cpu --shapes=kev-90b", "at least one": "--device=cpu --repeats=0",
		"no precision": "--device=cpu --precisions=fp8", "takes no plugin": "--device=cpu --pjrt-plugin=x", "unexpected": "cuda",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}

func TestOnlyAnEarlierResultIsReplaced(t *testing.T) {
	if checkReplaceable("check.go") == nil || checkReplaceable("../compat/release/files/calibration.json") == nil {
		t.Error("another file would be replaced")
	}
	if err := errors.Join(checkReplaceable("absent.json"), checkReplaceable("../compat/release/files/check-device.json")); err != nil {
		t.Error(err)
	}
}
