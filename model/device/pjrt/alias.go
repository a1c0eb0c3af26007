package pjrt

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// acceptable reports whether go-xla would read path rightly. It cuts a path at a
// comma, and takes the kind from words anywhere in it.
func acceptable(kind Kind, path string) bool {
	path = strings.ToLower(path)
	soundsCUDA := strings.Contains(path, "cuda") || strings.Contains(path, "nvidia")
	return filepath.IsAbs(path) && !strings.Contains(path, ",") &&
		soundsCUDA == (kind == CUDA) && strings.Contains(path, "cpu") == (kind == CPU)
}

// temporaryAliases holds this process's links outside the cache, by plugin, since
// go-xla would initialise a plugin again under each new name.
var temporaryAliases sync.Map

// acceptablePath returns path, or a link to it that go-xla reads rightly. nvidia,
// if set, is the folder that the plugin must find beside its own.
func acceptablePath(kind Kind, path, nvidia string) (string, error) {
	if acceptable(kind, path) && (nvidia == "" || slices.Contains(besides(path), nvidia)) {
		return path, nil
	}
	if cache, err := os.UserCacheDir(); err == nil {
		digest := sha256.Sum256([]byte(path + "\x00" + nvidia))
		folder := filepath.Join(cache, "gavel", "links", fmt.Sprintf("%x", digest[:8]))
		if alias, err := link(kind, folder, path, nvidia); err == nil {
			return alias, nil
		}
	}
	if alias, made := temporaryAliases.Load(path); made {
		return alias.(string), nil
	}
	for _, parent := range []string{os.TempDir(), "/tmp"} {
		folder, err := os.MkdirTemp(parent, "gavel-links-")
		if err != nil {
			continue
		}
		if alias, err := link(kind, folder, path, nvidia); err == nil {
			temporaryAliases.Store(path, alias)
			return alias, nil
		}
		_ = os.RemoveAll(folder)
	}
	return "", fmt.Errorf("the plugin %s has to be linked under another name, and no folder takes the link; "+
		"set XDG_CACHE_HOME to a writable folder with a plain name", path)
}

func link(kind Kind, folder, path, nvidia string) (string, error) {
	alias := filepath.Join(folder, "lib", "plugin", "pjrt_"+string(kind)+".so")
	if !acceptable(kind, alias) {
		return "", fmt.Errorf("go-xla would misread %s", alias)
	}
	if err := os.MkdirAll(filepath.Dir(alias), 0o700); err != nil {
		return "", err
	}
	targets := map[string]string{alias: path}
	if nvidia != "" {
		// The loader looks beside the link, not beside its target.
		targets[besides(alias)[0]] = nvidia
	}
	for name, target := range targets {
		if err := os.Symlink(target, name); err != nil {
			if present, _ := os.Readlink(name); present != target {
				return "", err
			}
		}
	}
	return alias, nil
}
