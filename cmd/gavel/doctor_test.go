package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gavel/internal/pjrt"
	"gavel/model/device"
)

// childVariable makes this test binary, when doctor starts it, "run" as gavel or "crash".
const childVariable = "DOCTOR_TEST_CHILD"

func init() {
	switch os.Getenv(childVariable) {
	case "run":
		main()
	case "crash":
		fmt.Fprintln(os.Stderr, "Check failed: the driver")
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
}

func expectReport(t *testing.T, report string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(report, part) {
			t.Errorf("the report lacks %q:\n%s", part, report)
		}
	}
}

func TestDoctorChecksEachPrecision(t *testing.T) {
	t.Setenv(childVariable, "run")
	got := runGavel(t, "", "doctor", "--device", "cpu")
	expectReport(t, got.stdout, "memory", "vector kernels", "fp32  ok", "fp16  ok", "bf16  ok", "int8  ok", "`gavel serve --device cpu`")
	if got.status != 0 || strings.Contains(got.stdout, "metal") {
		t.Errorf("got %+v", got)
	}
}

func TestDoctorOutlivesACrash(t *testing.T) {
	t.Setenv(childVariable, "crash")
	got := runGavel(t, "", "doctor")
	expectReport(t, got.stdout, "crashed (signal: killed) Check failed: the driver", "metal", "Next\n  Do not use cpu")
	if got.status != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestDoctorFailsOnlyForWhatIsWrongOrNamed(t *testing.T) {
	for _, c := range []struct{ only, accelerator, broken, failure, advice string }{
		{only: "auto", advice: "cpu is ready"},
		{only: "auto", accelerator: "cuda", advice: "cuda is ready"},
		{only: "auto", accelerator: "metal", advice: "To use metal: install it."},
		{only: "auto", accelerator: "cuda", broken: "cuda", failure: "cuda in bf16 failed", advice: "cpu is ready"},
		{only: "xla", failure: "xla failed", advice: "To use xla: install it."},
	} {
		var report strings.Builder
		d := &doctor{out: &report, only: c.only, accelerator: c.accelerator}
		d.probe = func(_ context.Context, name string, precision device.Precision, _ string) finding {
			found := finding{Description: "an engine", Precisions: []device.Precision{device.FP32, device.BF16}}
			if name == device.XLA || name == device.Metal {
				found = finding{Absent: "install it"}
			} else if name == c.broken && precision == device.BF16 {
				found.Failure = "off by 0.5"
			}
			return found
		}
		if err := d.run(t.Context()); (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%+v: got %v", c, err)
		}
		expectReport(t, report.String(), c.advice)
	}
}

func TestDoctorAndPluginRefuseMistakes(t *testing.T) {
	runGavel(t, "", "doctor", "--device", "tpu").expectFailure(t, `"tpu"`, "cuda")
	runGavel(t, "", "doctor", "--pjrt-plugin", "doctor.go").expectFailure(t, "doctor.go", "not a shared library")
	runGavel(t, "", "plugin", "install", "tpu").expectFailure(t, `"tpu"`, "cpu or cuda")
	runGavel(t, "", "plugin", "remove").expectFailure(t, `"remove"`, "gavel plugin --help")
}

func TestARealPluginOpensUnderAMisleadingName(t *testing.T) {
	plugin, err := pjrt.Locate(pjrt.CPU, os.Getenv("GAVEL_PJRT_PLUGIN"))
	if (err != nil || buildSetting("CGO_ENABLED") != "1") && os.Getenv("GAVEL_TEST_XLA") == "" {
		t.Skip("XLA is not available")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	misleading := filepath.Join(t.TempDir(), "not,cuda.so")
	if err := os.Symlink(plugin, misleading); err != nil {
		t.Fatal(err)
	}
	dev, err := device.Open(device.XLA, device.Options{Plugin: misleading})
	if err != nil {
		t.Fatal(err)
	}
	dev.Close()
}
