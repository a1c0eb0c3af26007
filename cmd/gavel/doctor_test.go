package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/child"
	"gavel/internal/testutil"
)

// These make the test binary run as gavel, and its child processes log a text, and die.
const runVariable, logVariable, crashVariable = "GAVEL_TEST_RUN", "GAVEL_TEST_LOG", "GAVEL_TEST_CRASH"

// Doctor and drift start their own program again, which under test is the test binary.
func TestMain(m *testing.M) {
	if child.Role() != nil || os.Getenv(runVariable) != "" {
		fmt.Fprint(os.Stderr, os.Getenv(logVariable))
		if os.Getenv(crashVariable) != "" {
			_ = testutil.Must(os.FindProcess(os.Getpid())).Kill()
		}
		main()
		return // A child that went on to the tests would start children of its own, without end.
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
	expectReport(t, got.stdout, "by default a model runs in")
	if got.status != 0 || strings.Contains(got.stdout, "metal") {
		t.Errorf("got %+v", got)
	}
}

func TestDoctorShowsWhatAFailingDeviceLogged(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	t.Setenv(logVariable, "failed call to cuInit\n")
	expectReport(t, runGavel(t, "", "doctor", "--device", "cuda").stdout, "it logged: failed call to cuInit")
}

func TestDoctorOutlivesACrash(t *testing.T) {
	t.Setenv(logVariable, "Check failed: the driver\n")
	t.Setenv(crashVariable, "1")
	got := runGavel(t, "", "doctor")
	expectReport(t, got.stdout, "crashed (signal: killed); it logged: Check failed: the driver", "metal", "Next\n  Do not use cpu")
	if got.status != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestDoctorMeasuresSeededShapes(t *testing.T) {
	out := filepath.Join(t.TempDir(), "result.json")
	args := []string{"doctor", "--measure", "--device=cpu", "--shapes=laya-small", "--precisions=bf16", "--repeats=1", "--out", out}
	got := runGavel(t, "", args...)
	expectReport(t, got.stdout, "bf16  ok", "laya-small in bf16: passed", "route", "2 passed, 0 failed")
	_, end, _ := strings.Cut(got.stdout, "For a bug report")
	expectReport(t, end, "| laya-small | bf16", "| $0.", "| passed, largest move")
	expectReport(t, string(testutil.Must(os.ReadFile(out))), `"shape": "self-check"`, `"complete": true`)
	if got.status != 0 || strings.Contains(got.stdout, "int8") {
		t.Errorf("got %+v", got)
	}

	const mine = "text,label\nhi,billing\n"
	testutil.Check(os.WriteFile(out, []byte(mine), 0o600))
	runGavel(t, "", args...).expectFailure(t, "choose another --out")
	if got := string(testutil.Must(os.ReadFile(out))); got != mine {
		t.Errorf("the file now holds %.60q", got)
	}
}

func TestDoctorRefusesAMeasurementBeforeItStarts(t *testing.T) {
	for want, args := range map[string]string{
		"add --measure":  "--device=cuda --shapes=laya",
		"name it":        "--measure --shapes=laya",
		"unknown shape":  "--measure --device=cuda --shapes=kev-90b",
		"at least one":   "--measure --device=metal --repeats=0",
		"no precision":   "--measure --device=xla --precisions=int8",
		"for cpu --shap": "--measure --device=cpu --repeats=2",
	} {
		runGavel(t, "", strings.Fields("doctor "+args)...).expectFailure(t, want)
	}
}

func TestDoctorAndPluginRefuseMistakes(t *testing.T) {
	runGavel(t, "", "doctor", "--device", "tpu").expectFailure(t, `"tpu"`, "cuda")
	runGavel(t, "", "doctor", "--pjrt-plugin", "doctor.go").expectFailure(t, "doctor.go", "not a shared library")
	runGavel(t, "", "plugin", "install", "tpu").expectFailure(t, `"tpu"`, "cpu or cuda")
	runGavel(t, "", "plugin", "remove").expectFailure(t, `"remove"`, "gavel plugin --help")
}
