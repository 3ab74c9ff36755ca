package kernelfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/internal/nvflags"
	"github.com/tensortop/tensortop/tensor"
)

// NoCard asks for a .cu file to be built, and never run. Opening its artifact compiles it, and checks its launches.
type NoCard struct {
	// Architecture, if zero, is the newest that the file's flags name, or else a default.
	Architecture nvflags.Architecture `json:"architecture"`
	// Reason says why it is not run.
	Reason string `json:"reason"`
}

// firstBlackwell is the default for a file that uses its tensor cores.
var firstBlackwell = nvflags.Architecture{Capability: 100}

func (n NoCard) settled(named []nvflags.Architecture, needsBlackwell bool) *NoCard {
	switch {
	case n.Architecture.Capability > 0:
	case len(named) > 0:
		n.Architecture = named[0]
	case needsBlackwell:
		n.Architecture = firstBlackwell
	default:
		n.Architecture = nvflags.Default
	}
	// Only machine code shows all that ptxas would refuse.
	n.Architecture.Virtual = false
	return &n
}

// unrun is the back end of a file that was only built. Its device's Detail says by what, and for what.
type unrun struct{ compiler, architecture string }

func (a *Artifact) openWithNoCard() (tensor.Backend, error) {
	if a.Source == nil {
		return unrun{a.Compiler, a.NoCard.Architecture.String()}, nil
	}
	cases, err := a.Cases()
	if err != nil {
		return nil, err
	}
	var launches []gpu.Launch
	for _, c := range cases {
		if a.Supports(c) == nil {
			planned, err := a.launches(c)
			if err != nil {
				return nil, err
			}
			// One launch of several may be empty, such as the one for a remainder.
			if !slices.Contains(c.Shape, 0) && !slices.ContainsFunc(planned, isTimedWork) {
				return nil, fmt.Errorf("%s: the grid is %v at %s, so nothing would run; round it up with ceil(), or add a require line", a.Name, planned[len(planned)-1].Grid, c)
			}
			launches = append(launches, planned...)
		}
	}
	build, err := gpu.CheckCUDA(a.Source.Source, a.NoCard.Architecture.Capability, launches)
	if errors.Is(err, gpu.ErrNoCompiler) {
		return nil, fmt.Errorf("%w: %w", tensor.ErrUnsupported, err)
	}
	if build != nil {
		if misfit := a.checkEntries(build.Entries); misfit != nil {
			return nil, newError(Signature, misfit.Error(), a.Dependencies)
		}
	}
	if err != nil {
		return nil, a.deviceError(err)
	}
	return unrun{build.Compiler, build.Architecture}, nil
}

func isTimedWork(l gpu.Launch) bool { return !l.Setup && !slices.Contains(l.Grid, 0) }

func (u unrun) Device() tensor.Device {
	return tensor.Device{Name: "no card", Kind: tensor.GPU, Detail: u.compiler + " for " + u.architecture}
}

func (unrun) Supports(tensor.Case) error {
	return fmt.Errorf("%w: the file was built with no card", tensor.ErrUnsupported)
}

func (u unrun) Prepare(p *tensor.Problem) (tensor.Kernel, error) { return nil, u.Supports(p.Case) }

func (unrun) Close() error { return nil }
