package nn

import (
	"errors"
	"strings"
	"testing"

	"gavel/model/device"
	"gavel/model/device/testdevice"
)

func TestAShapeThatFailsToCompileStandsInForNoOther(t *testing.T) {
	small, middle, broken := device.Shape{Rows: 1, Length: 16}, device.Shape{Rows: 1, Length: 64}, device.Shape{Rows: 1, Length: 128}
	shapes := Target{Device: testdevice.Open(t, testdevice.GraphMode)}.Shapes(func(p *Pass, shape device.Shape) {
		if shape == broken {
			p.Check(errors.New("the compiler ran out of memory"))
		}
	}, []device.Shape{small}, nil)
	defer shapes.Close()
	if err := shapes.compile(t.Context(), small); err != nil {
		t.Fatal(err)
	}
	if got := shapes.For(broken); got != broken || shapes.Has(broken) {
		t.Errorf("got %+v, and it counts as compiled: %t", got, shapes.Has(broken))
	}
	shapes.compiler.Wait()
	if got := shapes.For(middle); got != middle {
		t.Errorf("%+v was padded to %+v", middle, got)
	}
	shapes.compiler.Wait()
	if !shapes.Has(middle) {
		t.Error("a shape that compiled is not ready")
	}
}

func TestAPanicFailsOnlyItsPass(t *testing.T) {
	dev := testdevice.Open(t, device.CPU)
	err := Compute(t.Context(), dev, func(*Pass) { panic("index out of range") }, nil)
	if err == nil || !strings.Contains(err.Error(), "index out of range") {
		t.Errorf("got %v", err)
	}
	if err := Compute(t.Context(), dev, func(*Pass) {}, nil); err != nil {
		t.Errorf("the next pass: %v", err)
	}
}
