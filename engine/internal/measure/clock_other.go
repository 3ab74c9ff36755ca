//go:build !windows

package measure

import "time"

// SystemClock returns the machine's finest monotonic clock.
func SystemClock() Clock {
	start := time.Now()
	return func() time.Duration { return time.Since(start) }
}
