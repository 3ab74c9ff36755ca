// Package server is the worker's side: it opens a back end, and loads, checks and
// times cases as it is asked to. A child process enters at [Main]; [Serve] does
// the same work over any pair of streams.
package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"time"

	"github.com/tensortop/tensortop/engine/internal/backends"
	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/measure"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// telemetryEvery spaces readings, which can take a driver milliseconds.
const telemetryEvery = 500 * time.Millisecond

// server holds what one worker has open.
type server struct {
	out      *json.Encoder
	now      measure.Clock
	supplied map[string]*Implementation
	// impl is the back end that Open named.
	impl  *Implementation
	pool  check.Pool
	cases map[int]*loadedCase
	race  *race
	// nextRoofSlice is nil unless a roof is partly measured.
	nextRoofSlice func() (roofSlice, bool)
	evictor       measure.Evictor
	stops         *stopDetector
	watch         *processWatch
	// calling is what the latest notice said.
	calling bool
	// profiled says that sampling has been armed in this process.
	profiled bool
	// telemetryRead is when telemetry was last read.
	telemetryRead time.Time
}

func newServer(out io.Writer, supplied map[string]*Implementation) *server {
	return &server{out: json.NewEncoder(out), now: measure.SystemClock(), supplied: supplied, cases: map[int]*loadedCase{}, stops: newStopDetector()}
}

// Main returns at once, unless this process was started as a worker. Then it
// serves its parent, and ends with it, even in the middle of a call.
func Main(supplied map[string]*Implementation) {
	if os.Getenv(protocol.WorkerVariable) == "" {
		return
	}
	_ = os.Unsetenv(protocol.WorkerVariable) // fails only on a malformed name
	in, out, err := takeStandardStreams()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot take over the standard streams:", err)
		os.Exit(1)
	}
	serve(in, out, supplied, newProcessWatch(), exitWithGroup)
}

// Serve answers requests until they end. A request may open any of the supplied
// back ends by name, as well as the built-in ones.
func Serve(in io.Reader, out io.Writer, supplied map[string]*Implementation) {
	serve(in, out, supplied, nil, func() {})
}

func serve(in io.Reader, out io.Writer, supplied map[string]*Implementation, watch *processWatch, onInputEnd func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	srv := newServer(out, supplied)
	srv.watch = watch
	defer srv.close()
	for request := range readRequests(in, onInputEnd) {
		reply, err := srv.answerWatched(request)
		if err != nil {
			reply = protocol.Reply{Fault: protocol.FaultOf(err)}
		}
		reply.Usage = srv.usage()
		srv.send(reply)
	}
}

// readRequests stops at a garbled request too. That ends the worker, which the parent reports.
func readRequests(in io.Reader, onInputEnd func()) iter.Seq[protocol.Request] {
	return func(yield func(protocol.Request) bool) {
		if !readsDuringCalls {
			_ = protocol.ReadMessages(in, yield)
			onInputEnd()
			return
		}
		requests := make(chan protocol.Request)
		go func() {
			_ = protocol.ReadMessages(in, func(r protocol.Request) bool {
				if r.Verb == protocol.Locate {
					guest.Locate()
				} else {
					requests <- r
				}
				return true
			})
			onInputEnd()
			close(requests)
		}()
		for request := range requests {
			if !yield(request) {
				return
			}
		}
	}
}

func (srv *server) send(reply protocol.Reply) {
	// A device may report a NaN, which JSON cannot hold. A closed pipe fails
	// twice, and the end of the input follows.
	if err := srv.out.Encode(reply); err != nil {
		_ = srv.out.Encode(protocol.Reply{Fault: protocol.FaultOf(err)})
	}
}

func (srv *server) notify(calling bool) {
	srv.calling = calling
	srv.watch.calling(calling)
	srv.send(protocol.Reply{Calling: &calling})
}

func (srv *server) answer(r protocol.Request) (reply protocol.Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &protocol.Fault{Cause: protocol.Lost, Message: describePanic(cause)}
		}
	}()
	switch {
	case r.Verb == protocol.List && r.Spec != nil:
		return protocol.Reply{Devices: backends.List(r.Family, r.Spec.Threads)}, nil
	case r.Verb == protocol.Open && r.Spec != nil:
		srv.impl, err = srv.open(*r.Spec)
		if err != nil {
			return protocol.Reply{}, err
		}
		return protocol.Reply{Device: srv.impl.Backend.Device()}, nil
	case r.Verb == protocol.RaceLoad || r.Verb == protocol.RaceTurn || r.Verb == protocol.RaceRecheck:
		return srv.onRace(r)
	case srv.impl == nil:
		return protocol.Reply{}, fmt.Errorf("%q came before a back end was open", r.Verb)
	}
	switch r.Verb {
	case protocol.Load:
		return srv.load(r)
	case protocol.Check, protocol.Turn, protocol.Finish:
		return srv.onCase(r)
	case protocol.Profile:
		return srv.profile(r)
	case protocol.Unload:
		return protocol.Reply{}, srv.unload(r.CaseID)
	case protocol.Trial:
		return protocol.Reply{}, srv.trial(r)
	case protocol.Vary:
		return protocol.Reply{}, srv.vary(r)
	case protocol.Inspect, protocol.AddLines, protocol.RunProfiled:
		return srv.inspect(r)
	case protocol.Roof:
		return srv.roof(r)
	default:
		return protocol.Reply{}, fmt.Errorf("unknown verb %q", r.Verb)
	}
}

// describePanic knows that a reference, which has no error to return, panics with a mistake of the user's.
func describePanic(cause any) string {
	if err, ok := cause.(error); ok && (check.IsWrong(err) || errors.As(err, new(*guest.Error))) {
		return err.Error()
	}
	return fmt.Sprintf("panic: %v", cause)
}

// estimate also tells the parent, which must allow for it before the first call.
func (srv *server) estimate(c tensor.Case) (time.Duration, error) {
	if err := srv.impl.Backend.Supports(c); err != nil || !srv.impl.builtin {
		return 0, err
	}
	estimate, err := measure.Estimate(srv.impl.Backend, c, srv.now)
	if estimate > 0 {
		srv.send(protocol.Reply{Calling: new(false), Estimate: estimate})
	}
	return estimate, err
}

func (srv *server) trial(r protocol.Request) error {
	c, err := srv.impl.caseOf(r)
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
	if _, err := srv.estimate(trial.Case); err != nil {
		return err
	}
	return trial.Run(srv.impl.Backend, check.Setup{Seed: r.Seed, Calling: srv.notify}, srv.impl.rules)
}

func (srv *server) telemetry() *tensor.Telemetry {
	sensor, ok := srv.impl.Backend.(tensor.Sensor)
	if !ok || time.Since(srv.telemetryRead) < telemetryEvery {
		return nil
	}
	srv.telemetryRead = time.Now()
	return new(sensor.Telemetry())
}

func (srv *server) usage() *protocol.Usage {
	if u := srv.allocatorUsage(); u != nil {
		return u
	}
	var u protocol.Usage
	u.Allocated, u.Reserved, u.Peak = srv.pool.Usage()
	for _, s := range srv.cases {
		u.Reserved += s.kernel.Reserved()
	}
	u.Peak = max(u.Peak, u.Allocated+srv.largestExtra())
	return &u
}

// close matters only in the parent's own process; a child has exited by now.
// The back end of an in-process contender outlives its workers, and stays open.
func (srv *server) close() {
	for id := range srv.cases {
		_ = srv.unload(id) // the parent has stopped listening
	}
	srv.stops.close()
}
