// Package cpuinfo says what this machine's CPU is, and how much of it
// the process may use. Start with [Name], [Threads] or [Caches].
//
// Each function takes the root of the file system, where Linux keeps the answers.
package cpuinfo

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/tensortop/tensortop/internal/cgroup"
	"github.com/tensortop/tensortop/internal/text"
)

// read returns a small file's text. A missing file reads as empty.
func read(root fs.FS, parts ...string) string {
	content, _ := fs.ReadFile(root, path.Join(parts...))
	return strings.Trim(string(content), " \n\x00")
}

// Name returns the CPU's model. Arm CPUs under Linux do not state
// theirs, so the board's name stands in.
func Name(root fs.FS) string {
	name := cpuid.CPU.BrandName
	if name == "" {
		name = cmp.Or(read(root, "sys/firmware/devicetree/base/model"), runtime.GOARCH+" processor")
	}
	return text.Plain(strings.Join(strings.Fields(name), " "))
}

// Threads returns how many threads can run without pause, of at most that many.
//
// GOMAXPROCS rounds a container's quota up, and to at least 2. Spinning threads
// would use such a quota up and be throttled, so here it is rounded down.
func Threads(root fs.FS, most int) int {
	for _, group := range cgroup.Groups(root, "cpu") {
		quotaText, periodText, _ := strings.Cut(read(root, group.Folder, "cpu.max"), " ")
		if group.Legacy {
			quotaText, periodText = read(root, group.Folder, "cpu.cfs_quota_us"), read(root, group.Folder, "cpu.cfs_period_us")
		}
		// No limit is written "max" or -1, and a failed conversion gives 0.
		quota, _ := strconv.Atoi(quotaText)
		period, _ := strconv.Atoi(periodText)
		if quota > 0 && period > 0 {
			most = min(most, max(1, quota/period))
		}
	}
	return most
}

// Cache is one level of data cache.
type Cache struct {
	Level int
	// Bytes is the size of one, and Count how many the machine has.
	Bytes, Count int
	// ClusterShare is the bytes that each core can count on where a cluster of them shares one, or else 0.
	ClusterShare int
}

// Caches returns two levels or more, the nearest first.
func Caches(root fs.FS) []Cache {
	if caches := linuxCaches(root); len(caches) >= 2 {
		return caches
	}
	if caches := appleCaches(sysctl); caches != nil {
		return caches
	}
	sizes, cores := cpuid.CPU.Cache, max(cpuid.CPU.PhysicalCores, 1)
	if sizes.L1D <= 0 || sizes.L2 <= 0 {
		return []Cache{{1, 32 << 10, runtime.NumCPU(), 0}, {2, 512 << 10, runtime.NumCPU(), 0}} // a common pair
	}
	caches := []Cache{{1, sizes.L1D, cores, 0}, {2, sizes.L2, cores, 0}}
	if sizes.L3 > 0 {
		caches = append(caches, Cache{3, sizes.L3, 1, 0})
	}
	return caches
}

// appleCaches asks about each kind of core, since the plain sysctl names tell only of the slowest.
// A level's size is the mean of its caches, so that their total is right. It returns nil
// unless there are several kinds, as on Apple silicon.
func appleCaches(sysctl func(name string) int) []Cache {
	kinds := sysctl("hw.nperflevels")
	if kinds < 2 {
		return nil
	}
	first, second := Cache{Level: 1}, Cache{Level: 2, ClusterShare: largestCache}
	for kind := range kinds {
		of := func(name string) int { return sysctl(fmt.Sprintf("hw.perflevel%d.%s", kind, name)) }
		cores, cluster, firstBytes, secondBytes := of("physicalcpu"), of("cpusperl2"), of("l1dcachesize"), of("l2cachesize")
		if min(cores, cluster, firstBytes, secondBytes) <= 0 {
			return nil
		}
		clusters := (cores + cluster - 1) / cluster
		first.Bytes, first.Count = first.Bytes+cores*firstBytes, first.Count+cores
		second.Bytes, second.Count = second.Bytes+clusters*secondBytes, second.Count+clusters
		second.ClusterShare = min(second.ClusterShare, secondBytes/cluster)
	}
	first.Bytes /= first.Count
	second.Bytes /= second.Count
	return []Cache{first, second}
}

// largestCache is far above any real one, in bytes.
const largestCache = 1 << 40

func linuxCaches(root fs.FS) []Cache {
	folders, _ := fs.Glob(root, "sys/devices/system/cpu/cpu[0-9]*/cache/index[0-9]*") // the pattern is well formed
	levels, counted := map[int]Cache{}, map[string]bool{}
	for _, folder := range folders {
		level, _ := strconv.Atoi(read(root, folder, "level"))
		kibibytes, _ := strconv.Atoi(strings.TrimSuffix(read(root, folder, "size"), "K"))
		identity := strconv.Itoa(level) + " " + read(root, folder, "shared_cpu_list")
		if level <= 0 || kibibytes <= 0 || kibibytes > largestCache>>10 || counted[identity] || read(root, folder, "type") == "Instruction" {
			continue
		}
		counted[identity] = true
		// Where cores differ, the smallest cache is the one that all of them can count on.
		bytes := min(kibibytes<<10, cmp.Or(levels[level].Bytes, kibibytes<<10))
		levels[level] = Cache{level, bytes, levels[level].Count + 1, 0}
	}
	return slices.SortedFunc(maps.Values(levels), func(a, b Cache) int { return a.Level - b.Level })
}
