package kernel

// This file picks a kernel by the Set. Counts are multiples of lanes.

// dotInt8 adds one block's scaled product to a tile.
func (s Set) dotInt8(t *integerTile) {
	if s.wide() {
		dotInt8AVX512(t)
	} else {
		dotInt8AVXVNNI(t)
	}
}

// multiplyInt16 is for every Set but AVX2, which has Winograd's product.
func (s Set) multiplyInt16(t *integerTile) {
	switch s {
	case AVX512VNNI:
		dotInt16AVX512(t)
	case AVXVNNI:
		dotInt16AVXVNNI(t)
	default:
		multiplyInt16AVX512(t)
	}
}

func (s Set) multiplyBytes(b *byteStrip) {
	if s.wide() {
		multiplyBytesAVX512(b)
	} else {
		multiplyBytesAVX2(b)
	}
}

func (s Set) multiplyFloat(t *floatTile) {
	if s.wide() {
		multiplyFloatAVX512(t)
	} else {
		multiplyFloatAVX2(t)
	}
}

// multiplyBF16 is multiplyFloat for words of two bf16 values.
func (s Set) multiplyBF16(t *floatTile) {
	switch {
	case s.NativeBF16():
		dotBF16AVX512(t)
	case s.wide():
		multiplyBF16AVX512(t)
	default:
		multiplyBF16AVX2(t)
	}
}

// toBF16 rounds n values to bf16. out may be in.
func (s Set) toBF16(out, in *float32, n int) {
	if s.NativeBF16() {
		toBF16AVX512(out, in, n)
	} else {
		toBF16AVX2(out, in, n)
	}
}

// hadamard writes the Hadamard transform of each run of (in − centre)·factor.
func (s Set) hadamard(out, in *float32, n int, centre, factor *float32) {
	if s.wide() {
		hadamardAVX512(out, in, n, centre, factor)
	} else {
		hadamardAVX2(out, in, n, centre, factor)
	}
}

// roundBlock rounds n values to 128 ± 127 times the scale that it returns, as if
// their largest were at least least.
func (s Set) roundBlock(out *uint8, in *float32, n int, least float32) float32 {
	if s.wide() {
		return roundBlockAVX512(out, in, n, least)
	}
	return roundBlockAVX2(out, in, n, least)
}

// exponentiate replaces each of any number of values x with
// 2^(factor·(x − their maximum)), and returns the sum.
func (s Set) exponentiate(values *float32, n int, factor float32) float32 {
	if s.wide() {
		return exponentiateAVX512(values, n, factor)
	}
	return exponentiateAVX2(values, n, factor)
}

func (s Set) scale(out, in *float32, n int, factor float32) {
	if s.wide() {
		scaleAVX512(out, in, n, factor)
	} else {
		scaleAVX2(out, in, n, factor)
	}
}

// stepDelta sets S to decay·S + key·updateᵀ and, in the same sweep, out to
// outScale·Sᵀquery and recalled to SᵀnextKey.
func (s Set) stepDelta(d *deltaStep) {
	if s.wide() {
		stepDeltaAVX512(d)
	} else {
		stepDeltaAVX2(d)
	}
}
