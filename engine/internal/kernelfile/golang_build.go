package kernelfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gopackage"
	"github.com/tensortop/tensortop/tensor"
)

func (goDriver) build(ctx context.Context, v *variant, a *Artifact, options Options) (err error) {
	a.built, a.Digest = v, v.golang.digest(v.values)
	if _, err := v.plan(a, options); err != nil {
		return err
	}
	if err := a.makeFolder(); err != nil {
		return v.fail(Compile, err)
	}
	var group sync.WaitGroup
	var ofReference error
	group.Go(func() { ofReference = v.buildReferenceOfGo(ctx, a) })
	a.Go, _, err = v.golang.build(ctx, a.Folder, v.values, "")
	group.Wait()
	if err := cmp.Or(v.withGoCalls(err), ofReference); err != nil {
		return v.failBuild(ctx, err)
	}
	a.Threaded = a.Go.Concurrent
	return nil
}

// buildReferenceOfGo gives a reference the default tuned values.
func (f *File) buildReferenceOfGo(ctx context.Context, a *Artifact) (err error) {
	switch {
	case f.goReference != nil:
		defaults := Values{}
		for _, t := range f.goReference.spec.Tunables {
			defaults[t.Name] = t.Values[0]
		}
		a.GoReference, _, err = f.goReference.build(ctx, a.Folder, defaults, "")
		if err != nil {
			err = fmt.Errorf("the reference did not build:\n%w", err)
		}
	case f.pythonReference != nil:
		err = f.buildPythonReference(ctx, a, []string{guest.Torch}) // on the CPU, as the kernel is
	case f.reference != nil:
		a.Host, a.Reference = a.libraryPath("host"), a.libraryPath("reference")
		err = cmp.Or(buildHost(ctx, a.Host), f.reference.buildReference(ctx, a))
	}
	return err
}

// build makes a program in a new folder under that one. The compiler's flags are added to the user's.
func (g *goFile) build(ctx context.Context, under string, values Values, compilerFlags string) (program *guest.GoProgram, log string, err error) {
	job := gopackage.Job{Edited: g.edited(values), Main: guest.GoFiles(), CompilerFlags: compilerFlags}
	job.Main["main.go"] = fmt.Sprintf(goMain, g.ImportPath())
	job.Folder, err = os.MkdirTemp(under, "go-")
	if err != nil {
		return nil, "", err
	}
	program = &guest.GoProgram{Concurrent: g.Concurrent()}
	program.Files, program.Own = g.Names()
	program.Executable, log, err = g.Build(ctx, job)
	if err != nil {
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

// open starts the reference's guest too, since the programs may be removed once they are open.
func (goDriver) open(a *Artifact, target Target) (tensor.Backend, error) {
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
			call.SetupLines = textsOf(a.Spec.Setups())
		}
		for _, operand := range c.Operands {
			call.Names, call.Passed = append(call.Names, operand.Name), append(call.Passed, true)
		}
		call.Sizes = c.Sizes
		call.Scratch, call.Fills, err = a.scratch(c)
		return call, err
	}})
}
