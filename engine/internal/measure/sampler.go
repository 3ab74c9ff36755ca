// Package measure times kernels. The live view, run, compare and the Go API all
// take their samples here. Start with [NewSampler], then call [Sampler.Turn], or
// [NewPair] to time two kernels against each other.
package measure

import (
	"time"

	"github.com/tensortop/tensortop/tensor"
)

const (
	// shortCall is the sample time under which a turn discards its first sample,
	// which is slowed by waking threads and refilling caches.
	shortCall = 10 * time.Millisecond
	// heartbeatEvery is the longest gap between heartbeats, unless one call takes longer.
	heartbeatEvery = 100 * time.Millisecond
	// recheckShare is the inverse of the share of time that later checks may take.
	recheckShare = 20
	// auditShare is the same for audits, which only calls shorter than shortCall get.
	auditShare = 5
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
	// Begin runs first of all, before every sample.
	Begin func()
	// Refresh runs next, and repeats a setup whose inputs have changed.
	Refresh func() error
	// Reset runs before every call, and so forces one call per sample.
	Reset func() error
	// Look judges the output after every sample, which took that long.
	Look func(sample time.Duration) error
	// Audit makes one more call, of about that length, and judges it more closely than Look can.
	Audit func(call time.Duration) error
	// Recheck checks the kernel's output again.
	Recheck func() error
	// Evict empties the host's caches, for cold samples.
	Evict func()
	// Heartbeat tells the parent, between samples, that the kernel has not hung.
	Heartbeat func()
}

// Sampler times one kernel whose output has been checked.
type Sampler struct {
	kernel tensor.Kernel
	device tensor.DeviceKernel // nil on the host
	Settings
	hooks Hooks
	now   Clock
	// timer times the samples. It is now, unless the kernel is [Remote].
	timer Clock

	shortest time.Duration
	calls    int
	// callTime is the latest time of one call.
	callTime      time.Duration
	warmCalls     int
	warmTime      time.Duration
	calibrated    bool
	lastHeartbeat time.Duration

	sinceCheck, checkCost time.Duration
	// auditTime is what audits may still take.
	auditTime    time.Duration
	clockUsed    bool
	noDeviceTime error
	// taken is the samples of the current turn.
	taken []time.Duration
}

// NewSampler returns a sampler that has not yet called the kernel. checkCost
// is how long one check took, which spaces the later ones.
func NewSampler(kernel tensor.Kernel, settings Settings, hooks Hooks, now Clock, checkCost time.Duration) *Sampler {
	s := &Sampler{kernel: kernel, Settings: settings, hooks: hooks, now: now, checkCost: checkCost, shortest: now.shortestSample()}
	s.device, _ = kernel.(tensor.DeviceKernel)
	s.timer = now
	if remote, ok := kernel.(Remote); ok {
		s.timer, s.shortest = remote.Busy, shortestRemoteSample
	}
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
			s.calibrated = took >= s.shortest
			if !s.calibrated {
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
	start := s.timer()
	err := s.kernel.Run(calls)
	end := s.timer()
	s.callTime = (end - start) / time.Duration(calls)
	return end - start, s.finish(end-start, s.now(), err)
}

// finish does what must follow a sample, outside the clock. It is given the sample's own error.
func (s *Sampler) finish(took, end time.Duration, err error) error {
	if err == nil && s.hooks.Look != nil {
		err = s.hooks.Look(took)
	}
	s.heartbeat(end)
	return err
}

// audit follows that much sampling with its share of audits. They disturb the caches,
// so they come at the end of a turn, and the next one discards its first sample.
func (s *Sampler) audit(sampling time.Duration) error {
	if s.hooks.Audit == nil || s.callTime >= shortCall {
		return nil
	}
	defer s.kernel.Rest()
	if s.hooks.Begin != nil {
		s.hooks.Begin()
	}
	s.auditTime += sampling / auditShare
	for s.auditTime > s.callTime {
		start := s.now()
		if err := s.hooks.Audit(s.callTime); err != nil {
			return err
		}
		end := s.now()
		s.auditTime -= max(end-start, 1)
		s.heartbeat(end)
	}
	return nil
}

// prepare does what must come before a sample, outside the clock.
func (s *Sampler) prepare() error {
	if s.hooks.Begin != nil {
		s.hooks.Begin()
	}
	for _, hook := range [...]func() error{s.hooks.Refresh, s.hooks.Reset} {
		if hook == nil {
			continue
		}
		if err := hook(); err != nil {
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

func (s *Sampler) heartbeat(now time.Duration) {
	if now-s.lastHeartbeat >= heartbeatEvery && s.hooks.Heartbeat != nil {
		s.lastHeartbeat = now
		s.hooks.Heartbeat()
	}
}

// recheckIfDue counts time spent sampling, and checks the kernel again once that is
// recheckShare times what a check takes.
func (s *Sampler) recheckIfDue(sampling time.Duration) error {
	s.sinceCheck += sampling
	if s.hooks.Recheck == nil || s.sinceCheck < recheckShare*s.checkCost {
		return nil
	}
	start := s.now()
	err := s.hooks.Recheck()
	s.sinceCheck, s.checkCost = 0, s.now()-start
	return err
}
