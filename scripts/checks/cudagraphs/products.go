package main

import (
	"regexp"
	"strconv"
	"strings"
)

// A product of fewer operations may be cheaper inside another kernel.
const largeProduct = 1e7

// operations counts a multiply-add as two, by the type of the inputs.
type operations struct{ fp32, half float64 }

func (o operations) all() float64 { return o.fp32 + o.half }

// add counts a product by the sizes of its left input and its result, and the left's contracted axes.
func (o *operations) add(dtype string, left, result, contracted []int, atLeast float64) {
	count := 2.0
	for _, size := range result {
		count *= float64(size)
	}
	for _, axis := range contracted {
		count *= float64(left[axis])
	}
	switch {
	case count < atLeast:
	case dtype == "f32":
		o.fp32 += count
	default:
		o.half += count
	}
}

var (
	digits     = regexp.MustCompile(`\d+`)
	dotGeneral = regexp.MustCompile(`(?s)stablehlo\.dot_general.*?lhs_contracting_dimensions = \[([\d, ]*)\]` +
		`.*?: \(tensor<([\dx]*)(\w+)>, [^)]*\) -> tensor<([\dx]*)`)

	computation = regexp.MustCompile(`^(?:ENTRY )?(%\S+) \(`)
	instruction = regexp.MustCompile(`^\s+(?:ROOT )?(%\S+) = \(?(\w+)\[([\d,]*)\]`)
	tritonCall  = regexp.MustCompile(`calls=(%[^\s,]+).*"kind":"__triton\w*gemm`)
	dot         = regexp.MustCompile(` dot\((%[^\s,]+),.*lhs_contracting_dims=\{([\d,]*)\}`)
	cuBLASCall  = regexp.MustCompile(` custom-call\((%[^\s,]+),.*custom_call_target="__cublas` +
		`.*"lhs_contracting_dimensions":\[([^\]]*)\]`)

	kernelThunk  = regexp.MustCompile(`(?m)^\s*\d+: k(Custom)?Kernel\b`)
	libraryThunk = regexp.MustCompile(
		`(?m)^\s*\d+: k(CuDnn|Gemm|CublasLtMatmul|CustomCall|Convolution|TriangularSolve)\b`)
)

func numbers(text string) (values []int) {
	for _, number := range digits.FindAllString(text, -1) {
		value, _ := strconv.Atoi(number)
		values = append(values, value)
	}
	return values
}

// askedProducts reads StableHLO. It leaves out those inside cuDNN's attention.
func askedProducts(program string) (all, large operations) {
	for _, m := range dotGeneral.FindAllStringSubmatch(program, -1) {
		all.add(m[3], numbers(m[2]), numbers(m[4]), numbers(m[1]), 0)
		large.add(m[3], numbers(m[2]), numbers(m[4]), numbers(m[1]), largeProduct)
	}
	return all, large
}

// fastProducts reads optimized HLO, for the products in Triton's GEMMs and cuBLAS's calls.
func fastProducts(optimized string) (fast operations) {
	type tensor struct {
		dtype string
		sizes []int
	}
	calls := map[string]int{}
	for _, m := range tritonCall.FindAllStringSubmatch(optimized, -1) {
		calls[m[1]]++
	}
	tensors, within := map[string]tensor{}, ""
	for line := range strings.Lines(optimized) {
		if m := computation.FindStringSubmatch(line); m != nil {
			within = m[1]
		}
		defined := instruction.FindStringSubmatch(line)
		if defined == nil {
			continue
		}
		tensors[defined[1]] = tensor{defined[2], numbers(defined[3])}
		product, times := dot.FindStringSubmatch(line), calls[within]
		if product == nil {
			product, times = cuBLASCall.FindStringSubmatch(line), 1
		}
		for i := 0; product != nil && i < times; i++ {
			left := tensors[product[1]]
			fast.add(left.dtype, left.sizes, numbers(defined[3]), numbers(product[2]), 0)
		}
	}
	return fast
}

func countThunks(sequence string) (kernels, libraryCalls int) {
	return len(kernelThunk.FindAllString(sequence, -1)), len(libraryThunk.FindAllString(sequence, -1))
}
