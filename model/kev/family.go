package kev

import (
	"embed"

	"github.com/spf13/pflag"

	"gavel/model/family"
	"gavel/model/family/alias"
	"gavel/weights"
)

//go:embed tiny/kev-qwen35 tiny/kev-sharded
var embedded embed.FS

func init() {
	family.RegisterFlags(declareFlags)
	family.Register(family.Family{
		Name: "kev", Markers: []string{headName}, Rank: 2, Inspect: inspect, Base: baseOf,
		Tiny: family.Folders(embedded), Tolerance: 1e-4,
		// The revisions are the commits of the tags v1.0. The model cards name earlier ones, with the same weights.
		// The sizes of 4b and 9b count only the text backbone, in bf16, of shards that hold other tensors too.
		Catalog: []family.Entry{
			{
				Name: "kev-0.8b", Repo: "jaredpalmer/kev-0.8b", Revision: "bf75a6a8848ea6960ff2ed108d9ed44c2941174f",
				Licence: "Apache-2.0", LeastSize: 1.8e9, MatrixValues: 497_614_848,
			},
			{
				Name: "kev-4b", Repo: "jaredpalmer/kev-4b", Revision: "6cfce5c2fa4b4bd64026336ab649c5ca78857d52",
				Licence: "Apache-2.0", LeastSize: 8.5e9, MatrixValues: 3_569_090_560,
			},
			{
				Name: "kev-9b", Repo: "jaredpalmer/kev-9b", Revision: "db029f08b290afd9fee4aa4bbcd9ae48602d1eb0",
				Licence: "Apache-2.0", LeastSize: 16e9, MatrixValues: 6_918_504_448,
			},
			{
				Name: "kev-27b", Repo: "jaredpalmer/kev-27b", Revision: "af0e6d551bdc2cc724f3e9d7a8bee1cd4fb8f7bf",
				Licence: "Apache-2.0", LeastSize: 51e9, MatrixValues: 24_350_556_160,
			},
		},
		Aliases: alias.Names{
			Any: []string{"kev-latest", "kev:latest"},
			Of: map[string][]string{
				"kev-0.8b": {"kev:0.8b"}, "kev-4b": {"kev:4b"}, "kev-9b": {"kev:9b"}, "kev-27b": {"kev:27b"},
			},
		},
	})
}

// baseOf checks nothing, so that it works after a download was cut short.
func baseOf(headPath string) (id, revision string) {
	if head, _ := weights.ReadTorch(headPath); head["weights"] != "full" {
		id, _ = head["base"].(string)
		revision, _ = head["base_revision"].(string)
	}
	return id, revision
}

func declareFlags(flags *pflag.FlagSet) (read func(*family.Options) error) {
	dateFacts := flags.Bool("date-facts", false, "add to Kev's states the days between their dates")
	return func(options *family.Options) error {
		options.DateFacts = *dateFacts
		return nil
	}
}
