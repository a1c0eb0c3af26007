package nn

import (
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"gavel/model/device"
)

// Linear is y = Wx + b, with W in the precision of the scope that bound it.
type Linear struct {
	// One of floats and int8 is set.
	floats *floats
	int8   *quantized
	bias   *weight
	// loraA and loraB are an unmerged adapter. loraB includes its scale.
	loraA, loraB *weight
}

// Linear binds name.weight, which is [out, in], and name.bias if there is to be one.
func (s *Scope) Linear(name string, in, out int, bias bool) *Linear {
	return s.Split(name, in, bias, 1, out)[0]
}

// Split binds a matrix that packs several projections as one Linear each, so
// that their results need no slicing. Its rows are runs of the given sizes, and
// that pattern is there repeats times. A name that ends in "_" is joined to
// "weight" and "bias" without a dot, as in PyTorch's attention.
func (s *Scope) Split(name string, in int, bias bool, repeats int, sizes ...int) []*Linear {
	stem := name + "."
	if strings.HasSuffix(name, "_") {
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
			part.loraA = s.rows(name+".a", dtypes.Float32, storedMatrix{Tensor: lora.a, columns: in}, allRows(lora.rank))
			part.loraB = s.rows(name+".b", dtypes.Float32, storedMatrix{Tensor: lora.b, columns: lora.rank, factor: lora.scale}, rows)
			stored.lora = nil
		}
		if s.precision == device.Int8 {
			part.int8 = s.quantize(name, stored, rows)
		} else {
			part.floats = s.floats(name, stored, rows)
		}
		if bias {
			part.bias = s.rows(name+".bias", dtypes.Float32, biases, rows)
			part.bias.shape = shapes.Make(dtypes.Float32, rows.count)
		}
		parts[i], first = part, first+size
	}
	return parts
}

// Forward projects the last axis of x.
func (l *Linear) Forward(x Tensor) Tensor {
	g := x.g
	var y Tensor
	if l.int8 != nil {
		y = l.int8.forward(x, l.bias)
	} else {
		y = l.floats.forward(x, l.bias)
	}
	if l.loraA != nil {
		y = y.Add(dense(dense(x, g.use(l.loraA), Tensor{}), g.use(l.loraB), Tensor{}))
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
