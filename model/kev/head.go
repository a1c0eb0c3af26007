package kev

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gavel/model/internal/qwenrun"
	"gavel/model/nn"
	"gavel/weights"
)

// headFile is what head.pt holds: the pointer head, and the rest of the model's
// description.
type headFile struct {
	tensors            nn.Tensors
	base, baseRevision string
	temperature        float64
	size, rank         int
	// full says that the checkpoint has the whole backbone, not an adapter for its base.
	full bool
}

func readHead(path string) (*headFile, error) {
	root, err := weights.ReadTorch(path)
	if err != nil {
		return nil, err
	}
	entries := dictionary{values: root}
	h := &headFile{
		base:         entry(&entries, "base", ""),
		baseRevision: entry(&entries, "base_revision", ""),
		temperature:  entry(&entries, "temperature", 1.0),
		size:         int(entry(&entries, "head_dim", int64(256))),
		rank:         int(entry(&entries, "lora", int64(0))),
	}
	form := entry(&entries, "weights", "lora")
	h.full = form == "full"
	head := entry(&entries, "head", map[string]any{})
	h.tensors, err = qwenrun.StateDict(head)
	for _, mode := range []string{"option_isolation", "special_embeddings"} {
		if entry(&entries, mode, false) {
			return nil, fmt.Errorf("%s turns on the research mode %s, which gavel does not run; "+
				"serve it with upstream's kev package", path, mode)
		}
	}
	switch {
	case entries.err != nil || err != nil:
		err = cmp.Or(entries.err, err)
	case len(head) == 0:
		err = errors.New("it has no entry head")
	case form != "lora" && form != "full":
		err = fmt.Errorf(`its weights is %q, not "lora" or "full"`, form)
	case !h.full && h.base == "":
		err = errors.New("it names no base")
	case !(h.temperature > 0) || math.IsInf(h.temperature, 0):
		err = fmt.Errorf("its temperature is %g", h.temperature)
	case h.size < 1:
		err = fmt.Errorf("its head_dim is %d", h.size)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a Kev head: %w; fetch or export it again", path, err)
	}
	return h, nil
}

// dictionary is a Python dict, and the first entry that had the wrong type.
type dictionary struct {
	values map[string]any
	err    error
}

// entry returns fallback for a key that is absent or None.
func entry[T any](d *dictionary, key string, fallback T) T {
	value := d.values[key]
	if value == nil {
		return fallback
	}
	if whole, ok := value.(int64); ok {
		if _, wantsFloat := any(fallback).(float64); wantsFloat {
			value = float64(whole)
		}
	}
	typed, ok := value.(T)
	if !ok && d.err == nil {
		d.err = fmt.Errorf("its %s is a %T, not a %T", key, value, fallback)
	}
	return typed
}
