package parity_test

import (
	"path/filepath"
	"slices"
	"testing"

	"gavel/internal/parity"
	"gavel/internal/testdevice"
	"gavel/internal/tiny"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/kev"
	"gavel/model/laya"
	"gavel/model/nn"
	"gavel/weights"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func loadTiny(t *testing.T, name string, target nn.Target, options kev.Options) model.Model {
	t.Helper()
	var m model.Model
	if source := weights.Folder(tiny.Dir(name)); slices.Contains(tiny.Laya, name) {
		m = must(must(laya.Inspect(t.Context(), source)).Load(t.Context(), target))
	} else {
		m = must(must(kev.Inspect(t.Context(), source, options)).Load(t.Context(), target))
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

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
	return must(parity.Read(filepath.Join(tiny.Dir(name), tiny.Expected)))
}

func TestTinyModelsMatchTheirOracles(t *testing.T) {
	for _, kind := range testdevice.All {
		for _, precision := range []device.Precision{device.FP32, device.BF16, device.FP16} {
			names := slices.Concat(tiny.Laya, tiny.Kev)
			switch {
			case precision == device.FP32:
			case kind == testdevice.Engine || kind == testdevice.Plain:
				continue
			default:
				names = []string{tiny.Laya[0], tiny.Kev[0]}
			}
			for _, name := range names {
				t.Run(kind+"/"+string(precision)+"/"+name, func(t *testing.T) {
					t.Parallel()
					target := nn.Target{Device: testdevice.Open(t, kind), Precision: precision, CompileOnDemand: true}
					holdTo(t, loadTiny(t, name, target, kev.Options{}), parity.Select(tinyCases(name), parity.WithoutDateFacts))
				})
			}
		}
	}
}

func TestKevOptionsMatchTheOracle(t *testing.T) {
	for _, name := range tiny.Kev {
		for label, options := range map[string]kev.Options{"unmerged": {Unmerged: true}, "date facts": {DateFacts: true}, "cached": {StateCache: 1 << 30}} {
			t.Run(name+"/"+label, func(t *testing.T) {
				t.Parallel()
				m := loadTiny(t, name, nn.Target{Device: testdevice.Open(t, device.CPU), Precision: device.FP32}, options)
				cases := parity.Select(tinyCases(name), func(c parity.Case) bool { return c.DateFacts == options.DateFacts })
				holdTo(t, m, cases)
				if options.StateCache > 0 {
					holdTo(t, m, cases)
				}
			})
		}
	}
}
