package worker

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tensortop/tensortop/engine/internal/measure"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// slot is a loaded case.
type slot struct {
	rig      *check.Rig
	kernel   tensor.Kernel
	rules    check.Rules
	settings measure.Settings
	data     *ownData
	// sampler is nil unless the kernel's latest check passed.
	sampler *measure.Sampler
}

// load replaces what the slot held. The new buffers are mapped first, at no
// cost until they are written, so an input common to both is kept.
func (h *host) load(r Request) (Reply, error) {
	data := new(ownData)
	rig, reply, err := h.rigFor(r, data)
	if err = errors.Join(err, h.drop(r.Slot)); rig == nil {
		return reply, err
	}
	var kernel tensor.Kernel
	if err == nil {
		kernel, err = h.subject.backend.Prepare(rig.Problem)
	}
	if err != nil {
		rig.Close()
		return Reply{}, err
	}
	h.slots[r.Slot] = &slot{rig: rig, kernel: kernel, rules: h.subject.rules, settings: r.Settings, data: data}
	if _, onDevice := kernel.(tensor.DeviceKernel); onDevice && h.subject.builtin {
		err = rig.Prime(kernel)
	}
	return reply, err
}

// rigFor returns no rig for a case that is skipped.
func (h *host) rigFor(r Request, data *ownData) (*check.Rig, Reply, error) {
	c, err := h.subject.caseOf(r.Op, r.Shape)
	if err != nil {
		return nil, Reply{}, err
	}
	estimate, err := h.estimate(c)
	reply := Reply{Estimate: estimate, Skipped: r.SkipAbove > 0 && estimate > r.SkipAbove}
	if err != nil || reply.Skipped {
		return nil, reply, err
	}
	rig, err := h.pool.Rig(c, check.Setup{Seed: r.Seed, Inputs: append(data.readers(r.Inputs), h.subject.inputs...), Calling: h.notify})
	return rig, reply, err
}

func (h *host) drop(number int) error {
	s := h.slots[number]
	if s == nil {
		return nil
	}
	delete(h.slots, number)
	defer s.rig.Close()
	return s.kernel.Close()
}

func (h *host) onSlot(r Request) (reply Reply, err error) {
	s := h.slots[r.Slot]
	switch {
	case s == nil:
		return Reply{}, fmt.Errorf("slot %d holds no case", r.Slot)
	case r.Verb == Check:
		err = h.check(s)
	case s.sampler == nil:
		return Reply{}, errors.New("a kernel is timed only after it passes its check")
	case r.Verb == Turn:
		reply, err = h.turn(s, r)
	default:
		if err = s.rig.Recheck(s.kernel, s.rules); err == nil && r.Output != "" {
			err = s.writeOutput(r.Output)
		}
	}
	if err = cmp.Or(s.data.err, err); err != nil {
		s.sampler = nil
	}
	reply.Reserved = s.rig.Mapped() + s.kernel.Reserved()
	return reply, err
}

func (h *host) check(s *slot) error {
	start := h.now()
	if err := s.rig.Check(s.kernel, s.rules); err != nil {
		return err
	}
	hooks := measure.Hooks{
		Evict: h.evictor.Evict,
		Beat:  func() { h.notify(true) },
		Recheck: func() error {
			h.notify(false)
			return s.rig.Recheck(s.kernel, s.rules)
		},
	}
	if s.rig.NeedsReset(s.rules) {
		hooks.Reset = func() error { return s.rig.Reset(s.kernel, s.rules) }
	}
	s.sampler = measure.NewSampler(s.kernel, s.settings, hooks, h.now, (h.now()-start)/2)
	return nil
}

func (h *host) turn(s *slot, r Request) (Reply, error) {
	if r.Hurry {
		s.sampler.Warmup, s.sampler.WarmTime = 0, 0
	}
	stopped := h.stops.watch()
	turn, err := s.sampler.Turn(r.Budget, r.Limit)
	if stopped() {
		turn = measure.Turn{Calls: turn.Calls}
	}
	return Reply{Turn: turn, Telemetry: h.telemetry()}, err
}
