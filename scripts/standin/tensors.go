package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"gavel/internal/machine"
	"gavel/internal/progress"
	"gavel/weights"
)

const (
	loraScale  = 2
	headLayers = 2
	actHidden  = 256
	// The head layers are untrained: with small outputs they do all their work but change little.
	headOutputGain = 0.1
)

// plan lists the checkpoint's tensors, each with a function that makes its values.
type plan map[string]plannedTensor

type plannedTensor struct {
	shape  []int
	values func() []float32
}

func writeWeights(ctx context.Context, path, basePath, adapterPath string, log io.Writer) error {
	inputs, err := weights.OpenSafetensors(basePath, adapterPath)
	if err != nil {
		return err
	}
	defer inputs.Close()
	p := plan{}
	p.addStored(inputs)
	p.addUntrained(p["type_emb.weight"].shape[1])

	var tensors []weights.Tensor
	var size int64
	for _, name := range slices.Sorted(maps.Keys(p)) {
		tensor := weights.Tensor{Name: name, DType: "F16", Shape: p[name].shape}
		tensors = append(tensors, tensor)
		size += 2 * int64(tensor.Len())
	}
	if free, err := machine.FreeDisk(filepath.Dir(path)); err == nil && free < size {
		return fmt.Errorf("the stand-in needs %s of disk and %s is free: make room, or give another folder",
			machine.Size(size), machine.Size(free))
	}
	bar := progress.Steps(log, "stand-in tensors", len(tensors))
	defer bar.Done()
	return weights.WriteSafetensors(path, tensors, func(tensor weights.Tensor) ([]float32, error) {
		defer bar.Add(1)
		return p[tensor.Name].values(), ctx.Err()
	})
}

// addStored adds the base's encoder with LoRA merged in, and the adapter's scorer and type embedding.
func (p plan) addStored(inputs *weights.Set) {
	for _, name := range inputs.Names() {
		tensor, _ := inputs.Tensor(name)
		if strings.HasPrefix(name, "scorer.") || name == "type_emb.weight" {
			p[name] = plannedTensor{tensor.Shape, tensor.Float32s}
		}
		rest, inEncoder := strings.CutPrefix(name, "model.")
		if !inEncoder {
			continue // the base's masked-word head has no use here
		}
		module := "encoder." + strings.TrimSuffix(rest, ".weight")
		p["encoder."+rest] = plannedTensor{tensor.Shape, func() []float32 {
			defer tensor.Release()
			values := tensor.Float32s()
			if a, adapted := inputs.Tensor(module + ".lora_A.weight"); adapted {
				b, _ := inputs.Tensor(module + ".lora_B.weight")
				merge(values, a.Float32s(), b.Float32s(), tensor.Shape[1], a.Shape[0])
			}
			return values
		}}
	}
}

// merge adds the LoRA update with the same bits on every processor, which weights.MergeLoRA does
// not promise. Products of two F16 values are exact, so a fused multiply-add changes nothing.
func merge(w, a, b []float32, in, rank int) {
	for i := range w {
		row, column := i/in, i%in
		var update float32
		for r := range rank {
			update += b[row*rank+r] * a[r*in+column]
		}
		w[i] += loraScale * update
	}
}

// addUntrained adds the head layers and the act head, drawn as PyTorch initialises them.
func (p plan) addUntrained(width int) {
	for layer := range headLayers {
		prefix := fmt.Sprintf("head.layers.%d.", layer)
		xavierBound := math.Sqrt(6 / float64(width+3*width))
		p.addUniform(prefix+"self_attn.in_proj_weight", xavierBound, 3*width, width)
		p.addConstant(prefix+"self_attn.in_proj_bias", 0, 3*width)
		p.addLinear(prefix+"self_attn.out_proj", headOutputGain, width, width)
		p.addConstant(prefix+"self_attn.out_proj.bias", 0, width)
		p.addLinear(prefix+"linear1", 1, 4*width, width)
		p.addLinear(prefix+"linear2", headOutputGain, width, 4*width)
		for _, norm := range []string{"norm1", "norm2"} {
			p.addConstant(prefix+norm+".weight", 1, width)
			p.addConstant(prefix+norm+".bias", 0, width)
		}
	}
	p.addLinear("act_head.0", 1, actHidden, width+4)
	p.addLinear("act_head.2", 1, 2, actHidden)
	p.addConstant("temperature", 1, 3)
}

func (p plan) addLinear(module string, gain float64, out, in int) {
	bound := gain / math.Sqrt(float64(in))
	p.addUniform(module+".weight", bound, out, in)
	p.addUniform(module+".bias", bound, out)
}

func (p plan) addConstant(name string, value float32, length int) {
	p[name] = plannedTensor{[]int{length}, func() []float32 { return slices.Repeat([]float32{value}, length) }}
}

// addUniform draws from [-bound, bound) with ChaCha8, whose stream is specified, seeded by the name.
func (p plan) addUniform(name string, bound float64, shape ...int) {
	p[name] = plannedTensor{shape, func() []float32 {
		stream := rand.NewChaCha8(sha256.Sum256([]byte(name)))
		values := make([]float32, weights.Tensor{Shape: shape}.Len())
		for i := range values {
			values[i] = float32(float64(int64(stream.Uint64())) * 0x1p-63 * bound)
		}
		return values
	}}
}
