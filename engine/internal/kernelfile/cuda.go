package kernelfile

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/internal/nvflags"
	"github.com/tensortop/tensortop/internal/toolkit"
)

// settleCUDAFlags rewrites a .cu file's flags for the compiler that will get them.
func (v *variant) settleCUDAFlags(ctx context.Context, a *Artifact, noCard *NoCard) error {
	flags := nvflags.Join(v.spec.Flags)
	named, rest, err := nvflags.Architectures(flags)
	if err != nil {
		return fmt.Errorf("%s: %w", v.Name, err)
	}
	if noCard != nil {
		a.NoCard = noCard.settled(named, v.anyText(blackwellOnly.MatchString))
		named, flags = []nvflags.Architecture{a.NoCard.Architecture}, append(slices.Clip(rest), "-arch="+a.NoCard.Architecture.String())
	}
	if v.onHost() {
		if err := toolkit.CheckPaths(slices.Concat(v.tree.Paths(), v.tree.Search)...); err != nil {
			return err
		}
		flags = v.hostFunctionFlags(ctx, a, flags, named, rest)
	}
	v.spec.Flags = flags
	return nil
}

var blackwellOnly = regexp.MustCompile(`\btcgen05\.`)

func (f *File) anyText(matches func(string) bool) bool {
	return slices.ContainsFunc(f.files(), func(file *sources.File) bool { return matches(file.Text) })
}

// hostFunctionFlags also notes the compiler. named and rest are the two parts of flags.
func (v *variant) hostFunctionFlags(ctx context.Context, a *Artifact, flags []string, named []nvflags.Architecture, rest []string) []string {
	// Without nvcc, the build says what is missing.
	nvcc, err := toolkit.FindNVCC(ctx, math.MaxInt)
	a.Compiler = strings.TrimSpace("nvcc " + nvcc.Version)
	if err == nil && v.anyText(nvflags.IsSpecific) {
		named = specificTo(ctx, nvcc, a.NoCard, named)
	}
	if slices.ContainsFunc(named, func(arch nvflags.Architecture) bool { return arch.Suffix != "" }) {
		flags = rest
		for _, arch := range named {
			flags = append(flags, arch.Flag())
			if arch.Suffix == "" && !arch.Virtual {
				arch.Virtual = true // for newer cards, as -arch would have it
				flags = append(flags, arch.Flag())
			}
		}
	}
	if a.NoCard != nil {
		// There may be no driver to link to, and the library is never loaded.
		a.NoCard.Architecture, flags = named[0], slices.DeleteFunc(flags, func(flag string) bool { return flag == "-lcuda" })
	} else if v.callsDriver() && !slices.Contains(flags, "-lcuda") {
		flags = append(flags, "-lcuda")
	}
	return nvflags.ForLibrary(flags)
}

// specificTo turns sm_90 into sm_90a, and its like, for the cards that the code will run on.
func specificTo(ctx context.Context, nvcc toolkit.NVCC, noCard *NoCard, named []nvflags.Architecture) []nvflags.Architecture {
	if noCard != nil {
		return []nvflags.Architecture{noCard.Architecture.Specific()}
	}
	cards := nvcc.Native(ctx)
	if len(named) == 0 {
		for _, capability := range cards {
			named = append(named, nvflags.Architecture{Capability: capability})
		}
	}
	for i, arch := range named {
		if slices.Contains(cards, arch.Capability) {
			named[i] = arch.Specific()
		}
	}
	return slices.Compact(named)
}

var driverFunction = regexp.MustCompile(`^cu(TensorMap|Init$|Ctx|Device|Mem|Module|Func|Launch|Stream|Event|Get|Occupancy|Pointer|Graph)`)

// callsDriver reports whether the code calls a function of the driver's library, which nvcc does not link by itself.
func (f *File) callsDriver() bool {
	return slices.ContainsFunc(f.files(), func(file *sources.File) bool {
		for i, token := range file.Code[:max(len(file.Code)-1, 0)] {
			if token.Kind == lex.Name && file.Code[i+1].Text == "(" && driverFunction.MatchString(token.Text) {
				if _, own := f.function(token.Text); !own {
					return true
				}
			}
		}
		return false
	})
}

// keepBuilds gives the workers that open a .cu file a folder in which to share what they compile.
func (a *Artifact) keepBuilds() error {
	if a.Language != CUDA || a.Source == nil {
		return nil
	}
	err := a.makeFolder()
	a.Source.WorkDir = a.Folder
	return err
}

// tensorMapError explains an entry that a call line cannot launch, or is nil.
func (a *Artifact) tensorMapError(entries []gpu.Entry) error {
	for _, entry := range entries {
		for i, name := range entry.Types {
			if strings.HasPrefix(name, "CUtensorMap") && entry.Params[i] != "pointer" {
				return fmt.Errorf("%s: %s takes a CUtensorMap as argument %d, which a call line cannot give.\n"+
					"Write a host function that fills one with cuTensorMapEncodeTiled and launches the kernel. Then call that, and remove the grid, block and shared lines", a.Name, entry.Name, i+1)
			}
		}
	}
	return nil
}
