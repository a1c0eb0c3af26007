package pjrt

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"gavel/internal/machine"
)

const cuDNN = "libcudnn.so*"

// driverCUDA is the newest major version that the first card runs, or 0 with no card.
var driverCUDA = sync.OnceValue(func() int {
	if gpus := machine.GPUs(); len(gpus) > 0 {
		return gpus[0].CUDA
	}
	return 0
})

// builtFor is a plugin's major version of CUDA, by where it looks for NVIDIA's libraries.
// Its name does not tell, since go-xla's installer changes that.
func builtFor(plugin string) int {
	library, err := elf.Open(plugin)
	if err != nil {
		return 12
	}
	defer library.Close()
	if paths, _ := library.DynString(elf.DT_RPATH); strings.Contains(strings.Join(paths, ":"), "nvidia/cu13/") {
		return 13
	}
	return 12
}

func checkDriver(plugin string) error {
	if needed, newest := builtFor(plugin), driverCUDA(); newest > 0 && needed > newest {
		return fmt.Errorf("it is for CUDA %d, and this card and its driver run CUDA %d at most", needed, newest)
	}
	return nil
}

// nvidiaFolder finds the libraries that came with a CUDA plugin, or is empty.
func nvidiaFolder(plugin string) string {
	for _, folder := range append(besides(plugin), besides(resolved(plugin))...) {
		if len(glob([]string{folder}, "*/lib/"+cuDNN)) > 0 {
			return folder
		}
	}
	return ""
}

// besides is where a plugin that is loaded by this path looks for NVIDIA's libraries:
// one folder above it, as in go-xla's layout, and two, as in pip's.
func besides(plugin string) []string {
	return []string{filepath.Join(plugin, "../../nvidia"), filepath.Join(plugin, "../../../nvidia")}
}

func checkNVIDIA(plugin string) error {
	if nvidiaFolder(plugin) == "" && len(glob(libraryFolders(), cuDNN)) == 0 {
		return errors.New("NVIDIA's cuDNN is neither in a folder nvidia beside it nor on the library path")
	}
	return nil
}

// preloadNVIDIA loads the libraries that the plugin's own search path leaves out.
// JAX does the same from Python; later lookups by name then find these copies.
func preloadNVIDIA(folder string) error {
	for _, pattern := range []string{"*/lib/libnvrtc.so.*", "*/lib/libcusolver.so.*", "*/lib/libnvshmem_host.so.*"} {
		for _, library := range glob([]string{folder}, pattern) {
			if _, err := KindOf(library); !errors.Is(err, errNotPJRT) {
				return fmt.Errorf("NVIDIA's library %s cannot be used: %w; remove the folder %s and %s",
					library, err, folder, remedy(CUDA))
			}
			preload(library)
		}
	}
	return nil
}
