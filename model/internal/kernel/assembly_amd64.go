package kernel

const assembled = true

//go:noescape
func dotInt8AVX512(t *integerTile)

//go:noescape
func dotInt8AVXVNNI(t *integerTile)

//go:noescape
func multiplyBytesAVX512(s *byteStrip)

//go:noescape
func multiplyBytesAVX2(s *byteStrip)

//go:noescape
func dotInt16AVX512(t *integerTile)

//go:noescape
func dotInt16AVXVNNI(t *integerTile)

//go:noescape
func multiplyInt16AVX512(t *integerTile)

//go:noescape
func multiplyWinogradAVX2(t *integerTile, terms *int32, count int)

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
func toBF16AVX512(out, in *float32, n int)

//go:noescape
func toBF16AVX2(out, in *float32, n int)

// coarsenAVX2 rounds to bf16, but writes fp32.
//
//go:noescape
func coarsenAVX2(out, in *float32, n int)

// normsAVX2 returns the sum of the squares of n values, and their largest size.
//
//go:noescape
func normsAVX2(in *float32, n int) (squares, largest float32)

// toInt16AVX2 rounds n values times factor, and returns their term in Winograd's product.
//
//go:noescape
func toInt16AVX2(out, in *float32, n int, factor float32) int32

//go:noescape
func toHalvesAVX2(out *byte, in *float32, n int)

//go:noescape
func fromHalvesAVX2(out *float32, in *byte, n int)

//go:noescape
func hadamardAVX512(out, in *float32, n int, centre, factor *float32)

//go:noescape
func hadamardAVX2(out, in *float32, n int, centre, factor *float32)

// longestGroupAVX2 is the largest sum of squares of the eight values that the byte product adds in 16 bits.
//
//go:noescape
func longestGroupAVX2(in *float32, n int) float32

//go:noescape
func roundBlockAVX512(out *uint8, in *float32, n int, least float32) float32

//go:noescape
func roundBlockAVX2(out *uint8, in *float32, n int, least float32) float32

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

// correctAVX2 sets update to (update + forget·recalled)·learn.
//
//go:noescape
func correctAVX2(update, recalled *[panelWidth]float32, forget, learn float32)

//go:noescape
func addAVX2(out, x, y *float32, n int)

//go:noescape
func mulAVX2(out, x, y *float32, n int)

//go:noescape
func addProductAVX2(out, x, y *float32, n int)

//go:noescape
func reluAVX2(out, x *float32, n int)

//go:noescape
func sigmoidAVX2(out, x *float32, n int, timesX bool)

//go:noescape
func geluAVX2(out, x *float32, n int)

//go:noescape
func sumsAVX2(x *float32, n int, mean float32) (sum, squares float32)

//go:noescape
func normalizeAVX2(out, x, gain, bias *float32, n int, mean, factor float32)

//go:noescape
func rotateAVX2(out, x, cos, sin *float32, half int)

// fetchPanel prefetches panelWidth values of each of some rows, which are stride bytes apart.
func fetchPanel(at uintptr, stride, rows int)

// storePanelAVX2 writes rows of panelWidth sums, with those of plus added unless
// that is nil. The rows of out and plus are stride bytes apart.
//
//go:noescape
func storePanelAVX2(out, sums, plus *float32, stride, rows int)

// These do rounds of twelve multiply-adds in registers: of fp32, of quads of
// bytes, or of the byte product's quads with their share of its widening.
//
//go:noescape
func peakAVX2(rounds int)

//go:noescape
func peakAVX512(rounds int)

//go:noescape
func peakDotsAVXVNNI(rounds int)

//go:noescape
func peakDotsAVX512(rounds int)

//go:noescape
func peakBytesAVX2(rounds int)

//go:noescape
func peakBytesAVX512(rounds int)
