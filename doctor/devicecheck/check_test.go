package devicecheck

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

	"gavel/model/device"
	"gavel/model/device/testdevice"
)

// check runs on a device with the given free bytes, and reads the file.
func check(ctx context.Context, t *testing.T, freeMemory int64, name, shapes string, repeats int, precisions ...device.Precision) (result, error) {
	t.Helper()
	scratch, out := t.TempDir(), filepath.Join(t.TempDir(), "result.json")
	c := &checker{
		Subject: Subject{Device: name}, out: io.Discard, log: io.Discard, freeMemory: func(string) int64 { return freeMemory },
		Options: Options{Shapes: strings.Split(shapes, ","), Repeats: repeats, Compared: 3, Out: out, Scratch: scratch},
	}
	for _, precision := range precisions {
		c.SelfChecks = append(c.SelfChecks, SelfCheck{Precision: precision})
	}
	verdict := c.run(ctx, "test")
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

func TestSmallShapesOnTheCPU(t *testing.T) {
	r, err := check(t.Context(), t, 1<<30, device.CPU, "laya-small,kev-9b,kev-small", 2, device.FP32, device.BF16)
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
	r, err := check(t.Context(), t, 0, device.XLA, "laya-small", 1, device.FP32)
	if err != nil || r.count(passed) != 2 || r.Entries[1].Agreement.Against != "cpu in fp32" {
		t.Errorf("got %v and %+v", err, r.Entries)
	}
}

func TestARunThatMeasuresNothingFails(t *testing.T) {
	if _, err := check(t.Context(), t, 1, device.CPU, "laya", 1, device.FP32); !strings.Contains(fmt.Sprint(err), "every shape was skipped") {
		t.Errorf("got %v", err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if r, err := check(ctx, t, 0, device.CPU, "laya-small", 1, device.FP32); !strings.Contains(fmt.Sprint(err), "interrupted") || r.Complete {
		t.Errorf("got %v and %+v", err, r)
	}
}

func TestAnswersBeyondTheToleranceFail(t *testing.T) {
	s := &trial{family: "kev", noReference: "no room"}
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

func TestOnlyAnEarlierResultIsReplaced(t *testing.T) {
	if checkReplaceable("check.go") == nil || checkReplaceable("../../scripts/checks/compat/release/files/calibration.json") == nil {
		t.Error("another file would be replaced")
	}
	if err := errors.Join(checkReplaceable("absent.json"), checkReplaceable("../../scripts/checks/compat/release/files/check-device.json")); err != nil {
		t.Error(err)
	}
}

// The article has $0.1250 for 473.4 ms on its A100, and $0.0141 for 200.6 ms on its M4.
func TestTheTablePricesThisHardware(t *testing.T) {
	for _, c := range []struct {
		hardware hardware
		shape    string
		mean     float64
		want     string
	}{
		{hardware{CPU: "AMD EPYC 7R13"}, "kev-0.8b", 360, "| $0.1000 | |"},
		{hardware{CPU: "AMD EPYC 7R13", GPUs: []string{"A100-SXM4-40GB, 42.9 GB"}}, "kev-9b", 473.4, "| $0.1250 | 470 ms on an A100, in fp32 |"},
		{hardware{CPU: "Apple M4"}, "laya", 200.6, "| $0.0141 | 200 ms on an M4 |"},
	} {
		e := entry{Shape: c.shape, Precision: device.BF16, Status: failed, Reason: "a|b"}
		e.Latency = []latency{{Cell: "short", Median: 1}, {Cell: "route", Median: 2, Mean: c.mean}, {Cell: "multi", Median: 3}}
		got := strings.Join(strings.Fields((&result{Hardware: c.hardware, Entries: []entry{e}}).table()), " ")
		if !strings.Contains(got, "| "+c.shape+" | bf16 | 1.0 | 2.0 | 3.0 "+c.want+` failed (a\|b) |`) {
			t.Errorf("%+v: got %s", c.hardware, got)
		}
	}
}
