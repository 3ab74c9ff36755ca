package cpuinfo

import (
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/klauspost/cpuid/v2"
)

func files(pairs ...string) fstest.MapFS {
	root := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		root[pair[0]] = &fstest.MapFile{Data: []byte(pair[1] + "\n")}
	}
	return root
}

func TestThreadsHonourAContainersQuota(t *testing.T) {
	const membership, unified, legacy = "proc/self/cgroup", "sys/fs/cgroup/", "sys/fs/cgroup/cpu/"
	for name, c := range map[string]struct {
		root fstest.MapFS
		want int
	}{
		"no control groups":   {files(), 64},
		"no limit":            {files(membership, "0::/", unified+"cpu.max", "max 100000"), 64},
		"a fraction":          {files(membership, "0::/", unified+"cpu.max", "250000 100000"), 2},
		"under one":           {files(membership, "0::/", unified+"cpu.max", "50000 100000"), 1},
		"above the machine":   {files(membership, "0::/", unified+"cpu.max", "9900000 100000"), 64},
		"a parent's limit":    {files(membership, "0::/a/b", unified+"a/cpu.max", "300000 100000", unified+"a/b/cpu.max", "800000 100000"), 3},
		"version 1":           {files(membership, "2:cpu,cpuacct:/docker/x", legacy+"cpu.cfs_quota_us", "400000", legacy+"cpu.cfs_period_us", "100000"), 4},
		"version 1, no limit": {files(membership, "2:cpu:/", legacy+"cpu.cfs_quota_us", "-1", legacy+"cpu.cfs_period_us", "100000"), 64},
	} {
		if got := Threads(c.root, 64); got != c.want {
			t.Errorf("%s: got %d threads, want %d", name, got, c.want)
		}
	}
}

func TestCachesAreCountedOnce(t *testing.T) {
	var pairs []string
	for cpu := range 4 {
		core := fmt.Sprint(cpu % 2)
		for index, cache := range [][4]string{{"1", "Data", "48K", core}, {"1", "Instruction", "32K", core}, {"2", "Unified", "1280K", core}, {"3", "Unified", "8192K", "0-3"}} {
			for i, name := range []string{"level", "type", "size", "shared_cpu_list"} {
				pairs = append(pairs, fmt.Sprintf("sys/devices/system/cpu/cpu%d/cache/index%d/%s", cpu, index, name), cache[i])
			}
		}
	}
	want := []Cache{{1, 48 << 10, 2, 0}, {2, 1280 << 10, 2, 0}, {3, 8 << 20, 1, 0}}
	if got := Caches(files(pairs...)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAClusterSharesItsSecondCache(t *testing.T) {
	m1Pro := map[string]int{
		"hw.nperflevels":            2,
		"hw.perflevel0.physicalcpu": 8, "hw.perflevel0.cpusperl2": 4, "hw.perflevel0.l1dcachesize": 128 << 10, "hw.perflevel0.l2cachesize": 12 << 20,
		"hw.perflevel1.physicalcpu": 2, "hw.perflevel1.cpusperl2": 2, "hw.perflevel1.l1dcachesize": 64 << 10, "hw.perflevel1.l2cachesize": 4 << 20,
	}
	ask := func(name string) int { return m1Pro[name] }
	want := []Cache{{1, 1152 << 10 / 10, 10, 0}, {2, 28 << 20 / 3, 3, 2 << 20}}
	if got := appleCaches(ask); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	delete(m1Pro, "hw.perflevel1.cpusperl2")
	if got := appleCaches(ask); got != nil {
		t.Errorf("with a figure missing, got %v", got)
	}
}

func FuzzAnyFilesGiveUsableAnswers(f *testing.F) {
	f.Add("0::/", "150000 100000", "32K")
	f.Add("0::/../..", "1 0", "9223372036854775807K")
	f.Fuzz(func(t *testing.T, membership, quota, size string) {
		const cache = "sys/devices/system/cpu/cpu0/cache/"
		root := files("proc/self/cgroup", membership, "sys/fs/cgroup/cpu.max", quota,
			cache+"index0/level", "1", cache+"index0/size", size, cache+"index1/level", "2", cache+"index1/size", size)
		if threads := Threads(root, 8); threads < 1 || threads > 8 {
			t.Errorf("%d threads", threads)
		}
		if caches := Caches(root); len(caches) < 2 || caches[0].Bytes <= 0 || caches[0].Count <= 0 {
			t.Errorf("caches %v", caches)
		}
	})
}

func TestFasterUnits(t *testing.T) {
	for _, c := range []struct {
		listed  string
		flags   []cpuid.FeatureID
		apple   bool
		sveBits int
		want    []string
	}{
		{listed: "flags : avx512f sme", flags: []cpuid.FeatureID{cpuid.AVX512BF16, cpuid.SME}},
		{flags: []cpuid.FeatureID{cpuid.AMXBF16, cpuid.AVX512FP16}, want: []string{"AMX", "AVX512-FP16"}},
		{listed: "processor : 0\nFeatures\t: fp sme sme2", sveBits: 128, want: []string{"SME"}},
		{flags: []cpuid.FeatureID{cpuid.BF16}, sveBits: 256, want: []string{"SVE", "16-bit NEON"}},
		{apple: true, want: []string{"Apple's matrix unit"}},
	} {
		has := func(id cpuid.FeatureID) bool { return slices.Contains(c.flags, id) }
		if got := fasterUnits(files("proc/cpuinfo", c.listed), has, c.apple, c.sveBits); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
