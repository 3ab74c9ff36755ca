package kernelfile

import (
	"context"
	"errors"
	"regexp"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/pysource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/internal/kernelname"
)

// Kernels returns a name that [Read] takes for each kernel of a file, such as "mm.c#tiled". For a
// file with no kernel sections, one that cannot be read, and a name that has chosen, it is the name alone.
func Kernels(ctx context.Context, name string) []string {
	if _, kernel := kernelname.Cut(name); kernel != "" {
		return []string{name}
	}
	if kernels := sources.KernelsWithVersion(name); kernels != nil {
		return withKernels(name, kernels)
	}
	// Reading a whole tree is slow beside a look at one file.
	if content, _ := Peek(ctx, name); !mayHaveSections.MatchString(content) {
		return []string{name}
	}
	_, err := Read(ctx, name)
	if mistake, ok := errors.AsType[*Error](err); ok && mistake.Kernels != nil {
		return mistake.Kernels
	}
	return []string{name}
}

var mayHaveSections = regexp.MustCompile(`(?i)tensortop[^\w\n]+kernel`)

// fileName and kernelName are the two parts of FILE#NAME.
func (f *File) fileName() string {
	file, _ := kernelname.Cut(f.Name)
	return file
}

func (f *File) kernelName() string {
	_, kernel := kernelname.Cut(f.Name)
	return kernel
}

// failReading tells a mistake in the name that was asked for from one in the directives.
func (f *File) failReading(err error) *Error {
	if unchosen, ok := errors.AsType[*directive.Unchosen](err); ok {
		mistake := f.fail(Unreadable, err)
		mistake.Kernels = withKernels(f.Name, unchosen.Kernels)
		return mistake
	}
	if errors.Is(err, directive.ErrNoKernel) {
		return f.fail(Unreadable, err)
	}
	mistake := f.fail(BadDirective, err)
	if f.spec != nil {
		mistake.partial = f
	}
	return mistake
}

func withKernels(file string, kernels []string) (names []string) {
	for _, kernel := range kernels {
		names = append(names, kernelname.Join(file, kernel))
	}
	return names
}

var mayHaveDirectives = regexp.MustCompile(`(?i)tensortop[^\w\n]*:`)

// Peek returns a file's own text, and whether it may hold a kernel. It is much cheaper than [Read], which decides.
func Peek(ctx context.Context, name string) (content string, mayBeKernel bool) {
	language, known := languageOf(name)
	if !known {
		return "", false
	}
	if origin, path, err := sources.Locate(ctx, name); err == nil {
		content, _ = origin.Read(ctx, path) // what cannot be read holds no kernel
	}
	return content, mayHaveDirectives.MatchString(content) || language == Python && conventionOf(pysource.Scan(content)) != ""
}
