package sampling

// Event is something that a CPU counts.
type Event string

// The events.
const (
	Cycles       Event = "cycles"
	Instructions Event = "instructions"
	// CacheMisses are usually those of the last level.
	CacheMisses Event = "cache-misses"
	// These two are counted by Go's runtime, in a guest.
	Allocations    Event = "allocations"
	AllocatedBytes Event = "allocated-bytes"
)

// counters are open, and count only during a call.
type counters map[Event]counter

func (c counters) during(work func() error) error {
	for _, counter := range c {
		counter.enable(true)
		defer counter.enable(false)
	}
	return work()
}

// finish closes the counters, and leaves out any that never got a turn on the CPU.
func (c counters) finish(p *Profile) error {
	p.Counts = map[Event]float64{}
	for event, counter := range c {
		if count, ok := counter.close(); ok {
			p.Counts[event] = count
		}
	}
	return nil
}
