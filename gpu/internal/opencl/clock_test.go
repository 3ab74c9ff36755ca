package opencl

import (
	"errors"
	"testing"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

func TestClock(t *testing.T) {
	const call = 125 * time.Microsecond
	for name, c := range map[string]struct {
		apple   bool
		reads   float64
		stalls  int
		trusted bool
	}{
		"right":                    {false, 1, 0, true},
		"right on a busy machine":  {false, 1, 4, true},
		"right on a Mac":           {true, 1, 4, true},
		"in Mach ticks":            {true, 1 / machTimebase, 0, true},
		"as slow, but not a Mac":   {false, 1 / machTimebase, 0, false},
		"stopped":                  {true, 0, 0, false},
		"faster than the wall can": {false, 10, 0, false},
	} {
		var wall time.Time
		spans := 0
		device := clock{apple: c.apple, now: func() time.Time { return wall }}
		span := func(calls int) (time.Duration, error) {
			wall = wall.Add(time.Duration(calls)*call + 50*time.Microsecond)
			if spans++; spans <= c.stalls {
				wall = wall.Add(50 * time.Millisecond)
			}
			return time.Duration(float64(calls) * float64(call) * c.reads), nil
		}
		got, err := device.time(2, span)
		if c.trusted && (err != nil || (got-2*call).Abs() > time.Microsecond) || !c.trusted && !errors.Is(err, tensor.ErrNoDeviceTime) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		before := spans
		if _, err := device.time(2, span); spans > before+1 {
			t.Errorf("%s: the clock was checked again (%v)", name, err)
		}
	}
}
