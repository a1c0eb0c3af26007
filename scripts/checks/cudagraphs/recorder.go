package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/go-xla/compute/xla"
	"github.com/gomlx/go-xla/stablehlo"

	"gavel/model/device/pjrt"
)

// recorder is a backend that keeps the StableHLO which go-xla would hand to the CUDA
// plugin. It computes nothing.
type recorder struct {
	compute.Backend
	mu sync.Mutex
	// compiled and executed have the programs in the order of those events. early
	// counts the ones compiled before the first execution.
	compiled, executed []string
	early              int
}

// newRecorder opens the CPU plugin under a name from which go-xla takes it for CUDA's,
// and so writes cuDNN's calls.
func newRecorder(scratch string) (*recorder, error) {
	plugin, err := pjrt.Locate(pjrt.CPU, "")
	if err != nil {
		return nil, err
	}
	link := filepath.Join(scratch, "pjrt_cuda.so")
	if err := os.Symlink(plugin, link); err != nil && !os.IsExist(err) {
		return nil, err
	}
	if err := os.Setenv("GOPJRT_CUDA_CHECKS", "0"); err != nil {
		return nil, err
	}
	backend, err := xla.NewWithOptions(link+",tf32=false", nil)
	if err == nil && backend.IsCPU() {
		backend.Finalize()
		err = fmt.Errorf("go-xla would take %s for a CPU plugin; set TMPDIR to a folder with a plain name", link)
	}
	return &recorder{Backend: backend}, err
}

func (r *recorder) Builder(name string) compute.Builder { return builder{r.Backend.Builder(name), r} }

func (*recorder) BufferFromFlatData(compute.DeviceNum, any, shapes.Shape) (compute.Buffer, error) {
	return noBuffer{}, nil
}

// takeExecuted returns the programs that have run since the last call.
func (r *recorder) takeExecuted() (programs []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	programs, r.executed = r.executed, []string{}
	return programs
}

type builder struct {
	compute.Builder
	recorder *recorder
}

func (b builder) Compile() (compute.Executable, error) {
	// go-xla shows the text only in its log, on the way to compiling it.
	fields := reflect.ValueOf(b.Builder).Elem()
	text, err := (*stablehlo.Builder)(fields.FieldByName("builder").UnsafePointer()).Build()
	outputs := fields.FieldByName("mainFn").Elem().FieldByName("outputs").Len()
	e := executable{recorder: b.recorder, program: string(text), outputs: outputs}
	b.recorder.mu.Lock()
	defer b.recorder.mu.Unlock()
	b.recorder.compiled = append(b.recorder.compiled, e.program)
	if b.recorder.executed == nil {
		b.recorder.early++
	}
	return e, err
}

type executable struct {
	compute.Executable
	recorder *recorder
	program  string
	outputs  int
}

func (e executable) Execute([]compute.Buffer, []bool, compute.DeviceNum) (outputs []compute.Buffer, _ error) {
	e.recorder.mu.Lock()
	defer e.recorder.mu.Unlock()
	e.recorder.executed = append(e.recorder.executed, e.program)
	for range e.outputs {
		outputs = append(outputs, noBuffer{})
	}
	return outputs, nil
}

func (executable) Finalize() {}

type noBuffer struct{ compute.Buffer }

// ToFlatData gives ones, since a model that normalises its output would make NaN of zeros.
func (noBuffer) ToFlatData(flat any) error {
	values := flat.([]float32)
	for i := range values {
		values[i] = 1
	}
	return nil
}

func (noBuffer) Finalize() error { return nil }
