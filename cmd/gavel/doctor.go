package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/doctor"
	"gavel/doctor/devicecheck"
	"gavel/model/catalog"
	"gavel/model/device"
)

func newDoctorCommand() *cobra.Command {
	var options doctor.Options
	var check devicecheck.Options
	checkFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, and that each of its devices answers rightly",
		Long: "Describe this machine, and run a tiny built-in model of each family on each of its devices,\n" +
			"in each precision, against recorded answers. It needs no network.\n\n" +
			"With --measure and --device cuda, metal or xla, it goes on to seeded weights at the shapes of Laya and Kev:\n" +
			"it compares their answers with cpu's, times the cells short, route and multi, and writes a result file.\n" +
			"--device cpu does so too if --shapes or --out is given.\n\n" +
			"The exit status is 1 if a check fails, or if a device or plugin that you name is unusable.",
		Example: "  gavel doctor\n  gavel doctor --device cuda --measure",
		Args:    cobra.ExactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Kernels == catalog.Auto {
				options.Kernels = ""
			}
			onCPU := options.Device == catalog.Auto || options.Device == device.CPU
			// A variable such as GAVEL_OUT may be meant for another command.
			typed := func(flag *pflag.Flag) bool { return flag.Changed && flag.Annotations[setByKey] == nil }
			if options.Measure && (!onCPU || checkFlags.Changed("shapes") || typed(checkFlags.Lookup("out"))) {
				options.Check = &check
			}
			var unused error
			checkFlags.VisitAll(func(flag *pflag.Flag) {
				if options.Check == nil && typed(flag) {
					unused = fmt.Errorf("--%s is for the seeded shapes: add --measure and --device, and for cpu --shapes", flag.Name)
				}
			})
			if unused != nil {
				return unused
			}
			return doctor.Run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), buildVersion(), options)
		},
	}
	cmd.Flags().StringVar(&options.Device, "device", catalog.Auto, "the one device to check: cpu, xla, cuda or metal; auto checks all")
	cmd.Flags().StringVar(&options.Plugin, "pjrt-plugin", "", "PJRT plugin `file` for xla or cuda, in place of an installed one")
	cmd.Flags().StringVar(&options.Kernels, "kernels", catalog.Auto, "instructions that the cpu device keeps to: auto, avx2, avx-vnni, avx512 or avx512-vnni")
	cmd.Flags().BoolVar(&options.Measure, "measure", false, "also time each cell on seeded weights: on cpu against the cores' peak, and on another device with its parity")
	checkFlags.StringSliceVar(&check.Shapes, "shapes", []string{"laya", "kev-0.8b", "kev-9b"}, "the seeded shapes to run; laya-small and kev-small make a quick trial")
	checkFlags.StringSliceVar(&check.Precisions, "precisions", nil, "the precisions in which to run them (default all of the device's)")
	checkFlags.IntVar(&check.Repeats, "repeats", 20, "timed requests in each cell")
	checkFlags.IntVar(&check.Compared, "compared", 3, "how many of those, at most, are compared with cpu")
	checkFlags.StringVar(&check.Out, "out", "", "the result `file` (default check-device-DEVICE.json)")
	checkFlags.StringVar(&check.Scratch, "scratch", "", "`folder` that holds the seeded weights meanwhile (default the temporary one)")
	cmd.Flags().AddFlagSet(checkFlags)
	return cmd
}
