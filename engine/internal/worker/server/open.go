package server

import (
	"cmp"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/backends"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// Implementation is an open back end, with what is needed to run cases on it.
type Implementation struct {
	Backend tensor.Backend
	// Cases supply the ops that the catalogue lacks.
	Cases []tensor.Case
	// Inputs, if any, write the data of each input; see [check.Setup].
	Inputs []func(*tensor.Tensor)

	rules check.Rules
	// builtin kernels take any shape, so their time can be predicted from a smaller one.
	builtin bool
}

func (srv *server) open(spec protocol.Spec) (*Implementation, error) {
	if spec.Artifact != nil {
		return openKernelFile(spec, srv.stillWorking)
	}
	if supplied := srv.supplied[spec.Backend]; supplied != nil {
		return supplied, nil
	}
	backend, err := backends.Open(spec.Backend, spec.Threads)
	if err != nil {
		return nil, err
	}
	return &Implementation{Backend: backend, builtin: true, rules: check.Rules{AnyStream: backends.InPython(spec.Backend)}}, nil
}

// sharedDevices holds the devices that kernel files have opened, by name, so
// that two versions in one worker use the same context and the same queue.
var sharedDevices sync.Map

func openKernelFile(s protocol.Spec, working func()) (*Implementation, error) {
	cases, err := s.Artifact.Cases()
	if err != nil {
		return nil, err
	}
	target := kernelfile.Target{Threads: s.Threads, Working: working}
	if device, open := sharedDevices.Load(s.Backend); open {
		target.Device = device.(tensor.Backend)
	} else if s.Artifact.API() != "" && s.Artifact.NoCard == nil {
		target.Device, err = backends.Open(s.Backend, s.Threads)
		if err != nil {
			return nil, err
		}
		sharedDevices.Store(s.Backend, target.Device)
	}
	backend, err := s.Artifact.Open(target)
	if err != nil {
		return nil, err
	}
	return &Implementation{Backend: backend, rules: s.Artifact.Rules, Cases: cases}, nil
}

// caseOf prefers the back end's own op of that name and type to the catalogue's.
func (s *Implementation) caseOf(r protocol.Request) (tensor.Case, error) {
	dtype := cmp.Or(r.DType, tensor.F32)
	for _, c := range s.Cases {
		if c.Op.Name == r.Op && c.DType() == dtype {
			return tensor.NewCase(c.Op, r.Shape)
		}
	}
	dtypes := r.Mix
	if dtypes == nil {
		dtypes = []tensor.DType{dtype}
	}
	op, err := tensor.LookupOp(r.Op)
	if err == nil {
		op, err = op.As(dtypes...)
	}
	if err != nil {
		return tensor.Case{}, err
	}
	return tensor.NewCase(op, r.Shape)
}
