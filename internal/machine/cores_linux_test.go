package machine

import (
	"fmt"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

func TestThreadsOfOneCoreCountOnce(t *testing.T) {
	root := fstest.MapFS{}
	for cpu := range 8 {
		name := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu)
		root[name] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d,%d\n", cpu%4, cpu%4+4)}
	}
	for want, cpus := range map[int][]int{4: {0, 1, 2, 3, 4, 5, 6, 7}, 3: {0, 1, 2}, 2: {0, 1, 4, 5}, 0: {0, 9}} {
		var allowed unix.CPUSet
		for _, cpu := range cpus {
			allowed.Set(cpu)
		}
		if got := coresOf(root, allowed); got != want {
			t.Errorf("the processors %v have %d cores, want %d", cpus, got, want)
		}
	}
}
