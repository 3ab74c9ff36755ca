package server

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/measure"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// raceSide is one of the kernels in a race.
type raceSide struct {
	*Implementation
	id     protocol.Side
	spec   protocol.Spec
	kernel tensor.Kernel
	// harness is the other side's too, unless their types differ.
	harness *check.Harness
}

// race is one or two kernels. They share their buffers where they can, since buffers of their own would lie differently.
type race struct {
	// sides holds the new side, then the old if there is one.
	sides    []*raceSide
	pair     *measure.Pair
	accuracy [2]*check.Accuracy
	// standIn says that the op has no reference, and the old side serves as one.
	standIn bool
	// setActive records which side is about to run, so that the parent knows whose a fault is.
	setActive func(protocol.Side)
}

func (srv *server) onRace(r protocol.Request) (reply protocol.Reply, err error) {
	switch {
	case r.Verb == protocol.RaceLoad && r.Race != nil && srv.race == nil:
		return srv.loadRace(r)
	case r.Verb == protocol.RaceLoad || srv.race == nil:
		return reply, errors.New("a worker loads one race, and times it only after both sides pass their checks")
	case r.Verb == protocol.RaceRecheck:
		return reply, srv.race.recheck()
	}
	stopped := srv.stops.watch()
	turn, err := srv.race.pair.Turn(r.Budget)
	if !stopped() {
		reply.Race = protocol.RaceReply{Turn: turn}
	}
	return reply, err
}

// loadRace frees nothing when it fails: a race's worker is never used again.
func (srv *server) loadRace(r protocol.Request) (protocol.Reply, error) {
	setActive, err := openActiveSideFile(r.Race.ActiveSideFile)
	if err != nil {
		return protocol.Reply{}, err
	}
	newer := &raceSide{id: protocol.New, spec: r.Race.New}
	rc := &race{sides: []*raceSide{newer}, setActive: setActive}
	if r.Race.Old != nil {
		rc.sides = append(rc.sides, &raceSide{id: protocol.Old, spec: *r.Race.Old})
	}
	err = rc.each(rc.inOrder(r.Race.OldFirst), func(side *raceSide) (err error) {
		side.Implementation, err = srv.open(side.spec)
		return err
	})
	if err != nil {
		return protocol.Reply{}, err
	}
	checkCost, err := srv.checkRace(rc, r)
	if err != nil {
		return protocol.Reply{}, err
	}
	rc.pair = srv.pairFor(rc, r.Settings, checkCost)
	srv.race = rc
	return protocol.Reply{Device: newer.Backend.Device(), Race: protocol.RaceReply{Accuracy: rc.accuracy, Resources: kernelfile.ResourcesOf(newer.kernel)}}, nil
}

func openActiveSideFile(path string) (func(protocol.Side), error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(path) // so that even a killed parent leaves nothing; Windows refuses
	mark := make([]byte, 1)
	if _, err := file.Write(mark); err != nil {
		return nil, fmt.Errorf("a race needs a temporary file (set %s to a folder with room): %w", text.TempVariable(), err)
	}
	return func(side protocol.Side) {
		mark[0] = byte(side)
		_, _ = file.WriteAt(mark, 0) // overwriting a byte needs no room
	}, nil
}

// checkRace prepares and checks the open sides. It returns what a later check of both will cost.
func (srv *server) checkRace(rc *race, r protocol.Request) (checkCost time.Duration, err error) {
	if err := srv.giveHarnesses(rc, r); err != nil {
		return 0, err
	}
	// Without a reference the old side runs inside the new one's check, so it must pass its own first.
	order := rc.inOrder(r.Race.OldFirst || rc.standIn)
	heap, stack := measure.Offsets(r.Race.Placement)
	err = rc.each(order, func(side *raceSide) (err error) {
		side.kernel, err = side.Backend.Prepare(side.harness.Problem)
		if err != nil {
			return err
		}
		// What each side allocates at its first call, and keeps, is then aligned alike.
		if movable, ok := side.kernel.(measure.Movable); ok {
			movable.Place(heap, stack, true)
		}
		start := srv.now()
		err = side.harness.Check(side.kernel, side.rules)
		checkCost += (srv.now() - start) / 2
		if err == nil {
			srv.lookForThreads(r.CaseID, side.id)
		}
		if !rc.standIn {
			rc.accuracy[side.id] = side.harness.Accuracy()
		}
		return err
	})
	return checkCost, err
}

func (srv *server) giveHarnesses(rc *race, r protocol.Request) error {
	rc.setActive(protocol.New)
	c, err := rc.sides[protocol.New].caseOf(r)
	if err != nil {
		return err
	}
	rc.standIn = c.Op.Reference == nil && len(rc.sides) > 1
	if rc.standIn {
		c = kernelfile.StandIn(c, rc.sides[protocol.Old].Backend)
	}
	var harness *check.Harness
	return rc.each(rc.sides, func(side *raceSide) (err error) {
		if side.id == protocol.Old && r.Race.OwnTypes && side.spec.Artifact != nil {
			c, harness = side.spec.Artifact.InOwnTypes(c), nil
		}
		err = side.Backend.Supports(c)
		if err == nil && harness == nil {
			// In one pool, a later check of one side would change an input that the other shares.
			harness, err = new(check.Pool).NewHarness(c, check.Setup{Seed: r.Seed, Inputs: side.Inputs, Calling: srv.notify})
		}
		side.harness = harness
		return err
	})
}

func (srv *server) pairFor(rc *race, settings measure.Settings, checkCost time.Duration) *measure.Pair {
	if slices.ContainsFunc(rc.sides, func(side *raceSide) bool { return side.harness.NeedsReset(side.rules) }) {
		settings.Calls = 1
	}
	var samplers []*measure.Sampler
	oneDevice := true
	for _, side := range rc.sides {
		hooks := srv.hooksFor(side.harness, side.kernel, side.rules, rc.recheck)
		hooks.Begin = func() { rc.setActive(side.id) }
		samplers = append(samplers, measure.NewSampler(side.kernel, settings, hooks, srv.now, checkCost))
		_, onDevice := side.kernel.(tensor.DeviceKernel)
		oneDevice = oneDevice && onDevice && shareDevice(side, rc.sides[protocol.New])
	}
	pair := measure.NewPair(samplers...)
	pair.OnDevice = oneDevice
	return pair
}

func (rc *race) inOrder(oldFirst bool) []*raceSide {
	order := slices.Clone(rc.sides)
	if oldFirst {
		slices.Reverse(order)
	}
	return order
}

// each stops at the first error, which leaves that side marked as the active one.
func (rc *race) each(sides []*raceSide, do func(*raceSide) error) error {
	for _, side := range sides {
		rc.setActive(side.id)
		if err := do(side); err != nil {
			return err
		}
	}
	return nil
}

func (rc *race) recheck() error {
	return rc.each(rc.sides, func(side *raceSide) error { return side.harness.Recheck(side.kernel, side.rules) })
}
