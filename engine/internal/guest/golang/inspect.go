//go:build go1.21

package golang

import (
	"bytes"
	"runtime"
	"runtime/pprof"
)

// inspector answers the requests that explain a kernel. A guest that has had one times nothing more.
type inspector struct{ profile bytes.Buffer }

func (i *inspector) startProfile(rate int) reply {
	i.profile.Reset()
	// pprof keeps a rate that is already set, with a complaint on standard error.
	runtime.SetCPUProfileRate(rate)
	if err := pprof.StartCPUProfile(&i.profile); err != nil {
		return failure("lost", err)
	}
	return reply{}
}

func (i *inspector) stopProfile() reply {
	pprof.StopCPUProfile()
	return reply{"profile": i.profile.Bytes()}
}

func countAllocations(calls func()) reply {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	calls()
	runtime.ReadMemStats(&after)
	return reply{"allocations": after.Mallocs - before.Mallocs, "allocated_bytes": after.TotalAlloc - before.TotalAlloc}
}
