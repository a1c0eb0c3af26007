package pjrt

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const toolkitFlag = "--xla_gpu_cuda_data_dir"

var namedToolkit = regexp.MustCompile(toolkitFlag + `=(?:"([^"]*)"|'([^']*)'|(\S*))`)

// OwnToolkit is the part of CUDA's toolkit that came with a plugin, or is empty.
func OwnToolkit(plugin string) string {
	name := "cuda_nvcc"
	if builtFor(plugin) == 13 {
		name = "cu13"
	}
	return cmp.Or(glob([]string{nvidiaFolder(plugin)}, name)...)
}

// useToolkit puts the plugin's own ahead of PATH and /usr/local/cuda, which may be of another version.
func useToolkit(plugin string) error {
	// go-xla would name the folder nvidia, which is no toolkit, or warn that there is none.
	if err := os.Setenv("GOPJRT_CUDA_CHECKS", "0"); err != nil {
		return err
	}
	if toolkit := OwnToolkit(plugin); toolkit != "" {
		return addFlag(toolkitFlag, toolkit)
	}
	return nil
}

// Tools finds what a CUDA plugin compiles with, in XLA's order (cuda_root_path.cc and
// subprocess_compilation.cc). What is missing is empty.
func Tools(plugin string) (ptxas, libdevice string) {
	preferred := []string{OwnToolkit(plugin)}
	if named := namedToolkit.FindStringSubmatch(os.Getenv("XLA_FLAGS")); named != nil {
		preferred = []string{cmp.Or(named[1:]...)}
	}
	conda := []string{filepath.Join(plugin, "../../../../.."), filepath.Join(plugin, "../../../../../..")}
	roots := slices.Concat(preferred, glob([]string{systemRoot}, "usr/local/cuda", "opt/cuda"),
		[]string{OwnToolkit(plugin), filepath.Join(plugin, "../cuda")}, conda)
	programs := slices.Concat(glob(preferred, "bin/ptxas"), glob(listed("PATH"), "ptxas"), glob(roots, "bin/ptxas"))
	return cmp.Or(programs...), cmp.Or(glob(roots, "nvvm/libdevice/libdevice.10.bc")...)
}
