package selfcheck_test

import (
	"testing"

	_ "gavel/model/catalog"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/parity/selfcheck"
)

// Every start pays for one of these.
func BenchmarkBeforeServing(b *testing.B) {
	for _, kind := range family.All() {
		for _, precision := range device.PrecisionsOf(device.CPU) {
			b.Run(kind.Name+"/"+string(precision), func(b *testing.B) {
				for b.Loop() {
					if err := selfcheck.BeforeServing(b.Context(), testdevice.Default(b), precision, kind); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
