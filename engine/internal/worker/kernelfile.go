package worker

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/tensor"
)

// KernelFile returns the contender for a built kernel file. Backend names the
// device of a .cl or .cu file, such as "opencl:0", and is empty for any other.
func KernelFile(name string, a *kernelfile.Artifact, backend string) Contender {
	cases, _ := a.Cases() // the build has laid out every one
	warnings := slices.Clone(a.Warnings)
	if a.Rules.Tolerance > 0 {
		warnings = append(warnings, fmt.Sprintf("checked with tolerance %g", a.Rules.Tolerance))
	}
	return Contender{name: name, cases: cases, warnings: warnings, spec: Spec{Backend: backend, Artifact: a}}
}

// Backend names the built-in back end that it is, or on whose device it runs. It is empty for neither.
func (c Contender) Backend() string { return c.spec.Backend }

// sharedDevices holds the devices that kernel files have opened, by name, so
// that two versions in one worker meet the same context and the same queue.
var sharedDevices sync.Map

func (s Spec) openKernelFile() (*subject, error) {
	cases, err := s.Artifact.Cases()
	if err != nil {
		return nil, err
	}
	target := kernelfile.Target{Threads: s.Threads}
	if device, open := sharedDevices.Load(s.Backend); open {
		target.Device = device.(tensor.Backend)
	} else if s.Backend != "" {
		if target.Device, err = openBackend(s.Backend, s.Threads); err != nil {
			return nil, err
		}
		sharedDevices.Store(s.Backend, target.Device)
	}
	backend, err := s.Artifact.Open(target)
	if err != nil {
		return nil, err
	}
	return &subject{backend: backend, rules: s.Artifact.Rules, cases: cases}, nil
}
