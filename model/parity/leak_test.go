//go:build parity

package parity_test

import (
	"math/rand/v2"
	"testing"

	"gavel/internal/machine"
	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
)

func TestAThousandRequestsThroughXLACompileAndLeakNothing(t *testing.T) {
	for _, name := range families {
		t.Run(name, func(t *testing.T) {
			dev := testdevice.Open(t, device.XLA)
			m := familytest.LoadTiny(t, name, nn.Target{Device: dev, Precision: device.FP32, CompileOnDemand: true}, family.Options{StateCache: 1 << 20})
			// The same hundred requests, so that the later rounds meet no new shape.
			ask := func(rounds int) {
				for range rounds {
					random := rand.New(rand.NewPCG(3, 4))
					for range 100 {
						testutil.Must(model.Decide(t.Context(), m, randomRequest(random, 1<<random.IntN(10), 1+random.IntN(2)*random.IntN(5))))
					}
				}
			}
			ask(3)
			compiled, early := dev.Compiled(), machine.Allocated()
			ask(7)
			late := machine.Allocated()
			t.Logf("%d graphs; %s allocated after 300 requests, and %s after 1,000", compiled, machine.Size(early), machine.Size(late))
			if dev.Compiled() != compiled {
				t.Errorf("requests compiled %d more graphs", dev.Compiled()-compiled)
			}
			// The state cache varies by a megabyte. One leaked array of a request would come to more.
			if late-early > 4<<20 {
				t.Errorf("memory grew by %s", machine.Size(late-early))
			}
		})
	}
}
