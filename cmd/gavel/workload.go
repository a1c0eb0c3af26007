package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gavel/bench/builder"
	"gavel/internal/plain"
	"gavel/target"
)

const workloadHelp = `Workload builds hard routing workloads for bench from a file that is labelled for one
choice question.

FILE may also be routing or bird. It writes into the folder --out:

  marked.jsonl   every question, tagged hard if its neighbours belong to other classes
  similar.jsonl  the questions of the most similar classes, among those classes
  random.jsonl   the same questions, among classes drawn from all

Bench the last two together, and the report tests the difference.`

func newWorkloadCommand() *cobra.Command {
	var config builder.Config
	var embeddings string
	var jury []string
	cmd := &cobra.Command{
		Use:   "workload FILE",
		Short: "Build hard routing workloads from a labelled file",
		Long:  workloadHelp,
		Example: "  gavel workload tickets.csv --questions team.json --out hard\n" +
			"  gavel bench MODEL --workload hard/similar.jsonl,hard/random.jsonl",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			config.File = args[0]
			config.Stdin, config.Log = cmd.InOrStdin(), cmd.ErrOrStderr()
			defaults := target.Defaults{Loading: target.NewLoading()}
			config.Jury, err = defaults.Parse(jury, config.Log)
			if err != nil {
				return fmt.Errorf("--jury: %w", err)
			}
			embedder, err := defaults.Parse([]string{embeddings}, config.Log)
			if err != nil {
				return fmt.Errorf("--embeddings: %w", err)
			}
			config.Embeddings = embedder[0]
			summary, err := builder.Build(cmd.Context(), config)
			if err != nil {
				return err
			}
			return summary.Write(cmd.OutOrStdout(), config.Out)
		},
	}
	flags := cmd.Flags()
	registerExampleFlags(flags, &config.Options)
	flags.StringVar(&config.Out, "out", "", "`folder` for the workloads")
	flags.StringVar(&embeddings, "embeddings", builder.DefaultEmbeddings,
		"a BERT `model` of sentence-transformers, by Hub id or folder, or URL/embeddings,model=NAME[,key-env=VARIABLE]")
	flags.IntVar(&config.Neighbours, "neighbours", builder.DefaultNeighbours, "nearest questions to look at")
	flags.IntVar(&config.Elsewhere, "elsewhere", builder.DefaultElsewhere,
		"how many of them must belong to other classes for a question to be hard")
	flags.StringArrayVar(&jury, "jury", nil,
		"a chat `target`, once for each juror; most must also call a hard question misleading")
	flags.IntVar(&config.Others, "others", builder.DefaultOthers,
		"wrong options of each question in the paired workloads")
	flags.IntVar(&config.Limit, "limit", 0,
		"size of a seeded sample for each workload; neighbours are still sought among all (default all)")
	flags.IntVar(&config.Concurrency, "concurrency", 4, "votes in flight")
	flags.IntVar(&config.Retries, "retries", 3, "times to send a request again after an outage or a 429")
	flags.DurationVar(&config.Timeout, "timeout", 2*time.Minute, "limit on one request")
	plain.GroupFlags(flags, methodHeading,
		"embeddings", "neighbours", "elsewhere", "others", "seed", "concurrency", "retries", "timeout")
	plain.GroupFlags(flags, "", "questions")
	return cmd
}
