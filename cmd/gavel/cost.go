package main

import (
	"github.com/spf13/cobra"

	"gavel/bench/cost"
)

func init() { commands = append(commands, newCostCommand) }

func newCostCommand() *cobra.Command {
	var estimate cost.Estimate
	var price priceFlags
	var utilization utilizationFlag
	cmd := &cobra.Command{
		Use:   "cost --hourly PRICE --mean-seconds S",
		Short: "Work out what 1,000 decisions cost",
		Long: "Cost works out the dollars for 1,000 decisions on a rented machine, on an API, or on\n" +
			"both with the volume from which the machine is cheaper.",
		Example: "  gavel cost --hourly 0.9508 --mean-seconds 0.4734\n" +
			"  gavel cost --preset m4,jev --mean-seconds 0.2006 --input-tokens 802",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if estimate.Price, err = price.resolve(); err != nil {
				return err
			}
			estimate.Utilizations = utilization
			return estimate.Write(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	price.register(flags)
	utilization.register(flags)
	flags.Var((*positiveFlag)(&estimate.MeanSeconds), "mean-seconds", "mean server time of a decision")
	flags.Var((*positiveFlag)(&estimate.Throughput), "throughput", "measured replies a second, in place of --mean-seconds")
	flags.Var((*positiveFlag)(&estimate.InputTokens), "input-tokens", "input tokens of all --attempts together")
	flags.Var((*positiveFlag)(&estimate.OutputTokens), "output-tokens", "output tokens of all --attempts together")
	flags.Var((*positiveFlag)(&estimate.Attempts), "attempts", "number of attempts that used those tokens (default 1)")
	flags.Var((*shareFlag)(&estimate.Accuracy), "accuracy", "share of right answers, as 0.87 or 87%; adds their cost")
	return cmd
}
