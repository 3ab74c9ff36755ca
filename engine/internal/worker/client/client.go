// Package client is the parent's side of a worker: it starts one, sends it
// requests, enforces their deadlines, and explains its death. Start with [Start]
// and [Worker.Call], or with [StartRace].
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// tick is the unit in which deadlines are counted. Counting ticks, not
	// reading a clock, leaves out any time for which the parent was suspended.
	tick = 100 * time.Millisecond
	// setupAllowance is for everything but kernel calls: compiling, filling, references.
	setupAllowance = 5 * time.Minute
	// listAllowance is for a driver to start and name its devices.
	listAllowance = 30 * time.Second
	// estimateMargin allows for a case that overflows the cache, when the smaller one that predicted it did not.
	estimateMargin = 10
)

// Target is what a worker opens.
type Target struct {
	Name string
	Spec protocol.Spec
	// Serve, if set, answers requests in this process, and no child is started.
	// Its context ends when the worker is closed.
	Serve func(ctx context.Context, requests io.Reader, replies io.Writer)
	// Wrapper, if set, is a command that starts the child, such as a profiler. See [Worker.Finish].
	Wrapper []string
	// Folder, if set, is the child's working directory.
	Folder string
}

// Worker is the parent's handle on a worker. One goroutine at a time may call it.
type Worker struct {
	// Device is what the back end runs on.
	Device tensor.Device
	// Timeout is how long one call may take.
	Timeout time.Duration

	// reserved is the bytes that the worker last said it holds for its cases.
	reserved int64
	// hasGo says that it has been given a Go file.
	hasGo bool

	link    *link
	replies chan protocol.Reply
	gone    chan struct{}
	end     func() *protocol.Fault
}

// Start starts a worker and opens the target in it.
func Start(ctx context.Context, target Target, threads int, timeout time.Duration) (*Worker, error) {
	spec := target.Spec
	spec.Threads = threads
	w, err := spawn(target)
	if err != nil {
		return nil, err
	}
	w.Timeout = timeout
	reply, err := w.Call(ctx, protocol.Request{Verb: protocol.Open, Spec: &spec}, Expectation{})
	if err != nil {
		w.Close()
		return nil, err
	}
	w.Device = reply.Device
	return w, nil
}

// Find lists one family's devices from a worker, since even that loads drivers.
func Find(ctx context.Context, family string, threads int) ([]tensor.Availability, error) {
	w, err := spawn(Target{Name: family})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	reply, err := w.Call(ctx, protocol.Request{Verb: protocol.List, Family: family, Spec: &protocol.Spec{Threads: threads}}, Expectation{})
	return reply.Devices, err
}

func spawn(target Target) (*Worker, error) {
	var l *link
	var err error
	if target.Serve != nil {
		l = startInProcess(target.Serve)
	} else if l, err = startProcess(target.Name, target.Folder, target.Wrapper); err != nil {
		return nil, err
	}
	w := &Worker{link: l, replies: make(chan protocol.Reply), gone: make(chan struct{})}
	w.end = sync.OnceValue(func() *protocol.Fault {
		close(w.gone)
		return l.end()
	})
	go w.listen()
	return w, nil
}

func (w *Worker) listen() {
	defer close(w.replies)
	deliver := func(r protocol.Reply) bool {
		select {
		case w.replies <- r:
			return true
		case <-w.gone:
			return false
		}
	}
	if err := protocol.ReadMessages(w.link.out, deliver); err != nil {
		deliver(protocol.Reply{Fault: &protocol.Fault{Cause: protocol.Lost, Message: err.Error()}})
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
func (w *Worker) Close() { _ = w.end() }

// Finish lets the worker exit by itself, and waits for its wrapper to end too, or else for the context.
func (w *Worker) Finish(ctx context.Context) {
	defer w.Close()
	defer context.AfterFunc(ctx, w.Close)()
	_ = w.link.in.Close() // it fails only if the worker is gone
	for open := true; open; {
		_, open = <-w.replies
	}
}

// Expectation is what the parent knows of the calls that a request will make.
type Expectation struct {
	// Estimate is a built-in kernel's predicted time, which it gets on top of the timeout.
	Estimate time.Duration
	// Calls is the calls in one sample.
	Calls int
}

// Call sends a request and waits for its answer. A failure is a [*protocol.Fault], or
// the context's error; cancelling the context kills the worker.
func (w *Worker) Call(ctx context.Context, request protocol.Request, expect Expectation) (protocol.Reply, error) {
	sent := make(chan error, 1)
	w.hasGo = w.hasGo || request.LoadsGo()
	// A worker that has stopped reading blocks the write until it is killed, so the
	// write runs beside the loop that watches the deadline.
	go func() { sent <- json.NewEncoder(w.link.in).Encode(request) }()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	// A turn calls its kernel at once, and sends no notice first, which would disturb the timing.
	calling, silence := request.Budget > 0 && request.Verb != protocol.Roof, time.Duration(0)
	for {
		select {
		case err := <-sent:
			if err != nil {
				return protocol.Reply{}, w.end()
			}
		case reply, open := <-w.replies:
			switch {
			case !open:
				return protocol.Reply{}, w.end()
			case reply.Calling != nil:
				calling, silence = *reply.Calling, 0
				expect.Estimate = max(expect.Estimate, reply.Estimate)
			case reply.Fault == nil:
				if reply.Usage != nil {
					w.reserved = reply.Usage.Reserved
				}
				return reply, nil
			default:
				if reply.Fault.Cause == protocol.Lost {
					w.Close()
				}
				return reply, reply.Fault
			}
		case <-ticker.C:
			silence += tick
			if fault := cmp.Or(w.overdue(request, expect, calling, silence), w.overgrown()); fault != nil {
				w.locate(fault)
				w.Close()
				return protocol.Reply{}, fault
			}
		case <-ctx.Done():
			w.Close()
			return protocol.Reply{}, ctx.Err()
		}
	}
}

func (w *Worker) overdue(request protocol.Request, expect Expectation, calling bool, silence time.Duration) *protocol.Fault {
	call := w.Timeout.Seconds() + estimateMargin*expect.Estimate.Seconds()
	allowed := call + setupAllowance.Seconds()
	switch {
	case calling:
		// Two ticks cover the gap between a worker's heartbeats.
		if silence.Seconds() <= call*float64(max(expect.Calls, 1))+(2*tick).Seconds() {
			return nil
		}
		return &protocol.Fault{Cause: protocol.Hung, Message: fmt.Sprintf("hung: one call took over %s s (an endless loop? if it is only slow, raise --timeout)", units.Short(call))}
	case request.Verb == protocol.List:
		allowed = listAllowance.Seconds()
	}
	if silence.Seconds() <= allowed {
		return nil
	}
	return &protocol.Fault{Cause: protocol.Hung, Message: fmt.Sprintf("hung: no answer to %q in %s s", request.Verb, units.Short(allowed))}
}
