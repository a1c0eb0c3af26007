package nn

import (
	"math"
	"runtime"
	"sync"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/dtypes/bfloat16"
	"github.com/gomlx/compute/dtypes/float16"

	"gavel/model/internal/kernel"
	"gavel/weights"
)

// storedMatrix is a matrix in a checkpoint, and what to do to it on the way in.
type storedMatrix struct {
	weights.Tensor
	columns int
	lora    *lowRank // merged in, if set
	factor  float32  // multiplied in, unless 0
}

// lowRank is a LoRA update, scale·B·A.
type lowRank struct {
	a, b  weights.Tensor
	rank  int
	scale float32
}

// selection picks count rows: from first on, a run of them in every period.
type selection struct{ first, run, period, count int }

func allRows(count int) selection { return selection{run: count, period: count, count: count} }

func (s selection) row(i int) int { return s.first + i/s.run*s.period + i%s.run }

// rows makes a weight of some rows of a stored matrix.
func (s *Scope) rows(name string, dtype dtypes.DType, stored storedMatrix, rows selection) *weight {
	return s.weight(name, dtype, []int{rows.count, stored.columns}, func(flat any) {
		s.loader.prepared.fillIfMerged(s.prefix+name, stored, rows, flat, func() {
			stored.eachBlock(rows, func(first int, block []float32) { narrow(flat, first*stored.columns, block) })
		})
	})
}

// eachBlock hands out the rows in fp32, a few at a time and on all cores, so that
// no whole matrix is held in fp32 on its way to a smaller type.
func (m storedMatrix) eachBlock(rows selection, use func(first int, block []float32)) {
	const blockRows = kernel.Width
	var a, b []float32
	if m.lora != nil {
		a, b = m.lora.a.Float32s(), m.lora.b.Float32s()
	}
	workers := runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			scratch := make([]float32, blockRows*m.columns)
			var bRows []float32
			for first := worker * blockRows; first < rows.count; first += workers * blockRows {
				count := min(blockRows, rows.count-first)
				block := scratch[:count*m.columns]
				bRows = bRows[:0]
				for i := range count {
					row := rows.row(first + i)
					m.Read(block[i*m.columns:][:m.columns], row*m.columns)
					if m.lora != nil {
						bRows = append(bRows, b[row*m.lora.rank:][:m.lora.rank]...)
					}
				}
				if m.lora != nil {
					weights.MergeLoRA(block, a, bRows, count, m.columns, m.lora.rank, m.lora.scale)
				}
				if m.factor != 0 {
					for i := range block {
						block[i] *= m.factor
					}
				}
				use(first, block)
			}
		})
	}
	group.Wait()
	m.Release()
}

// narrow stores values at an offset of a slice of floats, rounding to its type.
func narrow(flat any, offset int, values []float32) {
	switch flat := flat.(type) {
	case []float32:
		copy(flat[offset:], values)
	case []bfloat16.BFloat16:
		flat = flat[offset:][:len(values)]
		for i, value := range values {
			flat[i] = bfloat16.FromFloat32(value)
		}
	case []float16.Float16:
		flat = flat[offset:][:len(values)]
		for i, value := range values {
			flat[i] = toFloat16(value)
		}
	}
}

// toFloat16 mends the library's rounding, which turns the values just under the
// smallest normal number into 0.
func toFloat16(value float32) float16.Float16 {
	if size := max(value, -value); 0x1p-14-0x1p-25 <= size && size < 0x1p-14 {
		value = float32(math.Copysign(0x1p-14, float64(value)))
	}
	return float16.FromFloat32(value)
}
