package pjrt

import (
	"errors"
	"fmt"
	"path/filepath"
)

const cuDNN = "libcudnn.so*"

// nvidiaFolder finds the libraries that came with a CUDA plugin, one folder above
// it in go-xla's layout and two in pip's, or is empty.
func nvidiaFolder(plugin string) string {
	for _, path := range []string{plugin, resolved(plugin)} {
		for _, relative := range []string{"../../nvidia", "../../../nvidia"} {
			if folder := filepath.Join(path, relative); len(glob([]string{folder}, "*/lib/"+cuDNN)) > 0 {
				return folder
			}
		}
	}
	return ""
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
