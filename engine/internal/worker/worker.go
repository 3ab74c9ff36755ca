package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

const (
	// tick is the unit in which deadlines are counted. Counting ticks, not
	// reading a clock, leaves out any time for which the parent was suspended.
	tick = 100 * time.Millisecond
	// ownWorkAllowance is for all that is no kernel call: compiling, filling, references.
	ownWorkAllowance = 5 * time.Minute
	// listAllowance is for a driver to start and name its devices.
	listAllowance = 30 * time.Second
	// estimateMargin covers a case that falls out of the cache which its smaller stand-in fitted.
	estimateMargin = 10
)

// Worker is the parent's handle on a worker. One goroutine at a time may call it.
type Worker struct {
	// Device is what the back end runs on.
	Device tensor.Device
	// Timeout is how long one call may take.
	Timeout time.Duration

	link     *link
	requests *json.Encoder
	replies  chan Reply
	gone     chan struct{}
	end      func() string
}

// Start starts a worker and opens the contender in it.
func Start(ctx context.Context, c Contender, threads int, timeout time.Duration) (*Worker, error) {
	spec := c.spec
	spec.Threads = threads
	w, err := spawn(c.name, spec.local)
	if err != nil {
		return nil, err
	}
	w.Timeout = timeout
	reply, err := w.Call(ctx, Request{Verb: Open, Spec: &spec}, Expectation{})
	if err != nil {
		w.Close()
		return nil, err
	}
	w.Device = reply.Device
	return w, nil
}

// Find lists one family's devices from a worker, since even that loads drivers.
func Find(ctx context.Context, family string, threads int) ([]tensor.Availability, error) {
	w, err := spawn(family, nil)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	reply, err := w.Call(ctx, Request{Verb: List, Family: family, Spec: &Spec{Threads: threads}}, Expectation{})
	return reply.Devices, err
}

func spawn(label string, local *subject) (*Worker, error) {
	var l *link
	var err error
	if local != nil {
		l = startInProcess(local)
	} else if l, err = startProcess(label); err != nil {
		return nil, err
	}
	w := &Worker{link: l, requests: json.NewEncoder(l.in), replies: make(chan Reply), gone: make(chan struct{})}
	w.end = sync.OnceValue(func() string {
		close(w.gone)
		return l.end()
	})
	go w.listen()
	return w, nil
}

func (w *Worker) listen() {
	defer close(w.replies)
	deliver := func(r Reply) bool {
		select {
		case w.replies <- r:
			return true
		case <-w.gone:
			return false
		}
	}
	if err := readMessages(w.link.out, deliver); err != nil {
		deliver(Reply{Fault: &Fault{Lost, err.Error()}})
	}
}

// PID returns the worker's process id, or 0 for one in this process.
func (w *Worker) PID() int { return w.link.pid }

// Alive reports whether the worker can take another request.
func (w *Worker) Alive() bool {
	select {
	case <-w.gone:
		return false
	default:
		return true
	}
}

// Close ends the worker at once, from any goroutine.
func (w *Worker) Close() { w.end() }

// Expectation is what the parent knows of the calls that a request will make.
type Expectation struct {
	// Estimate is a built-in kernel's predicted time, which it gets on top of the timeout.
	Estimate time.Duration
	// Calls is the calls in one sample.
	Calls int
}

// Call sends a request and waits for its answer. A failure is a [*Fault], or
// the context's error; cancelling the context kills the worker.
func (w *Worker) Call(ctx context.Context, request Request, expect Expectation) (Reply, error) {
	if err := w.requests.Encode(request); err != nil {
		return Reply{}, &Fault{Died, w.end()}
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	// A request with a budget starts on its kernel at once: a notice would disturb it.
	calling, silence := request.Budget > 0, time.Duration(0)
	for {
		select {
		case reply, open := <-w.replies:
			switch {
			case !open:
				return Reply{}, &Fault{Died, w.end()}
			case reply.Calling != nil:
				calling, silence = *reply.Calling, 0
				expect.Estimate = max(expect.Estimate, reply.Estimate)
			case reply.Fault == nil:
				return reply, nil
			default:
				if reply.Fault.Cause == Lost {
					w.Close()
				}
				return reply, reply.Fault
			}
		case <-ticker.C:
			silence += tick
			if fault := w.overdue(request, expect, calling, silence); fault != nil {
				w.Close()
				return Reply{}, fault
			}
		case <-ctx.Done():
			w.Close()
			return Reply{}, ctx.Err()
		}
	}
}

func (w *Worker) overdue(request Request, expect Expectation, calling bool, silence time.Duration) *Fault {
	call := w.Timeout.Seconds() + estimateMargin*expect.Estimate.Seconds()
	allowed := call + ownWorkAllowance.Seconds()
	switch {
	case calling:
		// Two ticks cover the gap between a worker's signs of life.
		if silence.Seconds() <= call*float64(max(expect.Calls, 1))+(2*tick).Seconds() {
			return nil
		}
		return &Fault{Hung, fmt.Sprintf("hung: one call took over %.3g s (an endless loop? if it is only slow, raise --timeout)", call)}
	case request.Verb == List:
		allowed = listAllowance.Seconds()
	}
	if silence.Seconds() <= allowed {
		return nil
	}
	return &Fault{Hung, fmt.Sprintf("hung: no answer to %q in %.0f s", request.Verb, allowed)}
}
