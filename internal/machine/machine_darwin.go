package machine

import (
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func memory() (total, available int64) {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return 0, 0
	}
	// The percentage that memory_pressure prints as free. Free pages alone would leave out caches.
	percent, err := unix.SysctlUint32("kern.memorystatus_level")
	if err != nil {
		return int64(size), 0
	}
	return int64(size), int64(size) / 100 * int64(percent)
}

// resident asks ps, because task_info needs cgo.
func resident() int64 {
	output, err := exec.Command("/bin/ps", "-o", "rss=", "-p", strconv.Itoa(os.Getpid())).Output()
	if err != nil {
		return 0
	}
	kibibytes, _ := strconv.ParseInt(strings.TrimSpace(string(output)), 10, 64)
	return kibibytes * 1024
}

func disk(path string) (total, free int64, err error) {
	var stats unix.Statfs_t
	err = unix.Statfs(path, &stats)
	return int64(stats.Blocks) * int64(stats.Bsize), int64(stats.Bavail) * int64(stats.Bsize), err
}
