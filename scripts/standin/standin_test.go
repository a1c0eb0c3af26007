package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/weights"
)

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	testutil.Check(err)
	return content
}

// tinyRecipe has a base and an adapter of width 2.
func tinyRecipe(t *testing.T) recipe {
	dir := t.TempDir()
	save := func(name string, matrices map[string][]float32) {
		var tensors []weights.Tensor
		for name, values := range matrices {
			tensors = append(tensors, weights.Tensor{Name: name, DType: "F32", Shape: []int{len(values) / 2, 2}})
		}
		testutil.Check(weights.WriteSafetensors(filepath.Join(dir, name), tensors, func(tensor weights.Tensor) ([]float32, error) {
			return matrices[tensor.Name], nil
		}))
	}
	save(weightsName, map[string][]float32{"model.plain.weight": {1, 2}, "model.adapted.weight": {1, 2, 3, 4}, "decoder.bias": {0, 0}})
	save("adapter", map[string][]float32{
		"encoder.adapted.lora_A.weight": {1, 2, 0, 1}, "encoder.adapted.lora_B.weight": {1, 0, 3, 1},
		"type_emb.weight": {1, 2, 3, 4, 5, 6}, "scorer.3.weight": {7, 8},
	})
	testutil.Check(writeFile(dir, "config.json", []byte(`{"num_hidden_layers": 4, "global_attn_every_n_layers": 3, "global_rope_theta": 9.0, "local_rope_theta": 5.0, "torch_dtype": "float32"}`)))
	testutil.Check(writeFile(dir, "tokenizer.json", []byte("{}")))
	testutil.Check(writeFile(dir, "tokenizer_config.json", []byte("{}")))
	return recipe{weights.Folder(dir), read(t, dir, "adapter"), io.Discard}
}

func TestContents(t *testing.T) {
	dir := t.TempDir()
	testutil.Check(tinyRecipe(t).ensure(t.Context(), dir))
	set, err := weights.OpenSafetensors(filepath.Join(dir, weightsName))
	testutil.Check(err)
	defer set.Close()
	const stored, perHeadLayer, actHead, temperature = 4, 12, 4, 1
	if len(set.Names()) != stored+2*perHeadLayer+actHead+temperature {
		t.Errorf("the tensors are %q", set.Names())
	}
	for name, want := range map[string][]float32{"encoder.plain.weight": {1, 2}, "encoder.adapted.weight": {3, 6, 9, 18}, "scorer.3.weight": {7, 8}} {
		if tensor, _ := set.Tensor(name); tensor.DType != "F16" || !slices.Equal(tensor.Float32s(), want) {
			t.Errorf("%s is %+v, want %v", name, tensor, want)
		}
	}
	tensor, _ := set.Tensor("act_head.0.weight")
	noise, bound := tensor.Float32s(), float32(1/math.Sqrt(6))
	if low, high := slices.Min(noise)/bound, slices.Max(noise)/bound; low > -0.9 || low < -1.001 || high < 0.9 || high > 1.001 {
		t.Errorf("the noise spans %g to %g of its bound", low, high)
	}
	config := strings.Join(strings.Fields(string(read(t, dir, "encoder/config.json"))), "")
	for _, want := range []string{`["full_attention","sliding_attention","sliding_attention","full_attention"]`, `"sliding_attention":{"rope_theta":5.0,`} {
		if !strings.Contains(config, want) {
			t.Errorf("%s lacks %s", config, want)
		}
	}
}

func TestCompleteFolderIsKeptAndDamagedOneRewritten(t *testing.T) {
	r, dir := tinyRecipe(t), filepath.Join(t.TempDir(), "a/b")
	testutil.Check(r.ensure(t.Context(), dir))
	first := read(t, dir, weightsName)
	testutil.Check(recipe{weights.Folder(t.TempDir()), r.adapter, io.Discard}.ensure(t.Context(), dir))

	testutil.Check(os.Truncate(filepath.Join(dir, weightsName), 100))
	testutil.Check(r.ensure(t.Context(), dir))
	if !bytes.Equal(read(t, dir, weightsName), first) {
		t.Error("the second stand-in differs from the first")
	}
}

func TestOtherFilesAreNeverReplaced(t *testing.T) {
	r, dir := tinyRecipe(t), t.TempDir()
	testutil.Check(writeFile(dir, weightsName, []byte("mine")))
	for _, target := range []string{dir, filepath.Join(dir, weightsName)} {
		if err := r.ensure(t.Context(), target); err == nil || string(read(t, dir, weightsName)) != "mine" {
			t.Errorf("writing to %s gave %v", target, err)
		}
	}
}

func TestInterruptedRunLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	parent := t.TempDir()
	err := tinyRecipe(t).ensure(ctx, filepath.Join(parent, "standin"))
	if entries, _ := os.ReadDir(parent); !errors.Is(err, context.Canceled) || len(entries) > 0 {
		t.Errorf("got %v, and left %v", err, entries)
	}
}
