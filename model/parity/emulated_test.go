package parity_test

import (
	"flag"
	"strings"
	"testing"

	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
	"gavel/model/parity"
	"gavel/model/tiny"
)

// An emulator reads about a hundred tokens a second, so all the cases would take hours.
var (
	emulatedCases = flag.Int("emulated-cases", 0, "run so many cases of each tiny checkpoint, as `make test-arm` does")
	emulatedSME   = flag.Bool("emulated-sme", false, "the emulated processor's SME must be in use")
)

func TestEmulated(t *testing.T) {
	if *emulatedCases == 0 {
		t.Skip("`make test-arm` runs it")
	}
	engine := testdevice.Default(t).Description()
	if !strings.Contains(engine, "NEON") || strings.Contains(engine, "SME") != *emulatedSME {
		t.Fatalf("the kernels are %s", engine)
	}
	for _, precision := range device.PrecisionsOf(device.CPU) {
		names := families // one for each kind of backbone
		if precision == device.FP32 {
			names = tiny.Of("*")
		}
		for _, name := range names {
			t.Run(string(precision)+"/"+name, func(t *testing.T) {
				t.Parallel()
				cases := parity.Select(tinyCases(name), parity.WithoutDateFacts)
				m := familytest.LoadTiny(t, name, nn.Target{Device: testdevice.Default(t), Precision: precision}, family.Options{})
				holdTo(t, m, cases[:min(*emulatedCases, len(cases))])
			})
		}
	}
}
