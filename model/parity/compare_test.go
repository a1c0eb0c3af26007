package parity_test

import (
	"strings"
	"testing"

	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
	"gavel/model/parity"
)

func TestCompareNoticesEachKindOfDifference(t *testing.T) {
	m := familytest.LoadTiny(t, "laya-english", nn.Target{Device: testdevice.Open(t, device.CPU), Precision: device.FP32}, family.Options{})
	for want, spoil := range map[string]func(*parity.Case){
		"row 0":     func(c *parity.Case) { c.Rows[0].Tokens[1]++ },
		"marked at": func(c *parity.Case) { c.Rows[0].Markers[0]++ },
		"dropped":   func(c *parity.Case) { c.StateTokensDropped++ },
		"rows":      func(c *parity.Case) { c.Error, c.Rows = "too long", nil },
		"is off by": func(c *parity.Case) { c.Answers[0][0] += 3e-4 },
	} {
		cases := tinyCases("laya-english")[:1]
		spoil(&cases[0])
		report, err := parity.Compare(t.Context(), m, cases)
		if err == nil {
			err = report.Within(parity.ToleranceFor("laya", device.FP32))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}

	var report parity.Report
	report.Note("flip", []float64{0.49, 0.51}, []float64{0.54, 0.46})
	if report.Within(parity.ToleranceFor("laya", device.BF16)) == nil {
		t.Error("an answer that led by 0.08 changed unnoticed")
	}
}
