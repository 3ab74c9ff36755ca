package measure

import "time"

// Clock returns the time since some fixed moment, and never goes back.
type Clock func() time.Duration

// stepsPerSample keeps the clock's own error to about 1% of a sample.
const stepsPerSample = 100

// shortestSample is the least that the clock can time well. Its smallest
// visible step is its resolution or the cost of reading it, whichever is more.
func (now Clock) shortestSample() time.Duration {
	smallest := time.Hour
	for range 8 {
		start := now()
		end := now()
		for end == start {
			end = now()
		}
		smallest = min(smallest, end-start)
	}
	// Some clocks tick faster than they can be read back to back.
	const reads = 32
	start := now()
	for range reads - 1 {
		now()
	}
	return stepsPerSample * max(smallest, min((now()-start)/reads, 4*smallest))
}
