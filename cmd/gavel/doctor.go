package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/doctor"
	"gavel/doctor/devicecheck"
	"gavel/internal/plain"
	"gavel/model/catalog"
	"gavel/model/device"
)

const doctorHelp = `Describe this machine, and check a tiny built-in model of each family against recorded answers,
on each device and in each precision. It needs no network.

--measure runs seeded weights at the shapes of Laya and Kev on the GPU, or Laya's alone on cpu if there
is none. It compares their answers with those of cpu in fp32, times the cells short, route and multi,
and ends with a table for a bug report. It also gives the share of their peak that the cores reach.
With --device cuda, metal or xla it runs only the shapes, and writes a result file too.
--device cpu does so if --shapes or --out is given.

The exit status is 1 if a check fails, or if a device or plugin that you name is unusable.`

func newDoctorCommand() *cobra.Command {
	var options doctor.Options
	var shapes devicecheck.Options
	shapeFlags := newShapeFlags(&shapes)
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check this machine, and that each of its devices answers rightly",
		Long:    doctorHelp,
		Example: "  gavel doctor\n  gavel doctor --measure\n  gavel doctor --device cuda --measure",
		Args:    cobra.ExactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Kernels == catalog.Auto {
				options.Kernels = ""
			}
			onCPU := options.Device == catalog.Auto || options.Device == device.CPU
			wantsShapes := !onCPU || shapeFlags.Changed("shapes") || onCommandLine(shapeFlags.Lookup("out"))
			if options.Measure && wantsShapes {
				options.Check = &shapes
			} else if err := refuseShapeFlags(shapeFlags); err != nil {
				return err
			}
			return doctor.Run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), buildVersion(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Device, "device", catalog.Auto,
		"the one device to check: cpu, xla, cuda or metal; auto checks all")
	flags.BoolVar(&options.Measure, "measure", false, "also time the device, on seeded weights")
	flags.StringVar(&options.Plugin, "pjrt-plugin", "",
		"PJRT plugin `file` for xla or cuda, in place of an installed one")
	flags.StringVar(&options.Kernels, "kernels", catalog.Auto,
		"instructions that the cpu device keeps to: auto, avx2, avx-vnni, avx512 or avx512-vnni")
	plain.GroupFlags(flags, "Hardware", "pjrt-plugin", "kernels")
	flags.AddFlagSet(shapeFlags)
	return cmd
}

func newShapeFlags(options *devicecheck.Options) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	defaults := devicecheck.Defaults()
	flags.StringSliceVar(&options.Shapes, "shapes", defaults.Shapes,
		"the seeded shapes to run; laya-small and kev-small make a quick trial")
	flags.StringSliceVar(&options.Precisions, "precisions", nil,
		"the precisions in which to run them (default all of the device's)")
	flags.IntVar(&options.Repeats, "repeats", defaults.Repeats, "timed requests in each cell")
	flags.IntVar(&options.Compared, "compared", defaults.Compared, "how many of those, at most, are compared with cpu")
	flags.StringVar(&options.Out, "out", "", "the result `file` (default check-device-DEVICE.json)")
	flags.StringVar(&options.Scratch, "scratch", "",
		"`folder` that holds the seeded weights meanwhile (default the temporary one)")
	plain.GroupFlags(flags, "Seeded shapes, with --measure and --device")
	return flags
}

// refuseShapeFlags fails if one of the flags was given, which would have no effect.
func refuseShapeFlags(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if onCommandLine(flag) {
			err = fmt.Errorf("--%s is for the seeded shapes: add --measure and --device, and for cpu --shapes",
				flag.Name)
		}
	})
	return err
}

// onCommandLine is false of a flag that a variable set: GAVEL_OUT may be meant for another command.
func onCommandLine(flag *pflag.Flag) bool { return flag.Changed && flag.Annotations[setByKey] == nil }
