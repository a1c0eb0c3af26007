package download

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// On some shared volumes a lock holds only on its own machine, so no two downloads write to one
// file. Each has PATH.gavel-RANDOM.incomplete, and renames it PATH.incomplete if it gives up.
const (
	running    = ".gavel-"
	unfinished = ".incomplete"
	// abandonedAfter is the silence after which a running download counts as killed.
	abandonedAfter = 2 * time.Minute
)

// inherit starts the file own from the most that an earlier download of path has left.
// If it fails, the download only starts earlier.
func inherit(path, own string) {
	_ = os.Rename(path+unfinished, own)
	var most int64
	if info, err := os.Stat(own); err == nil {
		most = info.Size()
	}
	for name, info := range partials(path) {
		if info.Size() > most {
			// Its writer may be alive, so it is copied.
			most = copyFile(name, own)
		}
		if name != own && time.Since(info.ModTime()) > abandonedAfter {
			os.Remove(name)
		}
	}
}

// partials returns the files of the downloads of path that are running or were killed.
func partials(path string) map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() && strings.HasPrefix(entry.Name(), filepath.Base(path)+running) {
			found[filepath.Join(filepath.Dir(path), entry.Name())] = info
		}
	}
	return found
}

func copyFile(from, to string) (copied int64) {
	in, err := os.Open(from)
	if err != nil {
		return 0
	}
	defer in.Close()
	if out, err := os.Create(to); err == nil {
		defer out.Close()
		copied, _ = io.Copy(out, in)
	}
	return copied
}
