package check

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// fillGrain is the elements in a piece of simple work: a fraction of a millisecond.
const fillGrain = 1 << 17

// inParallel covers [0, n) in pieces of grain, claimed in order, and waits.
func inParallel(n, grain int, piece func(start, end int)) {
	var next atomic.Int64
	drain := func() {
		for {
			start := int(next.Add(int64(grain))) - grain
			if start >= n {
				return
			}
			piece(start, min(start+grain, n))
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), (n+grain-1)/grain) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}
