package guest

import (
	"fmt"
	"slices"
	"time"

	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// A sample is doubtful if the worker waited for twice its time and mostOverhead more. A busy
	// machine makes a few so, but not mostDoubtful in a row.
	mostOverhead, mostDoubtful = 20 * time.Millisecond, 16
	// clockSlack is how far two clocks of one machine may differ over a sample, beyond a hundredth of it.
	clockSlack = 20 * time.Millisecond
	// longestSync is what waiting for a device that has nothing to do may take.
	longestSync = 50 * time.Microsecond
	// keptLaunches is how many samples give the cost of a launch.
	keptLaunches = 101
)

// clocks sets a guest's times against the worker's, and its device's against its own.
type clocks struct {
	doubtful, samples int
	// launches and leastWait are for one call: Python's time to make it, and the wait for the device after that.
	launches  [keptLaunches]time.Duration
	leastWait time.Duration
	offStream bool
}

func (c *clocks) record(sample reply, calls int) {
	if wait := (sample.Elapsed - sample.Launch) / time.Duration(calls); c.samples == 0 || wait < c.leastWait {
		c.leastWait = wait
	}
	c.launches[c.samples%keptLaunches] = sample.Launch / time.Duration(calls)
	c.samples++
}

func (c *clocks) launchMS() float64 {
	if c.samples == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(c.launches[:min(c.samples, keptLaunches)]))
	return float64(sorted[len(sorted)/2]) / float64(time.Millisecond)
}

// checkHost refuses a guest whose times cannot be true, or that keeps working outside them.
func (c *clocks) checkHost(claimed, waited time.Duration) error {
	c.doubtful++
	if waited <= 2*claimed+mostOverhead {
		c.doubtful = 0
	}
	if c.doubtful < mostDoubtful && claimed >= 0 && claimed <= waited+waited/100+clockSlack {
		return nil
	}
	return fmt.Errorf("the clocks disagree: the kernel's process timed a sample at %s that took %s; is work put off until after the call, or a clock replaced?", units.Span(claimed), units.Span(waited))
}

// checkDevice gives up a clock that saw much less work than the host, which waits for every stream, always waited for.
func (c *clocks) checkDevice(took time.Duration, calls int) error {
	if !c.offStream && c.leastWait*time.Duration(calls) <= 2*took+longestSync {
		return nil
	}
	return fmt.Errorf("%w: its events miss most of the work that the host waits for (is it on another stream?)", tensor.ErrNoDeviceTime)
}
