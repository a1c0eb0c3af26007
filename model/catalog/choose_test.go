package catalog

import (
	"errors"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/tiny"
)

func TestOnlyWhatWasLeftToAutoHasASecondChoice(t *testing.T) {
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{}, "cuda cpu cpu"},
		{Options{Precision: "bf16"}, "cuda cpu cpu"},
		{Options{Precision: "hybrid"}, "cpu cpu"},
		{Options{Device: "cuda"}, "cuda"},
		{Options{Device: "cpu"}, "cpu cpu"},
		{Options{Kernels: "avx2"}, "cpu"},
	} {
		var names []string
		for _, e := range c.options.engines(device.CUDA, []string{"avx2", "avx512"}) {
			names = append(names, e.name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%+v allows %q, want %q", c.options, got, c.want)
		}
	}
}

func TestNoDeviceServesBeforeItPassesItsSelfCheck(t *testing.T) {
	of := func(kind string) engine {
		return engine{kind, func() (*device.Device, error) { return testdevice.Open(t, kind), nil }}
	}
	absent := engine{device.CUDA, func() (*device.Device, error) { return nil, errors.New("no driver") }}
	for _, c := range []struct {
		engines         []engine
		precision       string
		wantDevice, why string
	}{
		{[]engine{of(testdevice.GraphMode), of(device.CPU)}, "", device.CUDA, "passed its self-check in fp32"},
		{[]engine{of(testdevice.Faulty), of(device.CPU)}, "", device.CPU, "failed its self-check in fp32"},
		{[]engine{absent, of(device.CPU)}, "", device.CPU, "no driver; trying the next choice, on cpu"},
		{[]engine{of(testdevice.Faulty)}, "fp32", "", "failed its self-check in fp32"},
		{[]engine{of(testdevice.Faulty)}, "bf16", "", "failed its self-check in bf16"},
	} {
		var said strings.Builder
		options := Options{Precision: c.precision, CompileOnDemand: true, Log: &said}
		found := testutil.Must(locate(t.Context(), tiny.Dir("laya-english"), options, false))
		m, err := loadOnFirstUsable(t.Context(), found, options, c.engines)
		served := ""
		if err == nil {
			served = m.Info().Device
			testutil.Check(m.Close())
		} else {
			said.WriteString(err.Error())
		}
		if served != c.wantDevice || !strings.Contains(said.String(), c.why) {
			t.Errorf("served on %q, want %q and %q:\n%s", served, c.wantDevice, c.why, &said)
		}
	}
}
