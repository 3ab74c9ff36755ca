// Package measure times kernels. The live view, run, compare and the Go API all
// take their samples here. Start with [NewSampler], then call [Sampler.Turn].
package measure

import (
	"time"

	"github.com/tensortop/tensortop/tensor"
)

const (
	// shortCall is the length under which a turn can afford to drop its first
	// call, which pays for waking threads and refilling caches.
	shortCall = 10 * time.Millisecond
	// beatEvery is the most time between signs of life, a single call aside.
	beatEvery = 100 * time.Millisecond
	// recheckShare is the inverse of the share of time that later checks may take.
	recheckShare = 20
)

// Settings say how a kernel is sampled.
type Settings struct {
	// Warmup and WarmTime must both be spent before the first sample.
	Warmup   int           `json:"warmup"`
	WarmTime time.Duration `json:"warm_time_ns"`
	// Calls is the calls per sample, or 0 to choose by the clock.
	Calls int  `json:"calls"`
	Cold  bool `json:"cold"`
}

// Hooks are the untimed work around the calls. Any may be nil.
type Hooks struct {
	// Reset runs before every call, and so forces one call per sample.
	Reset func() error
	// Recheck judges the kernel again.
	Recheck func() error
	// Evict empties the host's caches, for cold samples.
	Evict func()
	// Beat is a sign of life between slow calls.
	Beat func()
}

// Sampler times one kernel whose output has been checked.
type Sampler struct {
	kernel tensor.Kernel
	device tensor.DeviceKernel // nil on the host
	Settings
	hooks Hooks
	now   Clock

	shortest time.Duration
	calls    int
	// callTime is the latest time of one call.
	callTime   time.Duration
	warmCalls  int
	warmTime   time.Duration
	calibrated bool
	lastBeat   time.Duration

	sinceCheck, checkCost time.Duration
	noDeviceTime          error
	buffer                []time.Duration
}

// NewSampler returns a sampler that has not yet called the kernel. checkCost
// is how long one check took, which spaces the later ones.
func NewSampler(kernel tensor.Kernel, settings Settings, hooks Hooks, now Clock, checkCost time.Duration) *Sampler {
	s := &Sampler{kernel: kernel, Settings: settings, hooks: hooks, now: now, checkCost: checkCost, shortest: now.shortestSample()}
	s.device, _ = kernel.(tensor.DeviceKernel)
	if settings.Cold || hooks.Reset != nil {
		s.Calls = 1
	}
	s.calls, s.calibrated = max(s.Calls, 1), s.Calls > 0
	return s
}

// CallsPerSample is settled once [Sampler.Warm] has reported true.
func (s *Sampler) CallsPerSample() int { return s.calls }

// Warm spends up to about budget on untimed calls, and reports whether sampling may begin.
func (s *Sampler) Warm(budget time.Duration) (bool, error) {
	warm := func() bool { return s.calibrated && s.warmCalls >= s.Warmup && s.warmTime >= s.WarmTime }
	for start := s.now(); !warm(); {
		began := s.now()
		if began-start >= budget && began > start {
			return false, nil
		}
		took, err := s.Sample(s.calls)
		if err != nil {
			return false, err
		}
		s.warmCalls, s.warmTime = s.warmCalls+s.calls, s.warmTime+s.now()-began
		// The first calls are the slowest, so the count keeps growing while warm-up lasts.
		if s.Calls == 0 {
			if s.calibrated = took >= s.shortest; !s.calibrated {
				s.calls *= 2
			}
		}
	}
	return true, nil
}

// Sample times that many calls and the one wait after them, on the host's clock.
func (s *Sampler) Sample(calls int) (time.Duration, error) {
	if err := s.prepare(); err != nil {
		return 0, err
	}
	start := s.now()
	err := s.kernel.Run(calls)
	end := s.now()
	s.callTime = (end - start) / time.Duration(calls)
	s.beat(end)
	return end - start, err
}

// prepare does what must come before a sample, outside the clock.
func (s *Sampler) prepare() error {
	if s.hooks.Reset != nil {
		if err := s.hooks.Reset(); err != nil {
			return err
		}
	}
	switch {
	case !s.Cold:
	case s.device != nil:
		return s.device.Evict()
	case s.hooks.Evict != nil:
		s.kernel.Rest()
		s.hooks.Evict()
	}
	return nil
}

func (s *Sampler) beat(now time.Duration) {
	if now-s.lastBeat >= beatEvery && s.hooks.Beat != nil {
		s.lastBeat = now
		s.hooks.Beat()
	}
}

// Spend counts time spent sampling, and checks the kernel again when that has
// paid for it.
func (s *Sampler) Spend(sampling time.Duration) error {
	if s.sinceCheck += sampling; s.hooks.Recheck == nil || s.sinceCheck < recheckShare*s.checkCost {
		return nil
	}
	start := s.now()
	err := s.hooks.Recheck()
	s.sinceCheck, s.checkCost = 0, s.now()-start
	return err
}
