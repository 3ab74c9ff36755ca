package gpu

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/gpu/internal/cuda"
	"github.com/tensortop/tensortop/gpu/internal/cudabuild"
	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/gpucode"
)

// CompileCUDA builds a source file for a compute capability such as 90. It needs no card and no driver.
func CompileCUDA(source Source, capability int) (*Build, error) {
	return CheckCUDA(source, capability, nil)
}

// CheckCUDA is [CompileCUDA], and also finds the mistakes in launches that need no card to
// see: arguments that do not fit, which are a [*SignatureError], and a grid, a block or shared
// memory that such a card would refuse. With those errors it returns the build too.
func CheckCUDA(source Source, capability int, launches []Launch) (*Build, error) {
	code, err := cudabuild.Compile(driver.Source(source), cudabuild.Target{Capability: capability})
	if err != nil {
		return nil, publicError(err)
	}
	build := publicBuild(source, code.Build)
	for _, launch := range launches {
		i := slices.Index(source.Entries, launch.Entry)
		if i < 0 {
			return &build, fmt.Errorf("%s is not among the source's entries", launch.Entry)
		}
		if _, _, err := (step{Launch: launch, params: code.Entries[i].Params}).match(); err != nil {
			return &build, err
		}
		geometry, err := launch.geometry()
		if err == nil && !slices.Contains(geometry.Grid[:], 0) {
			err = cuda.CheckLaunch(geometry, gpucode.DemandsOf(code.PTX, code.Symbols[i]), capability)
		}
		if err != nil {
			return &build, fmt.Errorf("%s: %w", launch.Entry, err)
		}
	}
	return &build, nil
}
