package device

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestBatchesHoldEveryRowOnceInAShapeOfTheBucketSet(t *testing.T) {
	for _, name := range []string{CPU, XLA} {
		d := Adopt(name, nil)
		buckets := d.Shapes(8192)
		rapid.Check(t, func(t *rapid.T) {
			lengths := rapid.SliceOf(rapid.OneOf(rapid.IntRange(1, 100), rapid.IntRange(1, 8192))).Draw(t, "lengths")
			seen := make([]int, len(lengths))
			for _, batch := range d.Batches(lengths) {
				if len(batch.Members) == 0 || len(batch.Members) > batch.Rows || name == XLA && !slices.Contains(buckets, batch.Shape) {
					t.Fatalf("bad batch %+v", batch)
				}
				for _, member := range batch.Members {
					seen[member]++
					if padding := batch.Length - lengths[member]; padding < 0 || name == CPU && padding >= 24 {
						t.Fatalf("a row of %d is padded to %d", lengths[member], batch.Length)
					}
				}
			}
			if slices.ContainsFunc(seen, func(times int) bool { return times != 1 }) {
				t.Fatalf("rows ran %v times", seen)
			}
		})
	}
}

func TestClosingTwiceIsSafeAndRefusesLaterPasses(t *testing.T) {
	d, err := Open(CPU, Options{})
	if err != nil {
		t.Fatal(err)
	}
	d.Close()
	d.Close()
	err = d.Do(t.Context(), func() error { t.Error("a pass ran"); return nil }, nil)
	if err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("got %v", err)
	}
}

func TestOutOfMemoryDropsCachesAndTriesOnceMore(t *testing.T) {
	full, other := errors.New("RESOURCE_EXHAUSTED: Out of memory while trying to allocate"), errors.New("bad shape")
	for _, c := range []struct {
		failures []error
		steps    string
		want     error
	}{
		{[]error{nil}, "run", nil},
		{[]error{other}, "run", other},
		{[]error{full, nil}, "run drop run", nil},
		{[]error{full, full}, "run drop run", full},
	} {
		d, steps := Adopt(CUDA, nil), []string{}
		err := d.Do(t.Context(), func() (err error) {
			steps, err, c.failures = append(steps, "run"), c.failures[0], c.failures[1:]
			return err
		}, func() { steps = append(steps, "drop") })
		if got := strings.Join(steps, " "); got != c.steps || !errors.Is(err, c.want) {
			t.Errorf("got %q and %v, want %q and %v", got, err, c.steps, c.want)
		}
		if err := d.Do(t.Context(), func() error { return nil }, nil); err != nil {
			t.Errorf("the next pass failed: %v", err)
		}
	}
}

// The texts are those of MLX 0.32.5's library, and Metal's for a command buffer.
func TestMLXsOutOfMemoryIsRecognised(t *testing.T) {
	for text, want := range map[string]bool{
		"mlx_array_from_data: [malloc] Unable to allocate 8589934592 bytes.":                                                   true,
		"[metal::malloc] Resource limit (499000) exceeded.":                                                                    true,
		"[METAL] Command buffer execution failed: Insufficient Memory (00000008:kIOGPUCommandBufferCallbackErrorOutOfMemory).": true,
		"[einsum] Operand 0 has insufficient dimensions for subscript 'ij'.":                                                   false,
	} {
		if isOutOfMemory(errors.New(text)) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestWaitingForTheDeviceEndsWithTheContext(t *testing.T) {
	d := Adopt(CPU, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := d.Do(t.Context(), func() error { return d.Do(ctx, func() error { return nil }, nil) }, nil)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWhatADeviceLacksIsRefusedByName(t *testing.T) {
	refusal := func(name string, options Options) error {
		_, err := Open(name, options)
		return err
	}
	for want, err := range map[string]error{
		`"tpu"`:           refusal("tpu", Options{}),
		"device cuda:":    refusal(CUDA, Options{Plugin: "/no/such/cuda.so"}),
		"--threads":       refusal(XLA, Options{Threads: 2}),
		"--tf32":          refusal(CPU, Options{TF32: true}),
		"not -1":          refusal(CPU, Options{Threads: -1}),
		"xla has no int8": Adopt(XLA, nil).Check(Int8),
		`"fp8"`:           Adopt(CPU, nil).Check("fp8"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
