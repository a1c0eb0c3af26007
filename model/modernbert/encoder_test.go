package modernbert

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/internal/configfile"
	"gavel/model/nn"
	"gavel/model/parity/paritytest"
	"gavel/model/tiny"
	"gavel/weights"
)

// A failure names the first layer that differs.
func TestHiddenStatesMatchUpstream(t *testing.T) {
	for _, name := range []string{"laya-english", "laya-multilingual"} {
		t.Run(name, func(t *testing.T) {
			dir := tiny.Dir(name)
			var config Config
			if err := configfile.Read(t.Context(), weights.Folder(dir), "encoder/config.json", &config); err != nil {
				t.Fatal(err)
			}
			tensors, err := weights.OpenSafetensors(filepath.Join(dir, "model.safetensors"))
			if err != nil {
				t.Fatal(err)
			}
			defer tensors.Close()
			target := nn.Target{Device: testdevice.Default(t), Precision: device.FP32}
			loader := target.Loader(tensors)
			e := New(loader, "encoder.", &config)
			if err := loader.Finish(func(name string) bool { return !strings.HasPrefix(name, "encoder.") }); err != nil {
				t.Fatal(err)
			}

			recorded := paritytest.WithHidden(t, dir)
			ids, layers := recorded.Rows[0].Tokens, e.layers
			length := target.Device.Length(len(ids) + 1) // so that there is padding
			check := func(label string) {
				err := nn.Compute(t.Context(), target.Device, func(p *nn.Pass) {
					paritytest.HoldHidden(t, recorded, label, p.Read(e.Forward(p, [][]int32{ids}, p.Ints([]int32{int32(len(ids))}, 1), length, nil)))
				}, nil)
				if err != nil {
					t.Fatal(err)
				}
			}
			last := e.finalNorm
			e.layers, e.finalNorm = nil, loader.Scope("").Stage("unchanged", func(in []nn.Tensor) []nn.Tensor { return in })
			check("embeddings")
			for i := range layers {
				e.layers = layers[:i+1]
				check(fmt.Sprint("layer.", i))
			}
			e.finalNorm = last
			check("final")
		})
	}
}
