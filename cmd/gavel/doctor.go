package main

import (
	"github.com/spf13/cobra"

	"gavel/internal/doctor"
	"gavel/model/catalog"
)

func newDoctorCommand() *cobra.Command {
	var options doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, and that each of its devices answers rightly",
		Long: "Describe this machine, and run a tiny built-in model of each family on each of its devices,\n" +
			"in each precision, against recorded answers. It needs no network.\n\n" +
			"The exit status is 1 if a check fails, or if a device or plugin that you name is unusable.",
		Args: cobra.ExactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Kernels == catalog.Auto {
				options.Kernels = ""
			}
			return doctor.Run(cmd.Context(), cmd.OutOrStdout(), buildVersion(), options)
		},
	}
	cmd.Flags().StringVar(&options.Device, "device", catalog.Auto, "the one device to check: cpu, xla, cuda or metal; auto checks all")
	cmd.Flags().StringVar(&options.Plugin, "pjrt-plugin", "", "PJRT plugin `file` for xla or cuda, in place of an installed one")
	cmd.Flags().StringVar(&options.Kernels, "kernels", catalog.Auto, "instructions that the cpu device keeps to: auto, avx2, avx-vnni, avx512 or avx512-vnni")
	cmd.Flags().BoolVar(&options.Measure, "measure", false, "also time the cpu device: the cores' peak, each cell on seeded weights, and its share of the peak")
	return cmd
}
