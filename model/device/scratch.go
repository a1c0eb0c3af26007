package device

import (
	"math/bits"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

// Scratch is a flat fp32 buffer of the Go backend that Go code can write.
type Scratch struct {
	Buffer compute.Buffer
	Values []float32
}

// ScratchSize is the length of the Scratch that holds n values: a power of two,
// so that requests of any length reuse the same few.
func ScratchSize(n int) int { return 1 << bits.Len(uint(n-1)) }

// Borrow returns a Scratch for n values, with any content. Call it inside Do.
func (d *Device) Borrow(n int) (Scratch, error) {
	size := ScratchSize(n)
	if idle := d.scratch[size]; len(idle) > 0 {
		d.scratch[size] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	buffer, flat, err := d.backend.NewSharedBuffer(0, shapes.Make(dtypes.Float32, size))
	if err != nil {
		return Scratch{}, err
	}
	return Scratch{buffer, flat.([]float32)}, nil
}

// Return takes a Scratch back.
func (d *Device) Return(s Scratch) { d.scratch[len(s.Values)] = append(d.scratch[len(s.Values)], s) }
