package pplx

import (
	"embed"

	"gavel/model/family"
	"gavel/model/family/alias"
)

//go:embed tiny/pplx-d3 tiny/pplx-v1
var embedded embed.FS

func init() {
	family.Register(family.Family{
		Name: "pplx", Markers: []string{configFile}, Rank: 5, Inspect: inspect,
		Tiny: family.Folders(embedded), Tolerance: 1e-4,
		// Each commit is one that other projects have published as their pin. The sizes of
		// the sharded checkpoints count only the text backbone, in bf16.
		Catalog: []family.Entry{
			entry("vllm-sr", "d3-edge", "c454ee39b862248d70abd7f84195d2f54ffe6d43", 1.19e9, 239_271_936),
			entry("vllm-sr", "d3-lite", "03560c26f5199c3c04129a2ccb38960c913635e0", 1.7e9, 497_614_848),
			entry("vllm-sr", "d3-nano", "462efc366229ea268cf4eed3738b3fc4415e4817", 4.4e9, 1_372_717_056),
			entry("vllm-sr", "d3-mini", "bd0090dd758d32ba59ef5c749910a8e87fc4391f", 8.4e9, 3_569_090_560),
			entry("vllm-sr", "d3-flash", "13dc1cc8ef23caefa765907e1d764751e5629f7d", 15.8e9, 6_918_504_448),
			entry("vllm-sr", "d3", "cf15549a78fc52598ddd1951f321c58372bbd64f", 51e9, 24_350_556_160),
			entry("perplexity-ai", "pplx-decider-v1-27b", "b01a5cbaca5391f73bd55103d4f27e8982cd5e60",
				51e9, 24_350_556_160),
			entry("perplexity-ai", "pplx-decider-v1.1-27b", "14c9d90137962d300f3de95633f7b6535e80c5ce",
				51e9, 24_350_556_160),
		},
		Aliases: alias.Names{Of: map[string][]string{
			"d3-edge": {"d3:edge"}, "d3-lite": {"d3:lite"}, "d3-nano": {"d3:nano"},
			"d3-mini": {"d3:mini"}, "d3-flash": {"d3:flash"},
		}},
	})
}

func entry(owner, name, commit string, leastSize, matrixValues int64) family.Entry {
	return family.Entry{
		Name: name, Repo: owner + "/" + name, Revision: commit, Licence: "Apache-2.0",
		LeastSize: leastSize, MatrixValues: matrixValues,
	}
}
