package nn

import (
	"strings"

	"gavel/model/internal/ops"
)

// Linear is y = Wx + b, with W in the precision of the scope that bound it.
type Linear struct {
	op ops.Linear
	// loraA and loraB are an unmerged adapter. loraB includes its scale.
	loraA, loraB *Linear
}

// Linear binds name.weight, which is [out, in], and name.bias if there is to be one.
func (s *Scope) Linear(name string, in, out int, bias bool) *Linear {
	return s.Split(name, in, bias, 1, out)[0]
}

// Split binds a matrix that packs several projections as one Linear each, so
// that their results need no slicing. Its rows are runs of the given sizes, and
// that pattern is there repeats times. A name that is empty, or ends in "_" as in
// PyTorch's attention, is joined to "weight" and "bias" without a dot.
func (s *Scope) Split(name string, in int, bias bool, repeats int, sizes ...int) []*Linear {
	stem := name + "."
	if name == "" || strings.HasSuffix(name, "_") {
		stem = name
	}
	period := sum(sizes)
	whole := storedMatrix{Tensor: s.tensor(stem+"weight", repeats*period, in), columns: in}
	whole.lora = s.lora(name, repeats*period, in)
	var biases storedMatrix
	if bias {
		biases = storedMatrix{Tensor: s.tensor(stem+"bias", repeats*period), columns: 1}
	}

	parts, first := make([]*Linear, len(sizes)), 0
	for i, size := range sizes {
		rows := selection{first: first, run: size, period: period, count: repeats * size}
		part, stored := &Linear{}, whole
		if lora := whole.lora; lora != nil && s.loader.unmerged {
			a := storedMatrix{Tensor: lora.a, columns: in}
			b := storedMatrix{Tensor: lora.b, columns: lora.rank, factor: lora.scale}
			part.loraA = &Linear{op: ops.Linear{Matrix: s.FP32().matrix(name+".a", a, allRows(lora.rank))}}
			part.loraB = &Linear{op: ops.Linear{Matrix: s.FP32().matrix(name+".b", b, rows)}}
			stored.lora = nil
		}
		part.op.Matrix = s.matrix(name, stored, rows)
		if bias {
			part.op.Bias = s.FP32().matrix(name+".bias", biases, rows)
			part.op.Bias.Dims = []int{rows.count}
		}
		parts[i], first = part, first+size
	}
	return parts
}

// Forward projects the last axis of x.
func (l *Linear) Forward(x Tensor) Tensor {
	x.needs(x.Dim(-1) == l.op.Matrix.Width(), l.op.Matrix.Name)
	dims := x.dims()
	dims[len(dims)-1] = l.op.Matrix.Dims[0]
	y := x.trace.step(l.op, []Tensor{x}, dims)[0]
	if l.loraA != nil {
		y = y.Add(l.loraB.Forward(l.loraA.Forward(x)))
	}
	return y
}

func sum(sizes []int) int {
	total := 0
	for _, size := range sizes {
		total += size
	}
	return total
}
