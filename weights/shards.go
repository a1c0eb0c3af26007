package weights

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

const (
	singleFile = "model.safetensors"
	shardIndex = "model.safetensors.index.json"
)

// ShardNames returns the files of source that hold the tensors that keep accepts, sorted:
// model.safetensors if there is one, or else shards listed in model.safetensors.index.json.
// A nil keep accepts every tensor. Only the index is downloaded.
func ShardNames(ctx context.Context, source Source, keep func(tensor string) bool) ([]string, error) {
	_, _, singleErr := source.Stat(ctx, singleFile)
	if singleErr == nil {
		return []string{singleFile}, nil
	}
	// Offline, a cached index is proof enough: not every tool records absent files.
	if !errors.Is(singleErr, fs.ErrNotExist) && !errors.Is(singleErr, ErrOffline) {
		return nil, singleErr
	}
	path, err := source.Fetch(ctx, shardIndex)
	switch {
	case err == nil:
	case errors.Is(singleErr, ErrOffline):
		return nil, singleErr
	case errors.Is(err, fs.ErrNotExist):
		return nil, errorOf(fs.ErrNotExist, "%s has neither %s nor %s: save the weights as safetensors",
			source, singleFile, shardIndex)
	default:
		return nil, err
	}
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	if err := readJSON(path, &index); err != nil {
		return nil, err
	}
	shards := map[string]bool{}
	for tensor, shard := range index.WeightMap {
		if err := checkFileName(shard); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if keep == nil || keep(tensor) {
			shards[shard] = true
		}
	}
	if len(shards) == 0 {
		return nil, fmt.Errorf("the weight_map of %s lists none of the model's tensors: "+
			"check that it is the right checkpoint", path)
	}
	return slices.Sorted(maps.Keys(shards)), nil
}
