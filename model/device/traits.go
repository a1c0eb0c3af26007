package device

// Traits say how graphs are best written for a device. Whether it has a fused
// op is not among them: the backend answers that when asked for one.
type Traits struct {
	// ConstantWeights: weights are constants, which the backend packs once for
	// its kernels. Otherwise they are parameters, so that layers of one kind
	// share a compiled graph.
	ConstantWeights bool
	// WideProducts: a 16-bit product can return its fp32 accumulator at no cost.
	WideProducts bool
	// HalfAttention: at 16 bits, attention's products take 16-bit inputs too.
	HalfAttention bool
	// CuDNN: fused attention is cuDNN's, which is sound only for as many queries
	// as keys and heads up to 128 wide, and leaves padded queries undefined.
	CuDNN bool
	// Depthwise: the backend has a kernel for depthwise convolution.
	Depthwise bool
	// CompilesAtFirstRun: compiling a graph ahead takes running it.
	CompilesAtFirstRun bool
	// Kernels is the threads on which gavel's own kernels run, or 0 if they do not.
	Kernels int
}

// Traits returns the device's traits. XLA on the CPU gets CUDA's graphs, so that
// they are tested where there is no GPU.
func (d *Device) Traits() Traits {
	switch d.name {
	case CPU:
		return Traits{ConstantWeights: true, WideProducts: true, Depthwise: true, Kernels: d.kernelThreads}
	case Metal:
		return Traits{CompilesAtFirstRun: true}
	default:
		return Traits{WideProducts: true, HalfAttention: true, CuDNN: true}
	}
}
