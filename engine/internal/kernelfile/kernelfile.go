// Package kernelfile turns a user's kernel file into something that can be checked and timed.
// docs/kernel-files.md describes the directives.
//
// In the parent, [Read] a file and [File.Build] it. The [Artifact] is plain data:
// send it to a worker, where [Artifact.Open] loads it as a back end.
// Each language is a row of the table in language.go, with its driver.
package kernelfile

import (
	"errors"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/native"
	"github.com/tensortop/tensortop/internal/text"
)

// Kind classifies the mistakes in a kernel file.
type Kind string

// The kinds of mistake.
const (
	Unreadable   Kind = "unreadable"
	NoDirectives Kind = "no-directives"
	BadDirective Kind = "bad-directive"
	// BadShape is a shape from outside the file that the op does not take.
	BadShape   Kind = "bad-shape"
	NoCompiler Kind = "no-compiler"
	Compile    Kind = "compile"
	Signature  Kind = "signature"
	// NoLibrary and BusyLibrary say that the user's own build has yet to make its library, or to finish it.
	NoLibrary   Kind = "no-library"
	BusyLibrary Kind = "busy-library"
)

// Error is why a file could not be read or built.
type Error struct {
	Kind Kind
	// Message may have several lines. It is safe to print.
	Message string
	// Dependencies are the files in which a change could fix it.
	Dependencies []string
	// Kernels is set for a file that has sections and was named without one. It has a name for each.
	Kernels []string
	// Suggestion is set if the message offers lines that have not been tried.
	Suggestion *Suggestion
	// partial is a file whose directives were read, though it failed after that.
	partial *File
}

func (e *Error) Error() string { return e.Message }

// IsBadInput reports whether err is a mistake in what was asked for, and not in the file's code.
func IsBadInput(err error) bool {
	mistake, ok := errors.AsType[*Error](err)
	return ok && (mistake.Kind == Unreadable || mistake.Kind == BadShape)
}

func newError(kind Kind, message string, dependencies []string) *Error {
	return &Error{Kind: kind, Message: text.PlainLines(strings.TrimSpace(message)), Dependencies: dependencies}
}

// ExplainDeath names the crash of a kernel, with its line where that is known, from the
// end of its worker's standard error. It reports false if that tells of no such crash.
func ExplainDeath(stderr string) (native.Crash, bool) {
	crash, ok := native.ExplainDeath(stderr)
	crash.Message = text.Plain(crash.Message)
	return crash, ok
}
