package worker

import (
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

// Contender is something that runs cases: a built-in back end, a user's kernel
// file, or a function of this program.
type Contender struct {
	name  string
	cases []tensor.Case
	spec  Spec
	// warnings go beside each of its results.
	warnings []string
}

// Name is what results call it, such as "cpu" or "mm.c".
func (c Contender) Name() string { return c.name }

// Cases lists what it was made for. A built-in back end has no list, and takes any.
func (c Contender) Cases() []tensor.Case { return c.cases }

// Warnings lists what a reader of its results should know, such as a loosened tolerance.
func (c Contender) Warnings() []string { return c.warnings }

// Builtin returns the contender for a back end such as "cpu" or "opencl:0".
func Builtin(name string) Contender { return Contender{name: name, spec: Spec{Backend: name}} }

// InProcess returns a contender that runs in this process, where it cannot be
// killed. Inputs, if any, write the data of each input; see [check.Setup].
func InProcess(name string, backend tensor.Backend, cases []tensor.Case, inputs []func(*tensor.Tensor)) Contender {
	return Contender{name: name, cases: cases, spec: Spec{local: &subject{backend: backend, cases: cases, inputs: inputs}}}
}

// Spec tells a worker what to open.
type Spec struct {
	Backend string `json:"backend"`
	Threads int    `json:"threads"`
	// Artifact, if set, is a kernel file to open; Backend is then its device, or empty.
	Artifact *kernelfile.Artifact `json:"artifact,omitempty"`
	// Lesson, if set, names a step of the demo's matmul.
	Lesson string `json:"lesson,omitempty"`

	local *subject
}

// subject is an open back end, with what is needed to run cases on it.
type subject struct {
	backend tensor.Backend
	rules   check.Rules
	// cases supply the ops that the catalogue lacks.
	cases  []tensor.Case
	inputs []func(*tensor.Tensor)
	// builtin kernels take any shape, so their time can be predicted from a smaller one.
	builtin bool
}

func (s Spec) open() (*subject, error) {
	if s.local != nil {
		return s.local, nil
	}
	if s.Lesson != "" {
		return s.openLesson()
	}
	if s.Artifact != nil {
		return s.openKernelFile()
	}
	backend, err := openBackend(s.Backend, s.Threads)
	if err != nil {
		return nil, err
	}
	return &subject{backend: backend, builtin: true}, nil
}

func (s *subject) caseOf(name string, shape tensor.Shape) (tensor.Case, error) {
	for _, c := range s.cases {
		if c.Op.Name == name {
			return tensor.NewCase(c.Op, shape)
		}
	}
	op, err := tensor.LookupOp(name)
	if err != nil {
		return tensor.Case{}, err
	}
	return tensor.NewCase(op, shape)
}

// HostFamily is the family of every back end that is not on a device.
const HostFamily = "cpu"

func openBackend(name string, threads int) (tensor.Backend, error) {
	if strings.Contains(name, ":") {
		return gpu.Open(name, threads)
	}
	return cpu.Open(name, threads)
}

func listFamily(family string, threads int) []tensor.Availability {
	if family == HostFamily {
		return cpu.List(threads)
	}
	return gpu.List(family)
}
