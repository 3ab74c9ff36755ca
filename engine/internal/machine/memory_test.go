package machine

import (
	"testing"
	"testing/fstest"
)

func TestContainerLimits(t *testing.T) {
	host := Memory{Total: 1000, Free: 900}
	for name, c := range map[string]struct {
		files map[string]string
		want  Memory
	}{
		"not Linux": {nil, host},
		"no limit":  {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, host},
		"version 2, limited above, with file cache": {map[string]string{
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "max\n",
			"sys/fs/cgroup/a/memory.max":     "500\n",
			"sys/fs/cgroup/a/memory.current": "300\n",
			"sys/fs/cgroup/a/memory.stat":    "anon 1\ninactive_file 100\n",
		}, Memory{500, 300}},
		"version 1, mounted at its own root": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/docker/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "400\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "50\n",
		}, Memory{400, 350}},
	} {
		root := fstest.MapFS{}
		for path, content := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := host.within(root); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
