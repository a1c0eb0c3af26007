package machine

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// physicalCores counts those on which this process may run, or is 0 if unknown.
func physicalCores() int {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return 0
	}
	return coresOf(os.DirFS("/"), allowed)
}

func coresOf(root fs.FS, allowed unix.CPUSet) int {
	cores := map[string]bool{}
	for cpu, left := 0, allowed.Count(); left > 0; cpu++ {
		if !allowed.IsSet(cpu) {
			continue
		}
		name := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu)
		siblings, err := fs.ReadFile(root, name)
		if err != nil {
			return 0
		}
		cores[string(siblings)] = true
		left--
	}
	return len(cores)
}
