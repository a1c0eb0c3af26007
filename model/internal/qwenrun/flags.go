package qwenrun

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"gavel/model/family"
)

func init() { family.RegisterFlags(declareFlags) }

func declareFlags(flags *pflag.FlagSet) (read func(*family.Options) error) {
	lora := flags.String("lora", "merged", "a model's LoRA adapter: merged into the base, or unmerged beside it")
	stateCache := flags.String("state-cache", "512MiB",
		"`size` of the prefix cache, which keeps the KV caches of recent states; 0 turns it off")
	return func(options *family.Options) error {
		if *lora != "merged" && *lora != "unmerged" {
			return fmt.Errorf("--lora is %q; choose merged or unmerged", *lora)
		}
		size, err := humanize.ParseBytes(*stateCache)
		if err != nil {
			return fmt.Errorf("--state-cache is %q; give a size such as 512MiB, or 0", *stateCache)
		}
		options.UnmergedLoRA, options.StateCache = *lora == "unmerged", int64(size)
		return nil
	}
}
