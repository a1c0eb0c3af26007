package weights

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	peftPrefix = "base_model.model."
	suffixA    = ".lora_A.weight"
	suffixB    = ".lora_B.weight"
)

// Adapter is a PEFT LoRA adapter. An adapted matrix W becomes W + Scale·B·A.
type Adapter struct {
	Rank  int
	Scale float32

	config  *adapterConfig
	set     *Set
	modules map[string]bool
}

// OpenAdapter reads adapter_config.json and maps adapter_model.safetensors. It honours plain and
// rank-stabilised LoRA, and refuses by name any setting or tensor that asks for more.
func OpenAdapter(configPath, weightsPath string) (*Adapter, error) {
	config, err := readAdapterConfig(configPath)
	if err != nil {
		return nil, err
	}
	set, err := OpenSafetensors(weightsPath)
	if err != nil {
		return nil, err
	}
	adapter := &Adapter{Rank: config.Rank, Scale: config.scale(), config: config, set: set, modules: map[string]bool{}}
	if err := adapter.findModules(); err != nil {
		set.Close()
		return nil, fmt.Errorf("%s: %w: use both files of one plain LoRA adapter, as PEFT saved them", weightsPath, err)
	}
	return adapter, nil
}

// Modules returns the names of the adapted modules, such as "layers.0.mlp.up_proj", sorted.
func (d *Adapter) Modules() []string {
	return slices.Sorted(maps.Keys(d.modules))
}

// Pair returns a module's A [Rank, in] and B [out, Rank], and whether the module is adapted.
func (d *Adapter) Pair(module string) (a, b Tensor, ok bool) {
	a, _ = d.set.Tensor(peftPrefix + module + suffixA)
	b, ok = d.set.Tensor(peftPrefix + module + suffixB)
	return a, b, ok
}

// Targets reports whether the configuration says that a linear module of the base is adapted.
// If it does and Pair finds nothing, the adapter has lost tensors or is for another base.
func (d *Adapter) Targets(module string) bool {
	if d.config.Targets == nil {
		return d.modules[module]
	}
	return d.config.targets(module)
}

// Check is [Set.Check].
func (d *Adapter) Check() error { return d.set.Check() }

// Close unmaps the tensors.
func (d *Adapter) Close() error { return d.set.Close() }

func (d *Adapter) findModules() error {
	for _, name := range d.set.Names() {
		rest, prefixed := strings.CutPrefix(name, peftPrefix)
		module, isLoRA := strings.CutSuffix(rest, suffixA)
		if !isLoRA {
			module, isLoRA = strings.CutSuffix(rest, suffixB)
		}
		if !prefixed || !isLoRA {
			return fmt.Errorf("tensor %q is not a LoRA matrix", name)
		}
		d.modules[module] = true
	}
	if len(d.modules) == 0 {
		return errors.New("it has no tensors")
	}
	for _, module := range d.Modules() {
		if !d.Targets(module) {
			return fmt.Errorf("module %q is not among the configuration's target_modules", module)
		}
		if err := cmp.Or(d.checkMatrix(module+suffixA, 0), d.checkMatrix(module+suffixB, 1)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Adapter) checkMatrix(name string, rankAxis int) error {
	tensor, found := d.set.Tensor(peftPrefix + name)
	switch {
	case !found:
		return fmt.Errorf("tensor %q is missing", peftPrefix+name)
	case !tensor.IsFloat():
		return fmt.Errorf("tensor %q holds %s, not floating-point numbers", tensor.Name, tensor.DType)
	case len(tensor.Shape) != 2 || tensor.Shape[rankAxis] != d.Rank:
		return fmt.Errorf("tensor %q has the shape %v, which is not a matrix of the configuration's rank %d",
			tensor.Name, tensor.Shape, d.Rank)
	}
	return nil
}
