package server

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tensortop/tensortop/engine/internal/measure"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// loadedCase is a case with its buffers and its compiled kernel.
type loadedCase struct {
	harness  *check.Harness
	kernel   tensor.Kernel
	rules    check.Rules
	settings measure.Settings
	data     *userData
	// sampler is nil unless the kernel's latest check passed.
	sampler *measure.Sampler
}

// load replaces any case of the same id. The new buffers are mapped first, at no
// cost until they are written, so an input common to both is kept.
func (srv *server) load(r protocol.Request) (protocol.Reply, error) {
	data := new(userData)
	harness, reply, err := srv.harnessFor(r, data)
	err = errors.Join(err, srv.unload(r.CaseID))
	if harness == nil {
		return reply, err
	}
	var kernel tensor.Kernel
	if err == nil {
		kernel, err = srv.impl.Backend.Prepare(harness.Problem)
	}
	if err != nil {
		harness.Close()
		return protocol.Reply{}, err
	}
	srv.cases[r.CaseID] = &loadedCase{harness: harness, kernel: kernel, rules: srv.impl.rules, settings: r.Settings, data: data}
	if named, ok := kernel.(interface{ CodePath() string }); ok {
		reply.CodePath = named.CodePath()
	}
	if _, onDevice := kernel.(tensor.DeviceKernel); onDevice && srv.impl.builtin {
		err = harness.Prime(kernel)
	}
	return reply, err
}

// harnessFor returns no harness for a case that is skipped.
func (srv *server) harnessFor(r protocol.Request, data *userData) (*check.Harness, protocol.Reply, error) {
	c, err := srv.impl.caseOf(r)
	if err != nil {
		return nil, protocol.Reply{}, err
	}
	estimate, err := srv.estimate(c)
	reply := protocol.Reply{Estimate: estimate, Skipped: r.SkipAbove > 0 && estimate > r.SkipAbove}
	if err != nil || reply.Skipped {
		return nil, reply, err
	}
	harness, err := srv.pool.NewHarness(c, check.Setup{Seed: r.Seed, Inputs: append(data.readers(r.Inputs), srv.impl.Inputs...), Calling: srv.notify})
	return harness, reply, err
}

func (srv *server) unload(id int) error {
	s := srv.cases[id]
	if s == nil {
		return nil
	}
	delete(srv.cases, id)
	defer s.harness.Close()
	return s.kernel.Close()
}

func (srv *server) onCase(r protocol.Request) (reply protocol.Reply, err error) {
	s := srv.cases[r.CaseID]
	switch {
	case s == nil:
		return protocol.Reply{}, fmt.Errorf("case %d is not loaded", r.CaseID)
	case r.Verb == protocol.Check:
		err = srv.check(s)
		reply.Accuracy, reply.Subnormal = s.harness.Accuracy(), s.harness.Subnormal()
	case s.sampler == nil:
		return protocol.Reply{}, errors.New("a kernel is timed only after it passes its check")
	case r.Verb == protocol.Turn:
		reply, err = srv.turn(s, r)
	default:
		if err = s.harness.Recheck(s.kernel, s.rules); err == nil && r.Output != "" {
			err = s.writeOutput(r.Output)
		}
	}
	if err = cmp.Or(s.data.err, err); err != nil {
		s.sampler = nil
	}
	reply.Reserved = s.harness.Mapped() + s.kernel.Reserved()
	return reply, err
}

func (srv *server) check(s *loadedCase) error {
	start := srv.now()
	if err := s.harness.Check(s.kernel, s.rules); err != nil {
		return err
	}
	hooks := srv.hooksFor(s.harness, s.kernel, s.rules, func() error { return s.harness.Recheck(s.kernel, s.rules) })
	s.sampler = measure.NewSampler(s.kernel, s.settings, hooks, srv.now, (srv.now()-start)/2)
	return nil
}

// hooksFor returns the untimed work around a checked kernel's samples.
func (srv *server) hooksFor(harness *check.Harness, kernel tensor.Kernel, rules check.Rules, recheck func() error) measure.Hooks {
	hooks := measure.Hooks{
		Evict:     srv.evict,
		Heartbeat: func() { srv.notify(true) },
		Recheck: func() error {
			srv.notify(false)
			return recheck()
		},
	}
	if watcher := harness.Watch(kernel, rules, srv.now); watcher != nil {
		hooks.Look, hooks.Audit = watcher.Look, watcher.Audit
	}
	if check.HasSetup(kernel) {
		hooks.Refresh = func() error { return harness.Refresh(kernel) }
	}
	if harness.NeedsReset(rules) {
		hooks.Reset = func() error { return harness.Reset(kernel, rules) }
	}
	return hooks
}

func (srv *server) vary(r protocol.Request) error {
	c, err := srv.impl.caseOf(r)
	if err != nil {
		return err
	}
	return r.Variation.Run(srv.impl.Backend, c, check.Setup{Seed: r.Seed, Calling: srv.notify}, srv.impl.rules)
}

func (srv *server) turn(s *loadedCase, r protocol.Request) (protocol.Reply, error) {
	if srv.profiled {
		return protocol.Reply{}, errProfiled
	}
	if r.SkipWarmup {
		s.sampler.Warmup, s.sampler.WarmTime = 0, 0
	}
	stopped := srv.stops.watch()
	turn, err := s.sampler.Turn(r.Budget, r.Limit)
	if stopped() {
		turn = measure.Turn{Calls: turn.Calls}
	}
	return protocol.Reply{Turn: turn, Telemetry: srv.telemetry()}, err
}
