package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/tensor"
)

func loaded(t *testing.T, c Contender, timeout time.Duration) *Worker {
	t.Helper()
	w, err := Start(t.Context(), c, 1, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	if _, err := w.Call(t.Context(), Request{Verb: Load, Op: "relu", Shape: tensor.Shape{1000}}, Expectation{}); err != nil {
		t.Fatal(err)
	}
	return w
}

func wantFault(t *testing.T, w *Worker, request Request, cause Cause, words string) {
	t.Helper()
	_, err := w.Call(t.Context(), request, Expectation{})
	if err == nil || FaultOf(err).Cause != cause || !strings.Contains(err.Error(), words) {
		t.Errorf("%s gave %v, want a fault %q with %q", request.Verb, err, cause, words)
	}
}

var oneTurn = Request{Verb: Turn, Budget: time.Millisecond}

func TestNothingIsTimedBeforeItsCheck(t *testing.T) {
	w := loaded(t, InProcess("empty", backendtest.Func(func(*tensor.Problem) error { return nil }), nil, nil), time.Minute)
	wantFault(t, w, oneTurn, Failed, "only after it passes")
	wantFault(t, w, Request{Verb: Check}, Wrong, "never written")
	wantFault(t, w, oneTurn, Failed, "only after it passes")
}

func TestAProcessChecksTimesAndFrees(t *testing.T) {
	w := loaded(t, Builtin("go"), time.Minute)
	for _, request := range []Request{{Verb: Check}, oneTurn, {Verb: Finish}} {
		if reply, err := w.Call(t.Context(), request, Expectation{}); err != nil || reply.Usage.Allocated != 8000 {
			t.Fatalf("%s gave %+v, %v", request.Verb, reply, err)
		}
	}
	if reply, err := w.Call(t.Context(), Request{Verb: Drop}, Expectation{}); err != nil || *reply.Usage != (Usage{Peak: 8000}) {
		t.Errorf("dropping gave %+v, %v", reply.Usage, err)
	}
}

func TestAWorkerEndsWithItsInput(t *testing.T) {
	w := loaded(t, Builtin("go"), time.Minute)
	if err := w.link.in.Close(); err != nil {
		t.Fatal(err)
	}
	if reply, open := <-w.replies; open {
		t.Errorf("it went on to say %+v", reply)
	}
}

func TestAnEndlessCallHasHung(t *testing.T) {
	endless := backendtest.Func(func(*tensor.Problem) error { <-t.Context().Done(); return nil })
	w := loaded(t, InProcess("endless", endless, nil, nil), time.Millisecond)
	if wantFault(t, w, Request{Verb: Check}, Hung, "--timeout"); w.Alive() {
		t.Error("the worker is still alive")
	}
}

func TestCancellingEndsACallInFlight(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	endless := backendtest.Func(func(*tensor.Problem) error { cancel(); <-t.Context().Done(); return nil })
	w := loaded(t, InProcess("endless", endless, nil, nil), time.Hour)
	if _, err := w.Call(ctx, Request{Verb: Check}, Expectation{}); !errors.Is(err, context.Canceled) || w.Alive() {
		t.Errorf("got %v; alive: %v", err, w.Alive())
	}
}

func TestALostDeviceOrAPanicEndsTheWorker(t *testing.T) {
	for words, kernel := range map[string]backendtest.Func{
		"faulted":     func(*tensor.Problem) error { return tensor.ErrDeviceLost },
		"panic: oops": func(*tensor.Problem) error { panic("oops") },
	} {
		w := loaded(t, InProcess("lost", kernel, nil, nil), time.Minute)
		if wantFault(t, w, Request{Verb: Check}, Lost, words); w.Alive() {
			t.Errorf("%s: the worker is still alive", words)
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(`{"turn":{"calls":1,"latency":"AAAAAAAA8D8="},"usage":{"peak_bytes":4}}` + "\n" + `{"calling":true}`)
	f.Fuzz(func(t *testing.T, stream string) {
		_ = readMessages(strings.NewReader(stream), func(reply Reply) bool { // garbage may be refused
			again, err := json.Marshal(reply)
			if err != nil || readMessages(bytes.NewReader(again), func(Reply) bool { return true }) != nil {
				t.Errorf("%q was accepted, but does not survive being sent: %v", stream, err)
			}
			return true
		})
	})
}

func FuzzRequests(f *testing.F) {
	f.Add(`{"verb":"turn","slot":3,"budget_ns":1}`)
	f.Add(`{"verb":"trial","op":"relu","shape":[3],"trial":-1}`)
	f.Add(`{"verb":"load","op":"matmul","shape":[-1]}`)
	f.Fuzz(func(t *testing.T, line string) {
		var request Request
		if json.Unmarshal([]byte(line), &request) != nil || request.Spec != nil || request.Shape == nil && request.Op != "" || len(request.Inputs) > 0 {
			return // these would load drivers, default shapes or files
		}
		h := newHost(io.Discard)
		defer h.close()
		h.subject = &subject{backend: refusing{}}
		if _, err := h.answer(request); err != nil && FaultOf(err).Cause == Lost {
			t.Errorf("%q: %v", line, err)
		}
	})
}

// refusing keeps fuzzed shapes from being allocated.
type refusing struct{ backendtest.Func }

func (refusing) Supports(tensor.Case) error { return tensor.ErrUnsupported }
