// Package cgroup finds the Linux control groups that limit this process. Start with [Groups].
package cgroup

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Group is the folder of one control group, relative to the root of the file system.
type Group struct {
	Folder string
	// Legacy marks version 1, whose files have other names.
	Legacy bool
}

// Groups returns this process's groups under a controller, such as "cpu", and
// every group above them. Inside a container some of the folders do not exist.
func Groups(root fs.FS, controller string) []Group {
	var groups []Group
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // absent off Linux
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		mount, legacy := "sys/fs/cgroup", fields[1] != ""
		if legacy {
			if !slices.Contains(strings.Split(fields[1], ","), controller) {
				continue
			}
			mount = path.Join(mount, controller)
		}
		for name := path.Clean("/" + fields[2]); ; name = path.Dir(name) {
			groups = append(groups, Group{path.Join(mount, name), legacy})
			if name == "/" {
				break
			}
		}
	}
	return groups
}
