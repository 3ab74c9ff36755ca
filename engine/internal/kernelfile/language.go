package kernelfile

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/tensor"
)

// Language is what a kernel is written in.
type Language string

// The languages.
const (
	C      Language = "c"
	CPP    Language = "c++"
	OpenCL Language = "opencl"
	CUDA   Language = "cuda"
	Metal  Language = "metal"
	Python Language = "python"
	Rust   Language = "rust"
	Zig    Language = "zig"
	Go     Language = "go"
)

// driver does all that depends on a file's language.
type driver interface {
	// read parses the directives of a file whose text is known, and reads what they name.
	// A file with none takes those of fallback, which may be nil.
	read(ctx context.Context, f, fallback *File) error
	// build fills in a new artifact, in the parent. open runs in a worker.
	build(ctx context.Context, v *variant, a *Artifact, options Options) error
	open(a *Artifact, target Target) (tensor.Backend, error)
	// starter writes a working kernel. A nil op asks for an op of the user's own, and a nil shape for a quick one.
	starter(op *tensor.Op, shape tensor.Shape, dtype tensor.DType) (string, error)
}

type languageRow struct {
	name Language
	// extensions starts with the one that messages name.
	extensions []string
	// api is the family of back ends that the language runs on, or "" for the CPU.
	api    string
	driver driver
}

var languages = []languageRow{
	{C, []string{".c", ".h"}, "", &cDriver},
	{CPP, []string{".cpp", ".cc", ".cxx", ".c++", ".hpp", ".hh", ".hxx"}, "", &cppDriver},
	{OpenCL, sources.OpenCLExtensions, gpuapi.OpenCL, &openCLDriver},
	{CUDA, []string{".cu", ".cuh"}, gpuapi.CUDA, &cudaDriver},
	{Metal, []string{".metal"}, gpuapi.Metal, &metalDriver},
	{Python, []string{".py"}, "", pythonDriver{}},
	{Rust, []string{".rs"}, "", &rustDriver},
	{Zig, []string{".zig"}, "", &zigDriver},
	{Go, []string{".go"}, "", goDriver{}},
}

func (l Language) row() languageRow {
	for _, row := range languages {
		if row.name == l {
			return row
		}
	}
	return languageRow{}
}

// API returns the family of back ends that the language runs on, or "" for the CPU.
func (l Language) API() string { return l.row().api }

// InGuest reports whether the language's kernels run in a process of their own, and not in the worker.
func (l Language) InGuest() bool { return l == Python || l == Go }

// Comment is what starts a comment.
func (l Language) Comment() string {
	if l == Python {
		return "#"
	}
	return "//"
}

// extensionOf leaves out a version's and a kernel's suffix, which a real file may have too.
func extensionOf(path string) string {
	path, _, _ = versionstore.Split(kernelname.WithoutKernel(path))
	return strings.ToLower(filepath.Ext(path))
}

// languageOf goes by the extension. It takes a .h file for C.
func languageOf(path string) (Language, bool) {
	for _, row := range languages {
		if slices.Contains(row.extensions, extensionOf(path)) {
			return row.name, true
		}
	}
	return "", false
}

// Recognises reports whether an argument names a kernel file, going by its extension.
func Recognises(name string) bool {
	_, ok := languageOf(name)
	return ok
}

// extensionList names the usual extensions, for a message.
func extensionList() string {
	var list string
	for _, row := range languages {
		list += row.extensions[0] + ", "
	}
	return list + ".cuh or .h"
}
