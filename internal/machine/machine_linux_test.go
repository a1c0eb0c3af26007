package machine

import (
	"testing"
	"testing/fstest"
)

func TestMemoryHonoursControlGroups(t *testing.T) {
	const v2, v1 = "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, c := range map[string]struct {
		files            map[string]string
		total, available int64
	}{
		"no groups": {nil, 10240, 8192},
		"no limit":  {map[string]string{"proc/self/cgroup": "0::/\n", v2 + "memory.max": "max\n", v2 + "memory.current": "9\n"}, 10240, 8192},
		"a parent's limit, less cached files": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", v2 + "a/b/memory.max": "6000\n", v2 + "a/memory.max": "4000\n",
			v2 + "a/memory.current": "3000\n", v2 + "a/memory.stat": "anon 1000\ninactive_file 1500\nactive_file 500\n",
		}, 4000, 3000},
		"full is not unknown": {map[string]string{v2 + "memory.max": "4000\n", v2 + "memory.current": "4100\n"}, 4000, 1},
		"version 1 in a container": {map[string]string{
			"proc/self/cgroup": "0::/x\n4:memory:/docker/x\n", v1 + "memory.limit_in_bytes": "5000\n",
			v1 + "memory.usage_in_bytes": "2000\n", v1 + "memory.stat": "inactive_file 1\ntotal_inactive_file 500\n",
		}, 5000, 3500},
		"version 1, no limit": {map[string]string{"proc/self/cgroup": "4:memory:/\n", v1 + "memory.limit_in_bytes": "9223372036854771712\n"}, 10240, 8192},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:   10 kB\nMemFree: 1 kB\nMemAvailable:   8 kB\n")}}
		for path, content := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		if total, available := memoryUnder(root); total != c.total || available != c.available {
			t.Errorf("%s: %d of %d, want %d of %d", name, available, total, c.available, c.total)
		}
	}
	if total, available := memoryUnder(fstest.MapFS{}); total != 0 || available != 0 {
		t.Errorf("with nothing to read: %d of %d", available, total)
	}
}
