package kernel

// multiplyInt8 adds one block's scaled product to a tile.
func multiplyInt8(t *int8Tile) {
	switch {
	case dotsInt8:
		dotInt8AVX512(t)
	case set == AVX512:
		multiplyInt8AVX512(t)
	default:
		multiplyInt8AVX2(t)
	}
}

// multiplyFloat adds a product to a tile.
func multiplyFloat(t *floatTile) {
	if set == AVX512 {
		multiplyFloatAVX512(t)
	} else {
		multiplyFloatAVX2(t)
	}
}

// multiplyBF16 is multiplyFloat for words of two bf16 values.
func multiplyBF16(t *floatTile) {
	switch {
	case dotsBF16:
		dotBF16AVX512(t)
	case set == AVX512:
		multiplyBF16AVX512(t)
	default:
		multiplyBF16AVX2(t)
	}
}

// narrow rounds n values, a multiple of Lanes, to bf16. out may be in.
func narrow(out, in *float32, n int) {
	if dotsBF16 {
		narrowAVX512(out, in, n)
	} else {
		narrowAVX2(out, in, n)
	}
}

// hadamard transforms each run of Width of the n values, times signs.
func hadamard(out, in *float32, n int, signs *[Width]float32) {
	if set == AVX512 {
		hadamardAVX512(out, in, n, signs)
	} else {
		hadamardAVX2(out, in, n, signs)
	}
}

// roundBlock rounds n values, a multiple of Lanes, to 128 ± 127 times the scale
// that it returns.
func roundBlock(out *uint8, in *float32, n int) float32 {
	if set == AVX512 {
		return roundBlockAVX512(out, in, n)
	}
	return roundBlockAVX2(out, in, n)
}

// exponentiate replaces each of n values x with 2^(factor·(x − their maximum)),
// and returns the sum.
func exponentiate(values *float32, n int, factor float32) float32 {
	if set == AVX512 {
		return exponentiateAVX512(values, n, factor)
	}
	return exponentiateAVX2(values, n, factor)
}

// scale multiplies n values, a multiple of Lanes.
func scale(out, in *float32, n int, factor float32) {
	if set == AVX512 {
		scaleAVX512(out, in, n, factor)
	} else {
		scaleAVX2(out, in, n, factor)
	}
}

// stepDelta sets S to decay·S + key·updateᵀ and, in the same sweep, out to
// outScale·Sᵀquery and recalled to SᵀnextKey.
func stepDelta(s *deltaStep) {
	if set == AVX512 {
		stepDeltaAVX512(s)
	} else {
		stepDeltaAVX2(s)
	}
}

// spreadAVX2 widens n rounded values, a multiple of Lanes, unless dotsInt8:
// each four become a, c, 256·b and 256·d, signed, in 16 bits.
//
//go:noescape
func spreadAVX2(out, in *uint8, n int)

// coarsenAVX2 is narrow for rows, unless dotsBF16: the values stay as wide as fp32.
//
//go:noescape
func coarsenAVX2(out, in *float32, n int)

//go:noescape
func dotInt8AVX512(t *int8Tile)

//go:noescape
func multiplyInt8AVX512(t *int8Tile)

//go:noescape
func multiplyInt8AVX2(t *int8Tile)

//go:noescape
func multiplyFloatAVX512(t *floatTile)

//go:noescape
func multiplyFloatAVX2(t *floatTile)

//go:noescape
func dotBF16AVX512(t *floatTile)

//go:noescape
func multiplyBF16AVX512(t *floatTile)

//go:noescape
func multiplyBF16AVX2(t *floatTile)

//go:noescape
func narrowAVX512(out, in *float32, n int)

//go:noescape
func narrowAVX2(out, in *float32, n int)

//go:noescape
func hadamardAVX512(out, in *float32, n int, signs *[Width]float32)

//go:noescape
func hadamardAVX2(out, in *float32, n int, signs *[Width]float32)

//go:noescape
func roundBlockAVX512(out *uint8, in *float32, n int) float32

//go:noescape
func roundBlockAVX2(out *uint8, in *float32, n int) float32

//go:noescape
func exponentiateAVX512(values *float32, n int, factor float32) float32

//go:noescape
func exponentiateAVX2(values *float32, n int, factor float32) float32

//go:noescape
func scaleAVX512(out, in *float32, n int, factor float32)

//go:noescape
func scaleAVX2(out, in *float32, n int, factor float32)

//go:noescape
func stepDeltaAVX512(s *deltaStep)

//go:noescape
func stepDeltaAVX2(s *deltaStep)
