package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/text"
)

// SideFault is a fault, and whose it was.
type SideFault struct {
	*protocol.Fault
	Side protocol.Side
}

func (f *SideFault) Unwrap() error { return f.Fault }

// Race is the parent's handle on the worker of one race. Every failure of a
// call is a [*SideFault], or the context's error.
type Race struct {
	worker *Worker
	// activeSideFile is where the worker notes which side is running.
	activeSideFile *os.File
	calls          int
}

// StartRace returns as soon as the process exists, so it can start up during a compile.
// With serve, the race is in this process; see [Target].
func StartRace(timeout time.Duration, serve func(context.Context, io.Reader, io.Writer)) (*Race, error) {
	w, err := spawn(Target{Name: "race", Serve: serve})
	if err != nil {
		return nil, err
	}
	w.Timeout = timeout
	file, err := os.CreateTemp("", "tensortop-race-")
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("a race needs a temporary file (set %s to a folder with room): %w", text.TempVariable(), err)
	}
	return &Race{worker: w, activeSideFile: file}, nil
}

// Call is [Worker.Call] for the verbs of a race.
func (r *Race) Call(ctx context.Context, request protocol.Request) (protocol.Reply, error) {
	if request.Race != nil {
		request.Race.ActiveSideFile, r.calls = r.activeSideFile.Name(), request.Settings.Calls
	}
	reply, err := r.worker.Call(ctx, request, Expectation{Calls: r.calls})
	fault, ok := errors.AsType[*protocol.Fault](err)
	if !ok {
		return reply, err
	}
	var side [1]byte
	_, _ = r.activeSideFile.ReadAt(side[:], 0) // empty until a side has run, which reads as New
	return reply, &SideFault{fault, protocol.Side(side[0])}
}

// Close ends the worker.
func (r *Race) Close() {
	r.worker.Close()
	// Where an open file can be removed, the worker has done so already.
	_, _ = r.activeSideFile.Close(), os.Remove(r.activeSideFile.Name())
}
