package gpu

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/tensor"
)

// Each launch is timed in this many calls, or in as many as start within this time.
const timedCalls, timingLimit = 5, 100 * time.Millisecond

// Inspect describes the launches of a call. A host function's are not known. It may
// make calls, each after reset if that is set, so it is for a worker that times nothing.
func (k *kernel) Inspect(reset func() error) (gpucode.Call, error) {
	call := gpucode.Call{Units: k.backend.info.Tuning.Units(), Capability: k.backend.info.Capability}
	if k.backend.info.UnitsAssumed {
		call.Units = 0
	}
	times, err := k.timeLaunches(reset)
	if err != nil {
		return call, err
	}
	modules := k.modulesWithCode()
	for _, module := range modules {
		call.Cubins = append(call.Cubins, module.Cubin(false))
	}
	for i, s := range k.steps {
		described, err := s.module.Describe(s.Entry)
		if err != nil {
			return call, err
		}
		g, _ := s.geometry() // bind has accepted it
		described.Name, described.Cubin, described.Launches = s.Entry, slices.Index(modules, s.module)+1, 1
		described.Blocks, described.Threads = g.Grid[0]*g.Grid[1]*g.Grid[2], g.Block[0]*g.Block[1]*g.Block[2]
		described.SharedBytes += g.SharedBytes
		described.MS = float64(times[i]) / float64(time.Millisecond)
		call.Add(described)
	}
	return call, nil
}

// CubinsWithLines builds an inspection's cubins again, with their source lines.
func (k *kernel) CubinsWithLines() (cubins [][]byte) {
	for _, module := range k.modulesWithCode() {
		cubins = append(cubins, module.Cubin(true))
	}
	return cubins
}

func (k *kernel) modulesWithCode() (modules []driver.Module) {
	for _, s := range k.steps {
		if len(s.module.Cubin(false)) > 0 && !slices.Contains(modules, s.module) {
			modules = append(modules, s.module)
		}
	}
	return modules
}

// timeLaunches returns each launch's least time, or zeros if there is only one or the device has no clock.
// They keep their order, since one may rely on what another has left.
func (k *kernel) timeLaunches(reset func() error) ([]time.Duration, error) {
	times := make([]time.Duration, len(k.launches))
	if len(times) < 2 {
		return times, nil
	}
	for i := range times {
		times[i] = math.MaxInt64
	}
	for calls, start := 0, time.Now(); calls == 0 || calls < timedCalls && time.Since(start) < timingLimit; calls++ {
		if reset != nil {
			if err := reset(); err != nil {
				return nil, err
			}
		}
		for i, launch := range k.launches {
			took, err := k.backend.device.Time(driver.Work{Enqueue: launch.Enqueue}, 1)
			if err != nil && !errors.Is(err, tensor.ErrNoDeviceTime) {
				return nil, err
			}
			times[i] = min(times[i], took)
		}
	}
	return times, nil
}

// RunProfiled makes one call, with no held stream, as the range that a profiler of this process should look at.
func (k *kernel) RunProfiled() error {
	profiled, ok := k.backend.device.(driver.Profiled)
	if !ok {
		return tensor.ErrUnsupported
	}
	return profiled.Profile(func() error { return k.Run(1) })
}
