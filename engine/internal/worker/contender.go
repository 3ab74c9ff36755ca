// Package worker runs one back end in a process of its own, so that a driver or
// a kernel can take down nothing else. The child is the same binary, and calls [Serve].
//
// This package says what there is to run, as a [Contender], and joins the two
// sides. Its packages client and server share only the package protocol.
package worker

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/engine/internal/worker/server"
	"github.com/tensortop/tensortop/tensor"
)

// Contender is something that runs cases: a built-in back end, a user's kernel
// file, or a function of this program.
type Contender struct {
	target  client.Target
	backend string
	cases   []tensor.Case
	// warnings go beside each of its results.
	warnings []string
	// inProcess is set for a contender in this process, and calling is then held during each call.
	inProcess *server.Implementation
	calling   *sync.Mutex
}

// Name is what results call it, such as "cpu" or "mm.c".
func (c Contender) Name() string { return c.target.Name }

// Cases lists what it was made for. A built-in back end has no list, and takes any.
func (c Contender) Cases() []tensor.Case { return c.cases }

// Warnings lists what a reader of its results should know, such as a loosened tolerance.
func (c Contender) Warnings() []string { return c.warnings }

// Backend names the built-in back end that it is, or on whose device it runs. It is empty for neither.
func (c Contender) Backend() string { return c.backend }

// TargetOf returns what a client needs to run c. It is no method, since users see those.
func TargetOf(c Contender) client.Target { return c.target }

// Builtin returns the contender for a back end such as "cpu" or "opencl:0".
func Builtin(name string) Contender {
	return Contender{target: client.Target{Name: name, Spec: protocol.Spec{Backend: name}}, backend: name}
}

// KernelFile returns the contender for a built kernel file. Backend names the
// device of a .cl or .cu file, such as "opencl:0", and is empty for any other.
// A Python file has chosen its own.
func KernelFile(name string, a *kernelfile.Artifact, backend string) Contender {
	backend = cmp.Or(backend, a.Backend())
	cases, _ := a.Cases() // the build has laid out every one
	warnings := slices.Clone(a.Warnings)
	if a.Rules.Tolerance > 0 {
		warnings = append(warnings, fmt.Sprintf("checked with tolerance %g", a.Rules.Tolerance))
	}
	target := client.Target{Name: name, Spec: protocol.Spec{Backend: backend, Artifact: a}}
	return Contender{target: target, backend: backend, cases: cases, warnings: warnings}
}

// YardstickOf returns what a kernel file is worth timing against; see [kernelfile.Artifact.Yardstick].
func YardstickOf(c Contender) (yardstick Contender, ok bool) {
	if a := c.target.Spec.Artifact; a != nil {
		if y := a.Yardstick(); y != nil {
			return KernelFile(y.Name, y, ""), true
		}
	}
	return Contender{}, false
}

// IsReference reports whether a contender is a kernel file's reference, from [YardstickOf].
func IsReference(c Contender) bool {
	a := c.target.Spec.Artifact
	return a != nil && a.Python != nil && a.Python.Reference
}

// Interpreted reports whether a contender runs under Triton's interpreter.
func Interpreted(c Contender) bool {
	a := c.target.Spec.Artifact
	return a != nil && a.Python != nil && a.Python.Program.Interpreted()
}

// registered is written only while packages are initialised.
var registered = map[string]*server.Implementation{}

// Register makes a back end that is compiled into this program available to its
// workers. Call it from an init function, which each worker runs too.
func Register(key string, backend tensor.Backend) {
	registered[key] = &server.Implementation{Backend: backend}
}

// Registered returns the contender for the back end that was registered under key.
func Registered(name, key string, cases ...tensor.Case) Contender {
	return Contender{target: client.Target{Name: name, Spec: protocol.Spec{Backend: key}}, cases: cases}
}

// Serve returns at once, unless this process was started as a worker. Then it never returns.
func Serve() {
	client.ProgramServes.Store(true)
	server.Main(registered)
}
