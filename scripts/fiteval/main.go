// Fiteval measures how often a Laya checkpoint is right under the overflow
// policies fit and truncate. docs/overflow.md has the commands and the results.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"

	"gavel/model"
	"gavel/model/catalog"
)

var (
	task      = flag.String("task", "long", "long (states beyond one row) or intents (150 options)")
	seed      = flag.Uint64("seed", 1, "seed of the trials")
	first     = flag.Int("first", 0, "number of the first trial, to run a seed in pieces")
	count     = flag.Int("count", 40, "number of trials")
	precision = flag.String("precision", "bf16", "fp32, bf16, fp16 or int8")
	data      = flag.String("data", "bench/internal/workload/data/clinc/intents.jsonl", "CLINC150 utterances")
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "fiteval:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	c, err := readCorpus(*data)
	if err != nil {
		return err
	}
	newTrial := map[string]func(*rand.Rand, int) trial{"long": c.longState, "intents": c.manyOptions}[*task]
	if flag.NArg() != 1 || newTrial == nil {
		return errors.New("usage: fiteval [-task long|intents] [flags] MODEL")
	}
	m, err := catalog.Open(ctx, flag.Arg(0), catalog.Options{Precision: *precision})
	if err != nil {
		return err
	}
	defer m.Close()

	right, tokens := map[model.Overflow]int{}, map[model.Overflow]int{}
	for index := *first; index < *first+*count; index++ {
		t := newTrial(rand.New(rand.NewPCG(*seed, uint64(index))), index)
		if err := t.checkLead(ctx, m); err != nil {
			return fmt.Errorf("trial %d: %w", index, err)
		}
		fmt.Printf("%d\t%s\t%s", index, t.request.Questions[0].Type, t.right)
		for _, t.request.Overflow = range []model.Overflow{model.OverflowFit, model.OverflowTruncate} {
			result, err := model.Decide(ctx, m, &t.request)
			if err != nil {
				return fmt.Errorf("trial %d: %w", index, err)
			}
			chosen := result.Answers[0].Choice()
			if chosen == t.right {
				right[t.request.Overflow]++
			}
			tokens[t.request.Overflow] += result.Usage.InputTokens
			fmt.Printf("\t%s\t%d", chosen, result.Usage.Rows)
		}
		fmt.Println()
	}
	for _, overflow := range []model.Overflow{model.OverflowFit, model.OverflowTruncate} {
		fmt.Printf("# %s: %d of %d right, %d tokens read, %s on %s\n",
			overflow, right[overflow], *count, tokens[overflow], m.Info().Precision, m.Info().Device)
	}
	return nil
}

// checkLead makes sure that the text before the deciding sentence fills the first row.
func (t trial) checkLead(ctx context.Context, m model.Model) error {
	if t.lead == "" {
		return nil
	}
	t.request.State, t.request.Overflow = model.Text(t.lead), model.OverflowError
	_, err := m.Answer(ctx, &t.request, func(context.Context, []model.Row) ([]model.Output, error) {
		return nil, errors.New("the deciding sentence starts within the first row; use a checkpoint with rows of 512 tokens")
	})
	if _, tooLong := errors.AsType[*model.TooLongError](err); tooLong {
		return nil
	}
	return err
}
