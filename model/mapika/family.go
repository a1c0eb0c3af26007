package mapika

import (
	"embed"

	"gavel/model/family"
	"gavel/model/family/alias"
)

//go:embed tiny/mapika-isolated
var embedded embed.FS

func init() {
	family.Register(family.Family{
		Name: "mapika", Markers: []string{configFile}, Rank: 7, Inspect: inspect,
		Tiny: family.Folders(embedded), Tolerance: 1e-4,
		// The commits are those that ollaya-dev/ollaya pins: v1 of 0.8b, v12 of 2b and v3 of 4b.
		Catalog: []family.Entry{
			{
				Name: "decider-0.8b", Repo: "Mapika/decider-0.8b", Revision: "a0a01d6f8135298f400a8c856b355793012ae971",
				Licence: "Apache-2.0", LeastSize: 1.5e9, MatrixValues: 497_614_848,
			},
			{
				Name: "decider-2b", Repo: "Mapika/decider-2b", Revision: "7614a6c7ea5a047aa7d7bcfb1a0015469381c3e3",
				Licence: "Apache-2.0", LeastSize: 3.76e9, MatrixValues: 1_372_717_056,
			},
			{
				Name: "decider-4b", Repo: "Mapika/decider-4b", Revision: "585473dec4fa93f0325c2bf02dda7273b61f44c1",
				Licence: "Apache-2.0", LeastSize: 8.41e9, MatrixValues: 3_569_090_560,
			},
		},
		Aliases: alias.Names{Of: map[string][]string{
			"decider-0.8b": {"decider:0.8b"}, "decider-2b": {"decider:2b"}, "decider-4b": {"decider:4b"},
		}},
	})
}
