package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gavel/doctor/seeded"
	"gavel/model"
	_ "gavel/model/catalog" // registers the families
	"gavel/model/device"
	"gavel/model/family"
	"gavel/model/nn"
	"gavel/model/parity/selfcheck"
	"gavel/weights"
)

// trace is what a model asks of the CUDA plugin, as StableHLO programs.
type trace struct {
	// early are compiled before the model is ready.
	early []string
	cells []cellTrace
}

type cellTrace struct {
	name   string
	tokens int
	// executed has a program for each execution of one request, once all are compiled.
	executed []string
}

func traceShape(ctx context.Context, shape string, precision device.Precision, scratch string) (t trace, err error) {
	seed, folder := seeded.Shapes[shape](), filepath.Join(scratch, shape)
	tokenizer, err := seed.WriteConfigs(folder)
	if err != nil {
		return t, err
	}
	if err := writeSparse(filepath.Join(folder, seeded.WeightsFile), seed.Tensors()); err != nil {
		return t, err
	}
	cells, err := seeded.Cells(tokenizer, 1)
	if err != nil {
		return t, err
	}
	checkpoint, err := family.Named(seed.Family).Inspect(ctx, weights.Folder(folder), family.Options{})
	if err != nil {
		return t, err
	}
	r, err := newRecorder(scratch)
	if err != nil {
		return t, err
	}
	dev := device.Weightless(r)
	defer dev.Close()

	starting, err := checkpoint.Load(ctx, nn.Target{Device: dev, Precision: precision})
	if err != nil {
		return t, err
	}
	if err := starting.Close(); err != nil {
		return t, err
	}
	t.early = r.compiled[:r.early]

	m, err := checkpoint.Load(ctx, nn.Target{Device: dev, Precision: precision, CompileOnDemand: true})
	if err != nil {
		return t, err
	}
	defer m.Close()
	for _, cell := range cells {
		r.takeExecuted()
		result, err := model.Decide(ctx, m, cell.Requests[0])
		if err != nil {
			return t, err
		}
		t.cells = append(t.cells, cellTrace{cell.Name, result.Usage.InputTokens, r.takeExecuted()})
	}
	return t, nil
}

// traceSelfCheck returns the programs of one tiny model's self-check.
func traceSelfCheck(
	ctx context.Context, kind family.Family, tiny family.Tiny, precision device.Precision, scratch string,
) ([]string, error) {
	r, err := newRecorder(scratch)
	if err != nil {
		return nil, err
	}
	dev := device.Weightless(r)
	defer dev.Close()
	kind.Tiny = []family.Tiny{tiny}
	// The recorder computes nothing, so a check that runs to its end finds wrong answers.
	err = selfcheck.BeforeServing(ctx, dev, precision, kind)
	if err != nil && !strings.Contains(err.Error(), "is off by") {
		return nil, err
	}
	return r.compiled, nil
}

// writeSparse writes a safetensors file of 16-bit zeros that takes no disk.
func writeSparse(path string, tensors []weights.Tensor) error {
	entries, size := map[string]any{}, 0
	for _, t := range tensors {
		offsets := []int{size, size + 2*t.Len()}
		entries[t.Name] = map[string]any{"dtype": t.DType, "shape": t.Shape, "data_offsets": offsets}
		size += 2 * t.Len()
	}
	header, err := json.Marshal(entries)
	start := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	return errors.Join(err, os.WriteFile(path, start, 0o600), os.Truncate(path, int64(len(start)+size)))
}
