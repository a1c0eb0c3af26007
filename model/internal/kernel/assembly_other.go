//go:build !amd64

package kernel

func multiplyInt8(*int8Tile)                           { panic(unsupported) }
func multiplyFloat(*floatTile)                         { panic(unsupported) }
func multiplyBF16(*floatTile)                          { panic(unsupported) }
func narrow(_, _ *float32, _ int)                      { panic(unsupported) }
func hadamard(_, _ *float32, _ int, _ *[Width]float32) { panic(unsupported) }
func roundBlock(*uint8, *float32, int) float32         { panic(unsupported) }
func exponentiate(*float32, int, float32) float32      { panic(unsupported) }
func scale(_, _ *float32, _ int, _ float32)            { panic(unsupported) }
func spreadAVX2(_, _ *uint8, _ int)                    { panic(unsupported) }
func coarsenAVX2(_, _ *float32, _ int)                 { panic(unsupported) }
