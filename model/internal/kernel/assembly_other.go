//go:build !amd64

package kernel

const (
	assembled   = false
	unsupported = "kernel: no Set is supported"
)

func dotInt8AVX512(_ *integerTile)                                    { panic(unsupported) }
func dotInt8AVXVNNI(_ *integerTile)                                   { panic(unsupported) }
func multiplyBytesAVX512(_ *byteStrip)                                { panic(unsupported) }
func multiplyBytesAVX2(_ *byteStrip)                                  { panic(unsupported) }
func dotInt16AVX512(_ *integerTile)                                   { panic(unsupported) }
func dotInt16AVXVNNI(_ *integerTile)                                  { panic(unsupported) }
func multiplyInt16AVX512(_ *integerTile)                              { panic(unsupported) }
func multiplyWinogradAVX2(_ *integerTile, _ *int32, _ int)            { panic(unsupported) }
func multiplyFloatAVX512(_ *floatTile)                                { panic(unsupported) }
func multiplyFloatAVX2(_ *floatTile)                                  { panic(unsupported) }
func dotBF16AVX512(_ *floatTile)                                      { panic(unsupported) }
func multiplyBF16AVX512(_ *floatTile)                                 { panic(unsupported) }
func multiplyBF16AVX2(_ *floatTile)                                   { panic(unsupported) }
func toBF16AVX512(_, _ *float32, _ int)                               { panic(unsupported) }
func toBF16AVX2(_, _ *float32, _ int)                                 { panic(unsupported) }
func coarsenAVX2(_, _ *float32, _ int)                                { panic(unsupported) }
func normsAVX2(_ *float32, _ int) (_, _ float32)                      { panic(unsupported) }
func toInt16AVX2(_, _ *float32, _ int, _ float32) int32               { panic(unsupported) }
func toHalvesAVX2(_ *byte, _ *float32, _ int)                         { panic(unsupported) }
func fromHalvesAVX2(_ *float32, _ *byte, _ int)                       { panic(unsupported) }
func hadamardAVX512(_, _ *float32, _ int, _, _ *float32)              { panic(unsupported) }
func hadamardAVX2(_, _ *float32, _ int, _, _ *float32)                { panic(unsupported) }
func longestGroupAVX2(_ *float32, _ int) float32                      { panic(unsupported) }
func roundBlockAVX512(_ *uint8, _ *float32, _ int, _ float32) float32 { panic(unsupported) }
func roundBlockAVX2(_ *uint8, _ *float32, _ int, _ float32) float32   { panic(unsupported) }
func exponentiateAVX512(_ *float32, _ int, _ float32) float32         { panic(unsupported) }
func exponentiateAVX2(_ *float32, _ int, _ float32) float32           { panic(unsupported) }
func scaleAVX512(_, _ *float32, _ int, _ float32)                     { panic(unsupported) }
func scaleAVX2(_, _ *float32, _ int, _ float32)                       { panic(unsupported) }
func stepDeltaAVX512(_ *deltaStep)                                    { panic(unsupported) }
func stepDeltaAVX2(_ *deltaStep)                                      { panic(unsupported) }
func correctAVX2(_, _ *[panelWidth]float32, _, _ float32)             { panic(unsupported) }
func addAVX2(_, _, _ *float32, _ int)                                 { panic(unsupported) }
func mulAVX2(_, _, _ *float32, _ int)                                 { panic(unsupported) }
func addProductAVX2(_, _, _ *float32, _ int)                          { panic(unsupported) }
func reluAVX2(_, _ *float32, _ int)                                   { panic(unsupported) }
func sigmoidAVX2(_, _ *float32, _ int, _ bool)                        { panic(unsupported) }
func geluAVX2(_, _ *float32, _ int)                                   { panic(unsupported) }
func sumsAVX2(_ *float32, _ int, _ float32) (sum, squares float32)    { panic(unsupported) }
func normalizeAVX2(_, _, _, _ *float32, _ int, _, _ float32)          { panic(unsupported) }
func rotateAVX2(_, _, _, _ *float32, _ int)                           { panic(unsupported) }
func fetchPanel(_ uintptr, _, _ int)                                  { panic(unsupported) }
func storePanelAVX2(_, _, _ *float32, _, _ int)                       { panic(unsupported) }
func peakAVX2(_ int)                                                  { panic(unsupported) }
func peakAVX512(_ int)                                                { panic(unsupported) }
func peakDotsAVXVNNI(_ int)                                           { panic(unsupported) }
func peakDotsAVX512(_ int)                                            { panic(unsupported) }
func peakBytesAVX2(_ int)                                             { panic(unsupported) }
func peakBytesAVX512(_ int)                                           { panic(unsupported) }
