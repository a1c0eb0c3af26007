package pjrt

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemRoot is where the machine's own folders are. Tests point it elsewhere.
var systemRoot = "/"

// inWheel is where each kind's plugin lies under a site-packages folder.
var inWheel = map[Kind]string{
	CPU:  "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so",
	CUDA: "jax_plugins/xla_cuda*/xla_cuda_plugin.so",
}

// Plugin is a file that lies where a plugin would.
type Plugin struct {
	Path string
	// Problem says why it cannot be used, or is nil.
	Problem error
}

// Installed lists the plugins of a kind. Locate takes the first without a problem.
func Installed(kind Kind) []Plugin {
	// go-xla's names, with or without a version after the kind.
	named := []string{"pjrt_c_api_" + string(kind) + "*_plugin.*", `pjrt[_\-]plugin[_\-]` + string(kind) + "*.*"}
	inFolders := func(folders []string) []string {
		return slices.DeleteFunc(glob(folders, named...), func(path string) bool {
			return filepath.Ext(path) != ".so" && filepath.Ext(path) != ".dylib"
		})
	}
	var own []string
	for _, build := range builds(kind) {
		folder, _ := installFolder(build) // without a home there is none
		own = append(own, folder)
	}
	paths := slices.Concat(
		inFolders(listed("PJRT_PLUGIN_LIBRARY_PATH")),
		glob(own, inWheel[kind]),
		inFolders(goXLAFolders()),
		glob(sitePackages(), inWheel[kind]),
		inFolders(libraryFolders()),
	)
	var plugins []Plugin
	seen := map[string]bool{}
	for _, path := range paths {
		if target := resolved(path); !seen[target] {
			seen[target] = true
			problem := check(kind, path)
			if problem == nil && kind == CUDA {
				problem = checkDriver(path)
			}
			plugins = append(plugins, Plugin{path, problem})
		}
	}
	return plugins
}

func goXLAFolders() []string {
	return slices.Concat(
		glob([]string{home()}, ".local/lib/go-xla", ".local/lib/go-xla/nvidia", ".local/lib/gomlx/pjrt",
			"Library/Application Support/go-xla", "Library/Application Support/GoMLX/PJRT"),
		glob([]string{systemRoot}, "usr/local/lib/go-xla", "usr/local/lib/go-xla/nvidia", "usr/local/lib/gomlx/pjrt"),
	)
}

func sitePackages() []string {
	prefixes := slices.Concat(
		listed("VIRTUAL_ENV"), listed("CONDA_PREFIX"), listed("PYTHONUSERBASE"),
		glob([]string{home()}, ".local"), glob([]string{systemRoot}, "usr/local", "usr", "opt/conda"),
	)
	return glob(prefixes, "lib*/python3*/*-packages")
}

// libraryFolders are those that the dynamic loader searches.
func libraryFolders() []string {
	folders := slices.Concat(listed("LD_LIBRARY_PATH"), listed("DYLD_LIBRARY_PATH"))
	for _, file := range glob([]string{systemRoot}, "etc/ld.so.conf", "etc/ld.so.conf.d/*.conf") {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			line = strings.TrimSpace(line)
			if filepath.IsAbs(line) {
				folders = append(folders, line)
			}
		}
	}
	return append(folders, glob([]string{systemRoot}, "usr/lib64", "usr/lib")...)
}

// glob matches patterns under folders, whose own names may have any character.
func glob(folders []string, patterns ...string) (paths []string) {
	for _, folder := range folders {
		if folder == "" {
			continue
		}
		for _, pattern := range patterns {
			matches, _ := fs.Glob(os.DirFS(folder), pattern) // fails only on a malformed pattern
			for _, match := range matches {
				paths = append(paths, filepath.Join(folder, match))
			}
		}
	}
	return paths
}

// listed returns the folders in a variable, made absolute.
func listed(variable string) (folders []string) {
	for _, entry := range filepath.SplitList(os.Getenv(variable)) {
		if folder, err := filepath.Abs(entry); entry != "" && err == nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

func home() string {
	folder, _ := os.UserHomeDir()
	return folder
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
