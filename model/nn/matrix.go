package nn

import (
	"runtime"
	"sync"

	"gavel/model/internal/ops"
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

// eachBlock hands out the rows in fp32, a few at a time and on all cores, so that
// no whole matrix is held in fp32 on its way to a smaller type.
func (m storedMatrix) eachBlock(rows selection, use func(first int, block []float32)) {
	const blockRows = ops.BlockRows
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
