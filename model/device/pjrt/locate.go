// Package pjrt finds and installs the PJRT plugins that XLA runs through.
//
// go-xla's own search loads every candidate and panics on a bad one, so it is
// only ever given the absolute path of a file that has been checked here.
package pjrt

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
)

// Kind is the hardware that a plugin drives.
type Kind string

// The kinds of plugin.
const (
	CPU  Kind = "cpu"
	CUDA Kind = "cuda"
)

// Locate returns an absolute path by which go-xla can load a plugin of the
// given kind: the given file, or an installed one if that is empty. For CUDA it
// also leads the plugin to the libraries and the toolkit that came with it.
func Locate(kind Kind, given string) (string, error) {
	path, err := choose(kind, given)
	if err != nil {
		return "", err
	}
	nvidia := ""
	if kind == CUDA {
		nvidia = nvidiaFolder(path)
		if err := errors.Join(preloadNVIDIA(nvidia), useToolkit(path)); err != nil {
			return "", err
		}
	}
	return acceptablePath(kind, path, nvidia)
}

func choose(kind Kind, given string) (string, error) {
	if given != "" {
		path, err := filepath.Abs(given)
		if err != nil {
			return "", err
		}
		err = check(kind, path)
		if err != nil {
			return "", fmt.Errorf("the plugin %s cannot be used: %w; correct --pjrt-plugin, or drop it and %s",
				given, err, remedy(kind))
		}
		return path, nil
	}
	var problem error
	for _, plugin := range Installed(kind) {
		if plugin.Problem == nil {
			return plugin.Path, nil
		}
		if problem == nil {
			problem = fmt.Errorf("the plugin %s cannot be used: %w; %s", plugin.Path, plugin.Problem, remedy(kind))
		}
	}
	return "", cmp.Or(problem, fmt.Errorf("no PJRT plugin for %s is installed; %s", kind, remedy(kind)))
}

func check(kind Kind, path string) error {
	found, err := KindOf(path)
	switch {
	case err != nil:
		return err
	case found == CPU && kind == CUDA:
		return errors.New("it has no CUDA code, and is for --device xla")
	case found != kind:
		return errors.New("it is a CUDA plugin, for --device cuda")
	case kind == CUDA:
		return checkNVIDIA(path)
	}
	return nil
}

func remedy(kind Kind) string {
	switch {
	case runtime.GOOS == "windows":
		return "Windows has only the cpu device, and WSL 2 runs the Linux build"
	case pinned[builds(kind)[0]][platform] == nil:
		return fmt.Sprintf("name one built for %s with --pjrt-plugin, or use --device cpu", platform)
	case kind == CUDA && 0 < driverCUDA() && driverCUDA() < 12:
		return "upgrade NVIDIA's driver to 525 or newer"
	}
	return fmt.Sprintf("run `gavel plugin install %s`", kind)
}
