package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/doctor/devicecheck"
	"gavel/model/device"
	"gavel/model/device/pjrt"
)

func TestDoctorFailsOnlyForWhatIsWrongOrNamed(t *testing.T) {
	for _, c := range []struct{ only, accelerator, broken, failure, advice string }{
		{only: "auto", advice: "cpu is ready"},
		{only: "cpu", advice: "faithful on its weights: bf16, fp32"},
		{only: "auto", accelerator: "cuda", advice: "cuda is ready"},
		{only: "auto", accelerator: "metal", advice: "To use metal: install it."},
		{only: "auto", accelerator: "cuda", broken: "cuda", failure: "cuda in bf16 failed", advice: "cpu is ready"},
		{only: "xla", failure: "xla failed", advice: "To use xla: install it."},
	} {
		var report strings.Builder
		d := &doctor{out: &report, Options: Options{Device: c.only}, accelerator: c.accelerator}
		d.probe = func(_ context.Context, asked probeJob) finding {
			name, precision := asked.Device, asked.Precision
			found := finding{Description: "an engine", Precisions: []device.Precision{device.FP32, device.BF16}}
			found.AutoPrecisions = []device.Precision{device.BF16, device.FP32}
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
		if !strings.Contains(report.String(), c.advice) {
			t.Errorf("%+v: got %s", c, &report)
		}
	}
}

func TestMeasuringTakesTheAcceleratorIfItOpened(t *testing.T) {
	d := &doctor{Options: Options{Device: "auto", Measure: true}, accelerator: device.Metal}
	if name, options := d.measured(); name != device.CPU || len(options.Shapes) != 1 || options.Validate(name) != nil {
		t.Errorf("got %s and %+v", name, options)
	}
	d.selfChecks = map[string][]devicecheck.SelfCheck{device.Metal: {{Precision: device.FP32}}}
	if name, options := d.measured(); name != device.Metal || len(options.Shapes) != 3 || options.Out != os.DevNull {
		t.Errorf("got %s and %+v", name, options)
	}
}

func TestAMissingToolIsNamed(t *testing.T) {
	var report strings.Builder
	d := &doctor{out: &report}
	d.describeTool("ptxas", "/usr/local/cuda/bin/ptxas")
	d.describeTool("libdevice", "")
	if !strings.Contains(report.String(), "libdevice MISSING") || len(d.advice) != 1 || !strings.Contains(d.advice[0], "libdevice") {
		t.Errorf("got %s and %q", &report, d.advice)
	}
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
