package kernelfile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// Options choose what to build.
type Options struct {
	// Values are tuned values. A name that is left out takes its default.
	Values Values
	// Shapes, if any, replace the file's.
	Shapes []tensor.Shape
	// EvenIfUnmet builds a file whose every shape breaks a require, for each to be reported as unsupported.
	EvenIfUnmet bool
	// Backends are those that the user named. They choose the device of PyTorch's arrays.
	Backends []string
	// NoCard, if set, is for a .cu file that will not be run.
	NoCard *NoCard
}

// Build compiles the file as it was read. It is safe for concurrent use. A mistake is an
// [*Error]. If every shape breaks a require, the error wraps [tensor.ErrUnsupported] instead.
//
// A device's compiler runs only in a worker, so its errors come from [Artifact.Open].
func (f *File) Build(ctx context.Context, options Options) (*Artifact, error) {
	a, err := f.Language.row().driver.build(ctx, f, options)
	if err != nil {
		return nil, f.withOtherCalls(err)
	}
	a.addUntimed()
	a.Rules.ColumnMajor = f.columnMajorLines(a.Spec)
	return a, nil
}

func (*cFamily) build(ctx context.Context, f *File, options Options) (*Artifact, error) {
	v := f.variant(options.Values)
	a := &Artifact{
		Name: f.Name, Language: f.Language, Values: v.values, Spec: v.spec,
		Rules:    check.Rules{Clear: v.spec.Clear, Tolerance: v.spec.Tolerance, AnyStream: true},
		Warnings: slices.Clone(f.warnings), Dependencies: f.Dependencies(),
	}
	if f.Language == CUDA {
		if err := v.settleCUDAFlags(ctx, a, options.NoCard); err != nil {
			return nil, f.fail(BadDirective, err)
		}
	}
	launches, err := v.plan(a, options.Shapes)
	if err != nil && (!options.EvenIfUnmet || !errors.Is(err, tensor.ErrUnsupported)) {
		return nil, err
	}
	warnings, err := v.checkPointers()
	if err != nil {
		return nil, f.fail(Signature, err)
	}
	a.Warnings = append(a.Warnings, warnings...)
	if f.onDevice() {
		a.Source, err = v.deviceSource()
		if err != nil {
			return nil, f.fail(Compile, err)
		}
		a.Digest = a.Source.digest()
		if err := v.offerComputed(a); err != nil {
			_ = a.Close() // the copy's own error says more
			return nil, f.fail(Compile, err)
		}
	}
	if a.Source == nil || f.reference != nil {
		if err := v.buildLibraries(ctx, a); err != nil {
			_ = a.Close() // the build's own error says more
			return nil, f.failBuild(ctx, err)
		}
	}
	if f.pythonReference != nil {
		if f.Language.API() == "" {
			options.Backends = []string{guest.Torch} // on the CPU, as the kernel is
		}
		if err := f.buildPythonReference(ctx, a, options.Backends); err != nil {
			_ = a.Close()
			return nil, f.failBuild(ctx, err)
		}
	}
	if err := a.keepBuilds(); err != nil {
		return nil, f.failBuild(ctx, err)
	}
	sum := sha256.Sum256([]byte(a.Digest + launches))
	a.Digest = hex.EncodeToString(sum[:16])
	for i, warning := range a.Warnings {
		a.Warnings[i] = text.Plain(warning)
	}
	return a, nil
}

// plan settles the shapes, and evaluates every expression at each. It returns the launches, as text to digest.
func (v *variant) plan(a *Artifact, override []tensor.Shape) (launches string, err error) {
	shapes, kind := override, BadShape
	if len(shapes) == 0 {
		shapes, kind = v.spec.Shapes, BadDirective
	}
	if len(shapes) == 0 {
		shapes = []tensor.Shape{nil}
	}
	var refusals []error
	for _, shape := range shapes {
		c, err := a.Case(shape)
		if err != nil {
			return "", v.fail(kind, err)
		}
		a.Shapes = append(a.Shapes, c.Shape)
		if err = a.Supports(c); errors.Is(err, tensor.ErrUnsupported) {
			refusals = append(refusals, err)
			continue
		}
		if err == nil {
			_, _, err = a.scratch(c)
		}
		if err == nil && v.onDevice() {
			planned, failure := a.launches(c)
			launches, err = launches+fmt.Sprint(planned), failure
		}
		if err != nil {
			return "", v.fail(BadDirective, err)
		}
	}
	if len(refusals) == len(shapes) {
		return "", refusals[0]
	}
	return launches, nil
}

func (a *Artifact) makeFolder() (err error) {
	if a.Folder != "" {
		return nil
	}
	if a.Folder, err = os.MkdirTemp("", "tensortop-"); err != nil {
		return fmt.Errorf("cannot make a folder to build in; set TMPDIR to one that can be written: %w", err)
	}
	a.Folder, err = filepath.Abs(a.Folder)
	return err
}

// buildLibraries builds the host, the kernel and the reference side by side.
func (v *variant) buildLibraries(ctx context.Context, a *Artifact) (err error) {
	if err := a.makeFolder(); err != nil {
		return err
	}
	var group errgroup.Group
	var errs [3]error
	start := func(i int, path *string, stem string, build func(path string) error) {
		*path = filepath.Join(a.Folder, toolchain.LibraryName(stem))
		group.Go(func() error { errs[i] = build(*path); return nil })
	}
	if a.Source == nil {
		start(0, &a.Library, "kernel", func(string) error { return v.buildKernel(ctx, a) })
	}
	if v.reference != nil {
		start(1, &a.Reference, "reference", func(path string) error { return v.reference.buildReference(ctx, a, path) })
	}
	start(2, &a.Host, "host", func(path string) error { return buildHost(ctx, path) })
	_ = group.Wait() // the kernel's error comes first, however late it is
	return cmp.Or(errs[:]...)
}

func (f *File) failBuild(ctx context.Context, err error) error {
	var missing toolchain.Missing
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &missing), guest.IsMissing(err):
		return f.fail(NoCompiler, fmt.Errorf("cannot build %s: %w", f.Name, err))
	}
	return f.fail(Compile, err)
}
