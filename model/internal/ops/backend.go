package ops

// Backend runs lists, one at a time.
type Backend interface {
	// Upload takes a []float32 or an []int32, which the caller then leaves alone.
	Upload(flat any, shape Shape) (Buffer, error)
	Compile(list *List) (Program, error)
	// Close frees the weights.
	Close()
}

// Accelerator is a back end whose lists are whole passes. Its Compile reads no
// weights, and may be called at any time, from any goroutine.
type Accelerator interface {
	Backend
	// Load moves a list's weights to the device.
	Load(list *List) error
	// Zeros returns a buffer that the back end keeps: freeing it does nothing.
	Zeros(shape Shape) (Buffer, error)
}

// Program is a compiled list.
type Program interface {
	// Run returns the results. It may reuse the memory of the inputs that spent
	// marks, which the caller must then only free. spent may be nil.
	Run(inputs []Buffer, spent []bool) ([]Buffer, error)
	Finalize()
}

// Preemptible is a Program that can let others run between two of its steps.
type Preemptible interface {
	// RunPreemptibly calls pause, which may panic, before each step but the first.
	RunPreemptibly(inputs []Buffer, pause func()) []Buffer
}

// Buffer is a tensor's values on a back end.
type Buffer interface {
	// Read waits for fp32 values, and copies them.
	Read(into []float32) error
	Free()
}
