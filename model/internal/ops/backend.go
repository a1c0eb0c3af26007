package ops

// Backend runs lists, one at a time.
type Backend interface {
	// Upload takes a []float32 or an []int32, which the caller then leaves alone.
	Upload(flat any, shape Shape) (Buffer, error)
	Compile(list *List) (Program, error)
	// SharesPrograms reports whether a program runs with any weights of the shapes
	// that it was compiled for. Otherwise it holds its own.
	SharesPrograms() bool
	// Close frees the weights.
	Close()
}

// Program is a compiled list.
type Program interface {
	// Run returns the results. The inputs stay the caller's.
	Run(inputs []Buffer, weights []*Weight) ([]Buffer, error)
	Finalize()
}

// Buffer is a tensor's values on a back end.
type Buffer interface {
	// Read waits for fp32 values, and copies them.
	Read(into []float32) error
	Free()
}
