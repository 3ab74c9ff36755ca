package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine"
)

// The exit codes. Scripts depend on them.
const (
	exitOK          = 0
	exitRegression  = 1
	exitBadInput    = 2
	exitFailed      = 3
	exitOwnFault    = 4
	exitInterrupted = 130
	exitReaderLeft  = 141 // what a shell reports for SIGPIPE
)

// exitError carries an exit code. Any other error of a command is bad input.
type exitError struct {
	code int
	// err is nil when the output has already said it all.
	err error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// exitWith ends a command with that code, and prints err unless it is nil.
func exitWith(code int, err error) error { return &exitError{code, err} }

// failure is for an error of the engine's: bad input stays that, and anything else is a kernel's fault.
func failure(err error) error {
	if _, bad := errors.AsType[*engine.InputError](err); err == nil || bad {
		return err
	}
	return exitWith(exitFailed, err)
}

// ownFault reports a recovered panic.
func ownFault(cause any) error {
	return exitWith(exitOwnFault, fmt.Errorf("this is a fault in tensortop %s; please report it: %v", engine.Version(), cause))
}

// printed reports a result that could not be written, as on a full disk.
func printed(err error) error {
	if err == nil {
		return nil
	}
	return exitWith(exitFailed, fmt.Errorf("cannot write the output: %w", err))
}

// conclude prints a command's error, and returns its exit code.
func (a *app) conclude(ctx context.Context, err error) int {
	if err == nil {
		return exitOK
	}
	code := codeOf(err)
	if errors.Is(context.Cause(ctx), errReaderLeft) && code != exitOwnFault {
		return exitReaderLeft
	}
	if ctx.Err() != nil && code != exitOwnFault {
		code = exitInterrupted
	}
	if !unspoken(err) {
		a.say("tensortop: %v", err)
	}
	return code
}

// firstOf keeps every error's message, under the exit code of the first.
func firstOf(errs ...error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) == 0 {
		return nil
	}
	code := codeOf(errs[0])
	return exitWith(code, errors.Join(slices.DeleteFunc(errs, unspoken)...))
}

func codeOf(err error) int {
	if coded, ok := errors.AsType[*exitError](err); ok {
		return coded.code
	}
	return exitBadInput
}

// unspoken reports whether an error has nothing to add to the output.
func unspoken(err error) bool { return err.Error() == "" || errors.Is(err, context.Canceled) }
