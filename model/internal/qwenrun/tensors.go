package qwenrun

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gavel/model/nn"
	"gavel/model/qwen"
	"gavel/weights"
)

type stateDict map[string]weights.Tensor

// StateDict returns the tensors of a module's state, as [weights.ReadTorch] has read it.
func StateDict(entries map[string]any) (nn.Tensors, error) {
	tensors := stateDict{}
	for name, entry := range entries {
		tensor, ok := entry.(weights.Tensor)
		if !ok {
			return nil, fmt.Errorf("its %.80q is a %T, not a tensor", name, entry)
		}
		tensors[name] = tensor
	}
	return tensors, nil
}

func (s stateDict) Names() []string { return slices.Sorted(maps.Keys(s)) }

func (s stateDict) Tensor(name string) (weights.Tensor, bool) {
	tensor, ok := s[name]
	return tensor, ok
}

// joined is the backbone's tensors and the head's as one checkpoint.
type joined struct {
	backbone, head nn.Tensors
	headPrefix     string
	roundToBF16    bool
}

func (t joined) Names() []string {
	names := slices.Clone(t.backbone.Names())
	for _, name := range t.head.Names() {
		names = append(names, t.headPrefix+name)
	}
	return names
}

func (t joined) Tensor(name string) (weights.Tensor, bool) {
	if inHead, ok := strings.CutPrefix(name, t.headPrefix); ok {
		return t.head.Tensor(inHead)
	}
	tensor, ok := t.backbone.Tensor(name)
	if t.roundToBF16 {
		tensor = tensor.RoundedToBF16()
	}
	return tensor, ok
}

// backboneRoot is the prefix of the text backbone's tensors, which depends on
// the class that saved them.
func backboneRoot(tensors nn.Tensors) string {
	for _, root := range []string{"model.language_model.", "language_model.", "model."} {
		inLayer := func(name string) bool { return strings.HasPrefix(name, root+"layers.") }
		if slices.ContainsFunc(tensors.Names(), inLayer) {
			return root
		}
	}
	return ""
}

const outputLayer = "lm_head.weight"

// outsideBackbone is true of the other parts of a Qwen model: vision, multi-token
// prediction and the output layer.
func outsideBackbone(tensor string) bool {
	name := strings.TrimPrefix(tensor, "model.")
	return strings.HasPrefix(name, "visual.") || strings.HasPrefix(name, "mtp.") || strings.HasPrefix(name, "lm_head.")
}

// outputRows returns [Parts.OutputRow].
func outputRows(tensors nn.Tensors, root string, c *qwen.Config) (func(id int32) []float32, error) {
	name := outputLayer
	table, found := tensors.Tensor(name)
	if !found && c.Tied {
		name = root + "embed_tokens.weight"
		table, found = tensors.Tensor(name)
	}
	if !found || !table.IsFloat() || !slices.Equal(table.Shape, []int{c.Vocabulary, c.Hidden}) {
		return nil, fmt.Errorf("the weights lack a tensor %s of %d by %d floats", name, c.Vocabulary, c.Hidden)
	}
	read := 0
	return func(id int32) []float32 {
		row := make([]float32, c.Hidden)
		table.Read(row, int(id)*c.Hidden)
		read++
		if read%256 == 0 { // or the whole table would in time count as resident
			table.Release()
		}
		return row
	}, nil
}
