// Package engine measures tensor ops: checked first, then timed, each back end
// in a worker process of its own.
//
// [Run] measures cases and returns their figures. [NewMonitor] keeps measuring
// them, and gives a [Snapshot] on request. A program that uses either must
// call [ServeWorker] first. [Benchmark] and [Profile] time a Go [Function] in
// the caller's own process, and need no worker.
package engine

import (
	"fmt"

	"github.com/tensortop/tensortop/engine/internal/worker"
)

// ServeWorker must be the first call in main, or in TestMain. A worker is this
// same program started again: there the call never returns, and here it does at once.
func ServeWorker() { worker.Serve() }

// Contender is something measured beside the built-in back ends: a kernel
// file, or a Go function.
type Contender = worker.Contender

// InputError is a fault in what was asked for, rather than in a kernel or a device.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }

func (e *InputError) Unwrap() error { return e.Err }

func badInput(format string, args ...any) error {
	return &InputError{fmt.Errorf(format, args...)}
}
