package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/tensortop/tensortop/engine/internal/measure"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// telemetryEvery spaces readings, which can take a driver milliseconds.
const telemetryEvery = 500 * time.Millisecond

// host is the worker's side of the conversation.
type host struct {
	out     *json.Encoder
	now     measure.Clock
	subject *subject
	pool    check.Pool
	slots   map[int]*slot
	track   *track
	evictor measure.Evictor
	stops   *stopDetector
	// sensed is when telemetry was last read.
	sensed time.Time
}

func newHost(out io.Writer) *host {
	return &host{out: json.NewEncoder(out), now: measure.SystemClock(), slots: map[int]*slot{}, stops: newStopDetector()}
}

// serve answers requests until they end. ended runs at that moment, even in
// the middle of a call. local, if set, stands in for what Open names.
func serve(in io.Reader, out io.Writer, local *subject, ended func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	h := newHost(out)
	defer h.close()
	requests := make(chan Request)
	go func() {
		// A garbled request ends the worker too, which the parent reports.
		_ = readMessages(in, func(r Request) bool { requests <- r; return true })
		ended()
		close(requests)
	}()
	for request := range requests {
		if request.Spec != nil {
			request.Spec.local = local
		}
		reply, err := h.answer(request)
		if err != nil {
			reply = Reply{Fault: FaultOf(err)}
		}
		reply.Usage = h.usage()
		h.send(reply)
	}
}

func (h *host) send(reply Reply) {
	// A device may report a NaN, which JSON cannot hold. A closed pipe fails
	// twice, and the end of the input follows.
	if err := h.out.Encode(reply); err != nil {
		_ = h.out.Encode(Reply{Fault: FaultOf(err)})
	}
}

func (h *host) notify(calling bool) { h.send(Reply{Calling: &calling}) }

func (h *host) answer(r Request) (reply Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Fault{Lost, fmt.Sprintf("panic: %v", cause)}
		}
	}()
	switch {
	case r.Verb == List && r.Spec != nil:
		return Reply{Devices: listFamily(r.Family, r.Spec.Threads)}, nil
	case r.Verb == Open && r.Spec != nil:
		if h.subject, err = r.Spec.open(); err != nil {
			return Reply{}, err
		}
		return Reply{Device: h.subject.backend.Device()}, nil
	case r.Verb == Stage || r.Verb == Pair || r.Verb == Verify:
		return h.race(r)
	case h.subject == nil:
		return Reply{}, fmt.Errorf("%q came before a back end was open", r.Verb)
	}
	switch r.Verb {
	case Load:
		return h.load(r)
	case Check, Turn, Finish:
		return h.onSlot(r)
	case Drop:
		return Reply{}, h.drop(r.Slot)
	case Trial:
		return Reply{}, h.trial(r)
	case Roof:
		return h.roof()
	default:
		return Reply{}, fmt.Errorf("unknown verb %q", r.Verb)
	}
}

// estimate also tells the parent, which must allow for it before the first call.
func (h *host) estimate(c tensor.Case) (time.Duration, error) {
	if err := h.subject.backend.Supports(c); err != nil || !h.subject.builtin {
		return 0, err
	}
	estimate, err := measure.Estimate(h.subject.backend, c, h.now)
	if estimate > 0 {
		h.send(Reply{Calling: new(false), Estimate: estimate})
	}
	return estimate, err
}

func (h *host) trial(r Request) error {
	c, err := h.subject.caseOf(r.Op, r.Shape)
	if err != nil {
		return err
	}
	trials := check.Trials(c)
	if r.Trial < 0 || r.Trial >= len(trials) {
		return fmt.Errorf("%s has no trial %d", c, r.Trial)
	}
	trial := trials[r.Trial]
	if r.Aligned {
		trial.Fence = check.NoFence
	}
	if _, err := h.estimate(trial.Case); err != nil {
		return err
	}
	return trial.Run(h.subject.backend, check.Setup{Seed: r.Seed, Calling: h.notify}, h.subject.rules)
}

func (h *host) roof() (Reply, error) {
	meter, ok := h.subject.backend.(tensor.RoofMeter)
	if !ok {
		return Reply{}, errors.Join(tensor.ErrUnsupported, errors.New("this back end measures no roof"))
	}
	roof, err := meter.MeasureRoof()
	return Reply{Roof: &roof}, err
}

func (h *host) telemetry() *tensor.Telemetry {
	sensor, ok := h.subject.backend.(tensor.Sensor)
	if !ok || time.Since(h.sensed) < telemetryEvery {
		return nil
	}
	h.sensed = time.Now()
	return new(sensor.Telemetry())
}

func (h *host) usage() *Usage {
	var u Usage
	u.Allocated, u.Reserved, u.Peak = h.pool.Usage()
	for _, s := range h.slots {
		u.Reserved += s.kernel.Reserved()
	}
	return &u
}

// close matters only in the parent's own process; a child has exited by now.
// The back end of an in-process contender outlives its workers, and stays open.
func (h *host) close() {
	for number := range h.slots {
		_ = h.drop(number) // nobody is left to tell
	}
	h.stops.close()
}
