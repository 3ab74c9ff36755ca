package kernelfile

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/prototype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/split"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/starter"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/tensor"
)

// cFamily is the driver of C and of the languages built on it. Its fields are how they differ.
type cFamily struct {
	// compiler builds the file when it is built as a shared library.
	compiler toolchain.Dialect
	// sourceLanguages are those that a source line may name.
	sourceLanguages []Language
	words           starter.Words

	// howToExport says what puts a function among a library's exports.
	howToExport string

	// declarations is set for a language that only the user's build compiles. It gives
	// a file's functions in C. usualLibrary is where that build puts its library.
	declarations func(source string) string
	usualLibrary string

	// The rest is for the GPU languages.

	// hostLanguage is the language of the file's plain functions, such as a reference.
	hostLanguage Language
	// hostMacros let such a function use the language's own words.
	hostMacros string
	// deviceOnly erases what the device's compiler cannot build.
	deviceOnly func(units []*csource.Unit, called []string, reference string) [][]csource.Edit
	// needsBlock says that the API cannot choose a block size by itself.
	needsBlock bool
	// hostCheck, if set, allows a host function as the entry. It is the code that returns an error of its launches.
	hostCheck string
}

const exportInC = `it must not be static, and under -fvisibility=hidden it needs __attribute__((visibility("default")))`

var (
	rustDriver = cFamily{
		compiler: toolchain.C, sourceLanguages: []Language{C, CPP},
		declarations: prototype.Rust, usualLibrary: "../target/release/libNAME.so", howToExport: `#[unsafe(no_mangle)] pub extern "C" fn`,
	}
	zigDriver = cFamily{
		compiler: toolchain.C, sourceLanguages: []Language{C, CPP},
		declarations: prototype.Zig, usualLibrary: "../zig-out/lib/libNAME.so", howToExport: "export fn",
	}
	cDriver = cFamily{
		compiler: toolchain.C, sourceLanguages: []Language{C, CPP},
		words: starter.Words{Helper: "static ", Math: "#include <math.h>\n\n"}, howToExport: exportInC,
	}
	cppDriver = cFamily{
		compiler: toolchain.CXX, sourceLanguages: []Language{C, CPP},
		words: starter.Words{Helper: "static ", Math: "#include <cmath>\n\n"}, howToExport: exportInC,
	}
	openCLDriver = cFamily{
		sourceLanguages: []Language{OpenCL},
		words: starter.Words{
			Dialect: ctype.OpenCL, KernelMark: "__kernel ", Helper: "static ", Global: "__global ",
			ThreadIndex: [2]string{"get_global_id(0)", "get_global_id(1)"},
		},
		hostLanguage: C, deviceOnly: split.WithoutReference,
	}
	cudaDriver = cFamily{
		compiler: toolchain.CUDA, sourceLanguages: []Language{C, CPP, CUDA},
		words: starter.Words{
			Dialect: ctype.CUDA, KernelMark: "__global__ ", Helper: "__device__ ",
			ThreadIndex: [2]string{"blockIdx.x * blockDim.x + threadIdx.x", "blockIdx.y * blockDim.y + threadIdx.y"},
		},
		hostLanguage: CPP, deviceOnly: split.ForCUDA, needsBlock: true, howToExport: exportInC,
		hostCheck: "cudaError_t tensortop_status = cudaGetLastError();\nif (tensortop_status != cudaSuccess) return cudaGetErrorString(tensortop_status);\n",
	}
)

// c returns the driver of a language that is known to be of the C family.
func (l Language) c() *cFamily { return l.row().driver.(*cFamily) }

func (c *cFamily) starter(op *tensor.Op, shape tensor.Shape, dtype tensor.DType) (string, error) {
	if c.declarations != nil {
		return "", fmt.Errorf("there is no starter in this language; put these lines in the source of a shared library that exports run:\n%s", c.usualDirectives())
	}
	return starter.Write(starter.Request{Op: op, Shape: shape, DType: dtype, Words: c.words})
}

func (c *cFamily) usualDirectives() string {
	return "    // tensortop: op matmul\n    // tensortop: library " + c.usualLibrary
}

func isHeader(path string) bool {
	return slices.Contains([]string{".h", ".hpp", ".hh", ".hxx", ".cuh"}, extensionOf(path))
}

// languageOfFile also looks inside a header, which could be in any language.
func languageOfFile(f *sources.File) Language {
	language, _ := languageOf(f.Path)
	if !isHeader(f.Path) || language == CUDA {
		return language
	}
	switch {
	case f.Mentions("__global__"):
		return CUDA
	case f.Mentions("get_global_id", "get_local_id", "__kernel"):
		return OpenCL
	case f.Mentions("thread_position_in_grid", "threadgroup_position_in_grid"):
		return Metal
	case f.Mentions("template", "namespace", "constexpr", "static_cast", "reinterpret_cast", "nullptr", "std"):
		return CPP
	case f.Mentions("__cplusplus"):
		return language
	case f.Mentions(`"C"`, "class"):
		return CPP
	}
	for _, include := range f.Includes() {
		if filepath.Ext(include.Path) == "" {
			return CPP
		}
	}
	return language
}
