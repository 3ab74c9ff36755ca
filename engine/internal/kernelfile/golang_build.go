package kernelfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gopackage"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

func (goDriver) build(ctx context.Context, f *File, options Options) (*Artifact, error) {
	v := f.variantWith(options.Values, f.golang.constants())
	a := &Artifact{
		Name: f.Name, Language: f.Language, Values: v.values, Spec: v.spec, built: v,
		Rules:    check.Rules{Clear: v.spec.Clear, Tolerance: v.spec.Tolerance, AnyStream: true},
		Warnings: slices.Clone(f.warnings), Dependencies: f.Dependencies(), Digest: f.golang.digest(v.values),
	}
	if _, err := v.plan(a, options.Shapes); err != nil && (!options.EvenIfUnmet || !errors.Is(err, tensor.ErrUnsupported)) {
		return nil, err
	}
	if err := a.makeFolder(); err != nil {
		return nil, f.fail(Compile, err)
	}
	var group errgroup.Group
	var ofKernel, ofReference error
	group.Go(func() error { a.Go, _, ofKernel = f.golang.build(ctx, a.Folder, v.values, ""); return nil })
	group.Go(func() error { ofReference = f.buildReferenceOfGo(ctx, a); return nil })
	_ = group.Wait() // the kernel's error comes first, however late it is
	if err := cmp.Or(f.withGoCalls(ofKernel), ofReference); err != nil {
		_ = a.Close() // the build's own error says more
		if errors.Is(err, gopackage.ErrNoGo) {
			return nil, f.fail(NoCompiler, fmt.Errorf("cannot build %s: %w", f.Name, err))
		}
		return nil, f.failBuild(ctx, err)
	}
	a.Threaded = a.Go.Concurrent
	for i, warning := range a.Warnings {
		a.Warnings[i] = text.Plain(warning)
	}
	return a, nil
}

// buildReferenceOfGo gives a reference the default tuned values.
func (f *File) buildReferenceOfGo(ctx context.Context, a *Artifact) (err error) {
	switch {
	case f.goReference != nil:
		defaults := Values{}
		for _, t := range f.goReference.spec.Tunables {
			defaults[t.Name] = t.Values[0]
		}
		if a.GoReference, _, err = f.goReference.build(ctx, a.Folder, defaults, ""); err != nil {
			err = fmt.Errorf("the reference did not build:\n%w", err)
		}
	case f.pythonReference != nil:
		err = f.buildPythonReference(ctx, a, []string{guest.Torch}) // on the CPU, as the kernel is
	case f.reference != nil:
		a.Host, a.Reference = filepath.Join(a.Folder, toolchain.LibraryName("host")), filepath.Join(a.Folder, toolchain.LibraryName("reference"))
		err = cmp.Or(buildHost(ctx, a.Host), f.reference.buildReference(ctx, a, a.Reference))
	}
	return err
}

// build makes a program in a new folder under that one. The compiler's flags are added to the user's.
func (g *goFile) build(ctx context.Context, under string, values Values, compilerFlags string) (program *guest.GoProgram, log string, err error) {
	job := gopackage.Job{Edited: g.edited(values), Main: guest.GoFiles(), CompilerFlags: compilerFlags}
	job.Main["main.go"] = fmt.Sprintf(goMain, g.ImportPath())
	if job.Folder, err = os.MkdirTemp(under, "go-"); err != nil {
		return nil, "", err
	}
	program = &guest.GoProgram{Concurrent: g.Concurrent()}
	program.Files, program.Own = g.Names()
	if program.Executable, log, err = g.Build(ctx, job); err != nil {
		return nil, "", g.explain(err)
	}
	return program, log, nil
}

// digest leaves out comments, spacing and the files' names. The program would not do, since it holds its line numbers.
func (g *goFile) digest(values Values) string {
	if !g.Whole() {
		return rand.Text() // any two builds may differ in what was not read
	}
	sum := sha256.New()
	fmt.Fprintln(sum, values, g.spec.Flags, g.entry(values))
	for _, f := range slices.Concat(g.Files, g.Others) {
		if f.Go != nil {
			fmt.Fprintln(sum, f.Go.Code())
		} else {
			fmt.Fprintln(sum, f.Text)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// variantWith is [File.variant] for a language whose driver sets the values itself.
func (f *File) variantWith(chosen Values, constants map[string]string) *variant {
	spec := *f.spec
	v := &variant{File: f, values: Values{}, spec: &spec}
	for _, t := range spec.Tunables {
		v.values[t.Name] = cmp.Or(chosen[t.Name], t.Values[0])
	}
	maps.Copy(constants, v.values)
	v.fillConstants(constants)
	return v
}

// open starts the reference's guest too, since the programs may be removed once they are open.
func (goDriver) open(a *Artifact, target Target) (tensor.Backend, error) {
	if a.Reference != "" {
		if _, err := a.loadReference(); err != nil {
			return nil, fmt.Errorf("the reference: %w", err)
		}
	}
	if a.GoReference != nil {
		reference, err := a.openGo(a.GoReference, target)
		if err != nil {
			return nil, err
		}
		a.prepareReference = reference.Prepare
	}
	backend, err := a.openGo(a.Go, target)
	if err != nil {
		return nil, err
	}
	return backend, nil
}

func (a *Artifact) openGo(program *guest.GoProgram, target Target) (*guest.Backend, error) {
	return guest.OpenGo(*program, guest.Options{Threads: target.Threads, Call: func(c tensor.Case) (call guest.Call, err error) {
		// A reference also judges the other side of a race, and shapes that the kernel rules out.
		if program == a.Go {
			if err := a.Supports(c); err != nil {
				return call, err
			}
			for _, setup := range a.Spec.Setups() {
				call.SetupLines = append(call.SetupLines, setup.Text)
			}
		}
		for _, operand := range c.Operands {
			call.Names, call.Passed = append(call.Names, operand.Name), append(call.Passed, true)
		}
		call.Sizes = c.Sizes
		call.Scratch, call.Fills, err = a.scratch(c)
		return call, err
	}})
}
