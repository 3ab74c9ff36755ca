package kernelfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gopackage"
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
	v := f.variant(options.Values)
	a := &Artifact{
		Name: f.Name, Language: f.Language, Values: v.values, Spec: v.spec,
		Rules:    check.Rules{Clear: v.spec.Clear, Tolerance: v.spec.Tolerance, AnyStream: true, OwnInputs: f.problem != nil},
		Warnings: slices.Clone(f.warnings), Dependencies: f.Dependencies(),
	}
	if err := f.Language.row().driver.build(ctx, v, a, options); err != nil {
		_ = a.Close() // the build's own error says more
		return nil, f.withOtherCalls(err)
	}
	a.addUntimed()
	a.Rules.ColumnMajor = f.columnMajorLines(a.Spec)
	for i, warning := range a.Warnings {
		a.Warnings[i] = text.Plain(warning)
	}
	return a, nil
}

// plan settles the shapes, and evaluates every expression at each. It returns the launches, as text to digest.
func (v *variant) plan(a *Artifact, options Options) (launches string, err error) {
	shapes, kind := options.Shapes, BadShape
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
	if len(refusals) == len(shapes) && !options.EvenIfUnmet {
		return "", refusals[0]
	}
	return launches, nil
}

func (a *Artifact) makeFolder() error {
	if a.Folder != "" {
		return nil
	}
	folder, err := os.MkdirTemp("", "tensortop-")
	if err != nil {
		return fmt.Errorf("cannot make a folder to build in; set %s to one that can be written: %w", text.TempVariable(), err)
	}
	a.Folder, err = filepath.Abs(folder)
	return err
}

func (a *Artifact) libraryPath(stem string) string {
	return filepath.Join(a.Folder, toolchain.LibraryName(stem))
}

func (f *File) failBuild(ctx context.Context, err error) error {
	var missing toolchain.Missing
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &missing), guest.IsMissing(err), errors.Is(err, gopackage.ErrNoGo):
		return f.fail(NoCompiler, fmt.Errorf("cannot build %s: %w", f.Name, err))
	}
	return f.fail(Compile, err)
}
