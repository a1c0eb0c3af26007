package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"gavel/internal/child"
)

// These make the test binary run as gavel, and its child processes die.
const runVariable, crashVariable = "GAVEL_TEST_RUN", "GAVEL_TEST_CRASH"

// Doctor and drift start their own program again, which under test is the test binary.
func TestMain(m *testing.M) {
	if child.Role() != nil || os.Getenv(runVariable) != "" {
		if os.Getenv(crashVariable) != "" {
			fmt.Fprintln(os.Stderr, "Check failed: the driver")
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		main()
	}
	m.Run()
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
	got := runGavel(t, "", "doctor", "--device", "cpu")
	expectReport(t, got.stdout, "memory", "cgo", "fp32  ok", "fp16  ok", "bf16  ok", "int8  ok", "`gavel serve --device cpu`")
	if got.status != 0 || strings.Contains(got.stdout, "metal") {
		t.Errorf("got %+v", got)
	}
}

func TestDoctorOutlivesACrash(t *testing.T) {
	t.Setenv(crashVariable, "1")
	got := runGavel(t, "", "doctor")
	expectReport(t, got.stdout, "crashed (signal: killed) Check failed: the driver", "metal", "Next\n  Do not use cpu")
	if got.status != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestDoctorAndPluginRefuseMistakes(t *testing.T) {
	runGavel(t, "", "doctor", "--device", "tpu").expectFailure(t, `"tpu"`, "cuda")
	runGavel(t, "", "doctor", "--pjrt-plugin", "doctor.go").expectFailure(t, "doctor.go", "not a shared library")
	runGavel(t, "", "plugin", "install", "tpu").expectFailure(t, `"tpu"`, "cpu or cuda")
	runGavel(t, "", "plugin", "remove").expectFailure(t, `"remove"`, "gavel plugin --help")
}
