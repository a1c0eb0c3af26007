package main

import (
	"github.com/spf13/cobra"

	"gavel/internal/plain"
	"gavel/target/cost"
)

func newCostCommand() *cobra.Command {
	var estimate cost.Estimate
	var price cost.Flags
	cmd := &cobra.Command{
		Use:   "cost --hourly PRICE --mean-seconds S",
		Short: "Work out what 1,000 decisions cost",
		Long: "Cost works out the dollars for 1,000 decisions on a rented machine, on an API, or on\n" +
			"both with the volume from which the machine is cheaper.",
		Example: "  gavel cost --hourly 0.9508 --mean-seconds 0.4734\n" +
			"  gavel cost --preset m4,jev --mean-seconds 0.2006 --input-tokens 802",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			estimate.Price, err = price.Resolve()
			if err != nil {
				return err
			}
			return estimate.Write(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	price.Register(flags)
	estimate.Utilizations.Register(flags)
	estimate.Monthly.Register(flags)
	flags.Var((*cost.Positive)(&estimate.MeanSeconds), "mean-seconds", "mean server time of a decision")
	flags.Var((*cost.Positive)(&estimate.Throughput), "throughput",
		"measured replies a second, in place of --mean-seconds")
	flags.Var((*cost.Positive)(&estimate.InputTokens), "input-tokens", "input tokens of all --attempts together")
	flags.Var((*cost.Positive)(&estimate.OutputTokens), "output-tokens", "output tokens of all --attempts together")
	flags.Var((*cost.Positive)(&estimate.Attempts), "attempts",
		"number of attempts that used those tokens (default 1)")
	flags.Var((*cost.Share)(&estimate.Accuracy), "accuracy", "share of right answers, as 0.87 or 87%; adds their cost")
	plain.GroupFlags(flags, "", "hourly", "preset", "monthly")
	return cmd
}
