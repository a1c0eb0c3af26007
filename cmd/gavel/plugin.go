package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gavel/internal/plain"
	"gavel/model/device"
	"gavel/model/device/pjrt"
)

func newPluginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plugin",
		Short:   "Install the PJRT plugin that the devices xla and cuda need",
		Example: "  gavel plugin install",
		Args:    refuseUnknownCommand,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "install [cpu|cuda|cuda12|cuda13]",
		Short: "Download a plugin: by default cuda if there is an NVIDIA GPU, else cpu",
		Long: "Download a plugin: by default cuda if there is an NVIDIA GPU, else cpu.\n" +
			"cuda means cuda13 if the card and its driver run that, and else cuda12.\n\n" +
			"The files come from the Python package index in $PIP_INDEX_URL, or the public one,\n" +
			"and are checked against pinned hashes. Python is not needed. They go under\n" +
			"$XDG_DATA_HOME/gavel/plugins, or ~/.local/share/gavel/plugins.\n" +
			"cuda brings NVIDIA's libraries, which are gigabytes and under NVIDIA's licences.",
		Example: "  gavel plugin install cuda",
		Args:    cobra.MaximumNArgs(1),
		RunE:    installPlugin,
	})
	return cmd
}

func installPlugin(cmd *cobra.Command, args []string) error {
	plugin := string(pjrt.CPU)
	if len(args) > 0 {
		plugin = args[0]
	} else if device.Accelerator() == device.CUDA {
		plugin = string(pjrt.CUDA)
	}
	path, fresh, err := pjrt.Install(cmd.Context(), plugin, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	done := "Already installed"
	if fresh {
		done = "Installed"
	}
	name := device.CUDA
	if plugin == string(pjrt.CPU) {
		name = device.XLA
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\nCheck it with `gavel doctor --device %s`.\n",
		done, plain.Line(path), name)
	return err
}
