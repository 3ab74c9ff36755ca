// Package split separates the host code of a .cu, .cl or .metal file from its device code, so
// that each can go to a compiler that knows only one. Code is erased, and no line moves.
//
// Each of [ForCUDA], [WithoutReference] and [ForHost] returns the edits for each unit that it is given.
package split

import (
	"path"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

var deviceWords = []string{"__global__", "__device__", "__constant__", "__shared__", "__managed__"}

// erase removes the declarations that keep turns down.
func erase(units []*csource.Unit, keep func(csource.Declaration) bool) [][]csource.Edit {
	edits := make([][]csource.Edit, len(units))
	for i, unit := range units {
		for _, d := range unit.Declarations() {
			if !keep(d) {
				edits[i] = append(edits[i], d.Erase()...)
			}
		}
	}
	return edits
}

// ErasedNames lists what the declarations declare that the edits remove.
func ErasedNames(units []*csource.Unit, edits [][]csource.Edit) []string {
	var names []string
	for i, unit := range units {
		starts := map[int]bool{}
		for _, edit := range edits[i] {
			starts[edit.Start] = true
		}
		for _, d := range unit.Declarations() {
			if starts[d.Tokens[0].Start] {
				names = append(names, d.Names()...)
			}
		}
	}
	return names
}

func reached(d csource.Declaration, names map[string]bool) bool {
	return slices.ContainsFunc(d.Names(), func(name string) bool { return names[name] })
}

// withMacros adds the macros that stand for any of the words, such as a DEVICE_INLINE.
func withMacros(units []*csource.Unit, words []string) []string {
	words = slices.Clone(words)
	const deepestMacro = 4
	for range deepestMacro {
		for _, unit := range units {
			for _, line := range unit.Lines("define") {
				if lex.Has(line[3:], words...) && !slices.Contains(words, line[2].Text) {
					words = append(words, line[2].Text)
				}
			}
		}
	}
	return words
}

// ForCUDA keeps what is marked for the device, and the types and constants that it or the called names use.
// That leaves out a reference, so its name is not needed.
func ForCUDA(units []*csource.Unit, called []string, _ string) [][]csource.Edit {
	marks := withMacros(units, deviceWords)
	marked := func(d csource.Declaration) bool { return lex.Has(d.Head, marks...) }
	roots := slices.Clone(called)
	for _, unit := range units {
		for _, d := range unit.Declarations() {
			if marked(d) {
				for _, t := range d.Tokens {
					roots = append(roots, t.Text)
				}
			}
		}
	}
	// A host function may share its name with a kernel's variable; what it uses must not come along.
	usable := func(d csource.Declaration) bool {
		if d.Function != nil {
			return marked(d) || lex.Has(d.Head, "constexpr")
		}
		return marked(d) || lex.Has(d.Head, "const", "constexpr", "typedef", "using", "struct", "class", "union", "enum", "namespace")
	}
	used := csource.Reachable(units, roots, usable)
	return erase(units, func(d csource.Declaration) bool {
		directive := lex.Has(d.Head[:min(len(d.Head), 2)], "namespace") && !lex.Has(d.Head, "std", "thrust")
		return marked(d) || directive || usable(d) && reached(d, used)
	})
}

// WithoutReference removes a main, the reference function, and what only they use. It serves OpenCL and Metal, which mark no device code.
func WithoutReference(units []*csource.Unit, called []string, reference string) [][]csource.Edit {
	every := func(csource.Declaration) bool { return true }
	host, device := csource.Reachable(units, []string{reference, "main"}, every), csource.Reachable(units, called, every)
	return erase(units, func(d csource.Declaration) bool {
		return d.Function == nil || d.Function.Kernel || !reached(d, host) || reached(d, device)
	})
}

// ForHost keeps only what the called names use, and no header of CUDA's or Metal's.
func ForHost(units []*csource.Unit, called []string) [][]csource.Edit {
	usable := func(d csource.Declaration) bool {
		return lex.Has(d.Head, "__host__") || !lex.Has(d.Head, deviceWords...) && (d.Function == nil || !d.Function.Kernel)
	}
	used := csource.Reachable(units, called, usable)
	edits := erase(units, func(d csource.Declaration) bool {
		return usable(d) && reached(d, used) || lex.Join(d.Tokens) == "using namespace std;"
	})
	for i, unit := range units {
		for _, include := range unit.Includes() {
			if startsWithAny(include.Path, deviceHeaders) || startsWithAny(include.Path, runtimeHeaders) {
				edits[i] = append(edits[i], csource.Replace(include.Line, ""))
			}
		}
	}
	return edits
}

// deviceHeaders start the names of the headers that NVRTC or Metal can compile, and runtimeHeaders of the CUDA toolkit's others.
var (
	deviceHeaders  = []string{"cuda_fp", "cuda_bf16", "cuda_pipeline", "cuda_awbarrier", "cuda/", "mma.h", "cooperative_groups", "cub/", "curand_kernel", "metal_", "simd/"}
	runtimeHeaders = []string{"cuda.h", "cudaTypedefs.h", "cuda_runtime", "cusparse", "cusolver", "cufft", "nccl", "nvml", "mpi.h", "cuda_profiler", "cublas", "cudnn", "curand.h", "device_", "vector_types", "math_constants", "helper_", "nvToolsExt", "nvtx3/", "thrust/", "torch/", "ATen/", "c10/"}
	systemHeaders  = strings.Fields(`assert ctype dirent dlfcn errno fcntl fenv float getopt immintrin inttypes libgen limits locale malloc math memory omp pthread
		sched setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings time unistd wchar windows`)
)

func startsWithAny(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// HostOnly reports whether a header belongs to the host's standard library or to the CUDA
// runtime. A device's compiler has neither, and builds in the little that device code takes from them.
func HostOnly(include csource.Include) bool {
	name := include.Path
	standardCPP := path.Ext(name) == "" && !strings.Contains(name, "/") && !strings.HasPrefix(name, "metal_")
	return standardCPP || slices.Contains(systemHeaders, strings.TrimSuffix(name, ".h")) ||
		startsWithAny(name, runtimeHeaders) || startsWithAny(name, []string{"sys/", "bits/"})
}
