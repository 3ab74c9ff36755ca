package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/text"
)

// Limits that every card since compute capability 3.0 shares, or every one that has clusters.
const (
	maxGridYZ  = 65535
	maxBlockZ  = 64
	maxThreads = 1024
	// plainShared is the shared memory that a block may have without asking, and plainCluster the blocks of a cluster.
	plainShared  = 48 << 10
	plainCluster = 8
)

// sharedKiB is the most that a block may ask for, by compute capability, as the programming guide lists it.
var sharedKiB = map[int]int{70: 96, 72: 96, 75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 103: 227, 110: 227, 120: 99, 121: 99}

// CheckLaunch finds, with no card, the mistakes in a launch that any card of a compute capability would refuse.
func CheckLaunch(g driver.Geometry, demands gpucode.Demands, capability int) error {
	sharedLimit := cmp.Or(sharedKiB[capability]<<10, math.MaxInt32)
	if capability < 70 {
		sharedLimit = plainShared
	}
	demands.MostThreads = cmp.Or(demands.MostThreads, maxThreads)
	return checkGeometry(g, demands, sharedLimit)
}

// checkGeometry explains the mistakes that a launch would report as an invalid value.
func checkGeometry(g driver.Geometry, demands gpucode.Demands, sharedLimit int) error {
	threads, shared, cluster := g.Block[0]*g.Block[1]*g.Block[2], g.SharedBytes+demands.SharedBytes, demands.Cluster
	switch {
	case threads == 0:
		return errors.New("CUDA needs the size of a block")
	case threads > demands.MostThreads:
		return fmt.Errorf("a block of %d threads is too large; the card, the kernel's registers and its launch bounds allow %d", threads, demands.MostThreads)
	case g.Block[2] > maxBlockZ:
		return fmt.Errorf("a block's third size is at most %d, not %d", maxBlockZ, g.Block[2])
	case g.Grid[0] > math.MaxInt32 || max(g.Grid[1], g.Grid[2]) > maxGridYZ:
		return fmt.Errorf("a grid of %v is too large; its first size must be below 2^31, and the others at most %d", g.Grid, maxGridYZ)
	case shared > sharedLimit:
		return fmt.Errorf("%s of shared memory is too much; a block may have %s", text.Bytes(int64(shared)), text.Bytes(int64(sharedLimit)))
	}
	for axis, size := range cluster {
		if size > 1 && g.Grid[axis]%size != 0 {
			return fmt.Errorf("a grid of %v is no multiple of the kernel's clusters of %v; a grid counts blocks, so round it up, or add a require line", g.Grid, cluster)
		}
	}
	return nil
}

// admit checks a launch against the card, and asks for large shared memory or large clusters where those are needed.
func (d *device) admit(function uintptr, g driver.Geometry, demands gpucode.Demands) error {
	demands.MostThreads, demands.SharedBytes = d.property(function, cuFuncAttributeMaxThreadsPerBlock), d.property(function, cuFuncAttributeSharedSizeBytes)
	err := checkGeometry(g, demands, max(plainShared, d.attribute(d.id, cuDeviceAttributeMaxSharedMemoryPerBlockOptin)))
	if err == nil && g.SharedBytes > d.property(function, cuFuncAttributeMaxDynamicSharedSizeBytes) {
		err = d.call(d.funcSetAttribute, function, cuFuncAttributeMaxDynamicSharedSizeBytes, uintptr(g.SharedBytes))
	}
	if cluster := demands.Cluster; err == nil && cluster[0]*cluster[1]*cluster[2] > plainCluster {
		err = d.call(d.funcSetAttribute, function, cuFuncAttributeNonPortableClusterSizeAllowed, 1)
	}
	return err
}
