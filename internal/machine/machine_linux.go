package machine

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const kibibyte = 1024

func memory() (total, available int64) { return memoryUnder(os.DirFS("/")) }

func resident() int64 { return kibibyte * field(os.DirFS("/"), "proc/self/status", "VmRSS:") }

func disk(path string) (total, free int64, err error) {
	var stats unix.Statfs_t
	err = unix.Statfs(path, &stats)
	return int64(stats.Blocks) * stats.Frsize, int64(stats.Bavail) * stats.Frsize, err
}

// cgroupFiles names the memory controller's files in one version of control groups.
type cgroupFiles struct {
	mount, limit, usage string
	statPrefix          string // of the lines of memory.stat that include child groups
}

var (
	cgroupV1 = cgroupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}
	cgroupV2 = cgroupFiles{"sys/fs/cgroup", "memory.max", "memory.current", ""}
)

func memoryUnder(root fs.FS) (total, available int64) {
	total = kibibyte * field(root, "proc/meminfo", "MemTotal:")
	available = kibibyte * field(root, "proc/meminfo", "MemAvailable:")
	files, group := ownCgroup(root)
	// Every ancestor's limit binds. The walk also reaches the mount's root, which is where a
	// container that is told its path on the host finds its own group.
	for ; ; group = path.Dir(group) {
		if limit, free := files.limitAndFree(root, group); limit > 0 {
			total = min(total, limit)
			available = min(available, free)
		}
		if group == "/" {
			return total, available
		}
	}
}

func ownCgroup(root fs.FS) (cgroupFiles, string) {
	group := "/"
	for line := range strings.Lines(text(root, "proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(parts) != 3:
		case slices.Contains(strings.Split(parts[1], ","), "memory"):
			return cgroupV1, path.Join("/", parts[2])
		case parts[1] == "":
			group = path.Join("/", parts[2])
		}
	}
	return cgroupV2, group
}

// limitAndFree returns a group's limit, or 0 for none, and what is left of it.
func (c cgroupFiles) limitAndFree(root fs.FS, group string) (limit, free int64) {
	dir := path.Join(c.mount, group)
	limit = number(text(root, path.Join(dir, c.limit)))
	used := number(text(root, path.Join(dir, c.usage)))
	// Usage counts cached files, such as a model just downloaded, which give way on demand.
	for _, cached := range []string{"active_file", "inactive_file"} {
		used -= field(root, path.Join(dir, "memory.stat"), c.statPrefix+cached)
	}
	// At least 1, since 0 means unknown.
	return limit, max(1, limit-max(0, used))
}

// field returns the number after key in a file of "key number" lines, or 0.
func field(root fs.FS, name, key string) int64 {
	for line := range strings.Lines(text(root, name)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			return number(words[1])
		}
	}
	return 0
}

func text(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return string(data)
}

func number(text string) int64 {
	value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return value
}
