package parity_test

import (
	"flag"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	_ "gavel/model/catalog"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
	"gavel/model/parity"
	"gavel/model/tiny"
)

func holdTo(t *testing.T, m model.Model, cases []parity.Case) {
	t.Helper()
	report, err := parity.Compare(t.Context(), m, cases)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(report)
	if err := report.Within(parity.ToleranceFor(m.Info().Family, device.Precision(m.Info().Precision))); err != nil {
		t.Error(err)
	}
}

func tinyCases(name string) []parity.Case {
	return testutil.Must(parity.Read(filepath.Join(tiny.Dir(name), parity.Expected)))
}

// carried names the tiny checkpoints that the binary has for its self-check.
func carried() (names []string) {
	for _, kind := range family.All() {
		for _, checkpoint := range kind.Tiny {
			names = append(names, checkpoint.Name)
		}
	}
	return names
}

// XLA takes seconds over each shape. The device GraphMode has the same graphs, and always runs every case.
var allOfXLA = flag.Bool("all-of-xla", false, "run every case of every tiny checkpoint through XLA, which takes ten minutes")

func TestTinyModelsMatchTheirOracles(t *testing.T) {
	for _, kind := range testdevice.All {
		for _, precision := range []device.Precision{device.FP32, device.BF16, device.FP16} {
			names := tiny.Of("*")
			switch {
			case precision == device.FP32:
			case kind == testdevice.Engine || kind == testdevice.Plain:
				continue
			default:
				names = carried()
			}
			for _, name := range names {
				t.Run(kind+"/"+string(precision)+"/"+name, func(t *testing.T) {
					t.Parallel()
					target := nn.Target{Device: testdevice.Open(t, kind), Precision: precision, CompileOnDemand: true}
					cases := parity.Select(tinyCases(name), parity.WithoutDateFacts)
					if kind == device.XLA && !*allOfXLA && (precision != device.FP32 || !slices.Contains(families, name)) {
						target.CompileOnDemand, target.OneShape, cases = false, true, cases[:min(4, len(cases))]
					}
					holdTo(t, familytest.LoadTiny(t, name, target, family.Options{}), cases)
				})
			}
		}
	}
}

func TestInt16IsWithinATwentiethOfTheToleranceOfReducedPrecision(t *testing.T) {
	for _, name := range []string{"laya-english", "kev-qwen35"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dev := testdevice.Open(t, device.CPU)
			if err := dev.Check(device.Int16); err != nil {
				t.Skip(err)
			}
			m := familytest.LoadTiny(t, name, nn.Target{Device: dev, Precision: device.Int16}, family.Options{})
			report := testutil.Must(parity.Compare(t.Context(), m, parity.Select(tinyCases(name), parity.WithoutDateFacts)))
			t.Log(report)
			if err := report.Within(parity.Tolerance{Move: 0.005, Tie: 0.0025}); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestKevOptionsMatchTheOracle(t *testing.T) {
	for _, name := range tiny.Of("kev") {
		for label, options := range map[string]family.Options{"unmerged": {UnmergedLoRA: true}, "date facts": {DateFacts: true}, "cached": {StateCache: 1 << 30}} {
			t.Run(name+"/"+label, func(t *testing.T) {
				t.Parallel()
				m := familytest.LoadTiny(t, name, nn.Target{Device: testdevice.Open(t, device.CPU), Precision: device.FP32}, options)
				cases := parity.Select(tinyCases(name), func(c parity.Case) bool { return c.DateFacts == options.DateFacts })
				holdTo(t, m, cases)
				if options.StateCache > 0 {
					holdTo(t, m, cases)
				}
			})
		}
	}
}

func TestARequestsTemperatureDividesTheOraclesLogOdds(t *testing.T) {
	for _, name := range carried() {
		m := familytest.LoadTiny(t, name, nn.Target{Device: testdevice.Open(t, device.CPU), Precision: device.FP32}, family.Options{})
		c := tinyCases(name)[0]
		request := testutil.Must(model.ParseRequest([]byte(strings.Replace(c.Request, "{", `{"temperature": 4,`, 1))))
		got, want := testutil.Must(model.Decide(t.Context(), m, request)).Answers[0].Probabilities, c.Answers[0]
		if odds := math.Log(want[0] / want[1]); math.Abs(4*math.Log(got[0]/got[1])-odds) > 1e-3 || math.Abs(odds) < 0.01 {
			t.Errorf("%s gives %v, and the oracle %v with no temperature", name, got, want)
		}
	}
}
