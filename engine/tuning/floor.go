package tuning

import (
	"context"
	"slices"
	"strings"
	"time"
)

const (
	// firstWait and laterWait are how long a race waits for the monitor's turn
	// to end. It then goes on beside it, which pairs can bear.
	firstWait, laterWait = 100 * time.Millisecond, 5 * time.Second
	// longestHold keeps a slow or endless kernel from stopping the dashboard.
	longestHold = 400 * time.Millisecond
	// lookAgain spaces the looks at a monitor that is paused, or still searching.
	lookAgain = 100 * time.Millisecond
)

// vendorFor names the library that runs beside a kernel of each GPU API.
var vendorFor = map[string]string{"opencl": "clblast", "cuda": "cublas"}

// currentTerms follows what the user has changed in the monitor.
func (s *Session) currentTerms() Options {
	terms := s.options
	if m := s.audience.Monitor; m != nil {
		live := m.Snapshot().Config
		terms.Config.Threads, terms.Config.Cold = live.Threads, live.Cold
	}
	return terms
}

// onFloor does work between the monitor's turns, and not while it is paused.
func (s *Session) onFloor(ctx context.Context, wait time.Duration, work func() error) error {
	m := s.audience.Monitor
	if m == nil {
		return work()
	}
	if err := waitUntil(ctx, func() bool { return !m.Snapshot().Paused }); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if release, err := m.Hold(waiting); err == nil {
		defer release()
		defer time.AfterFunc(longestHold, release).Stop()
	}
	return work()
}

func waitUntil(ctx context.Context, ready func() bool) error {
	for !ready() {
		select {
		case <-time.After(lookAgain):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// show has the monitor run a version. For the first on a device, it also
// switches on our own kernels and the vendor's there, unless the user named others.
func (s *Session) show(e *entry) error {
	m := s.audience.Monitor
	if m == nil {
		return nil
	}
	api, number, onDevice := strings.Cut(e.backend, ":")
	if onDevice && len(s.options.Config.Backends) == 0 && !slices.Contains(s.devices, e.backend) {
		s.devices = append(s.devices, e.backend)
		s.spawn(func() {
			if waitUntil(s.ctx, func() bool { return !m.Snapshot().Searching }) == nil {
				m.Enable(e.backend, true)
				m.Enable(vendorFor[api]+":"+number, true)
			}
		})
	}
	defer m.Enable(e.name, true)
	return m.Enter(e.contender)
}

// hide takes a file that has no good version left out of the monitor.
func (s *Session) hide(file string) {
	if m := s.audience.Monitor; m != nil {
		m.Enable(file, false)
	}
}
