package decider

import (
	"context"
	"embed"
	"path/filepath"

	"gavel/model/family"
	"gavel/model/family/alias"
	"gavel/weights"
)

const release = "strands-decider-2B-qwen3.5-v1-2610"

//go:embed tiny/decider-qwen35
var embedded embed.FS

func init() {
	family.Register(family.Family{
		Name: "decider", Markers: []string{configFile, oldConfigFile}, Rank: 3, Inspect: inspect, Base: baseOf,
		Weights: []string{trainedHeadFile, adapterFolder + "/adapter_model.safetensors"},
		Tiny:    family.Folders(embedded), Tolerance: 1e-4,
		Catalog: []family.Entry{{
			Name: "strands-decider-2b", Repo: "StrandsAgents/" + release,
			Revision: "216d1ccb46a9e9b036eb9187b248db98480f77d4",
			Licence:  "Apache-2.0", LeastSize: 4.7e9, MatrixValues: 1_372_717_056,
		}},
		Aliases: alias.Names{
			Any: []string{"strands-decider-latest"},
			Of:  map[string][]string{"strands-decider-2b": {release}},
		},
	})
}

// baseOf does not check the config, so that it works for a checkpoint that is refused.
func baseOf(configPath string) (id, revision string) {
	c, _, err := readConfig(context.Background(), weights.Folder(filepath.Dir(configPath)))
	if err != nil {
		return "", ""
	}
	return c.Base, c.BaseRevision
}
