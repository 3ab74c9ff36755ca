package kernelfile

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/split"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
)

// looseFlags trade accuracy for speed, which a reference must not.
var looseFlags = []string{"-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-fassociative-math", "-freciprocal-math", "-ffinite-math-only"}

// referenceIn returns the file whose call is the reference: plain if given, else this
// one. Either way it becomes a library of its own, built with the default tuned values.
func (f *File) referenceIn(plain *sources.File) *File {
	if plain == nil && f.spec.ReferenceCall.Text == "" {
		return nil
	}
	r, spec := *f, *f.spec
	r.spec, r.reference, r.golang = &spec, nil, nil
	spec.Calls = []directive.Call{{Line: spec.ReferenceCall}}
	spec.Flags = slices.DeleteFunc(slices.Clone(spec.Flags), func(flag string) bool {
		forAnyCompiler := strings.HasPrefix(flag, "-D") || strings.HasPrefix(flag, "-I") || strings.HasPrefix(flag, "-std=") && !strings.HasPrefix(flag, "-std=metal")
		return slices.Contains(looseFlags, flag) || f.Language.API() != "" && !forAnyCompiler
	})
	if plain == nil {
		// It has globals of its own, and may need the same tables.
		if f.Language.API() == "" {
			spec.Calls = append(spec.Calls, f.spec.Setups()...)
		}
		return &r
	}
	r.Name, r.Path, r.Language, r.units, r.forced = plain.Name, plain.Path, languageOfFile(plain), []*sources.File{plain}, nil
	spec.File, spec.Tunables = plain.Name, nil
	if r.Language == C {
		spec.Flags = slices.DeleteFunc(spec.Flags, f.forcesCPPHeader)
	}
	spec.Calls = cdirective.CallsIn(plain.Unit)
	if spec.Calls == nil {
		spec.Calls = []directive.Call{spec.ImpliedCall(soleFunction(plain.Unit, len(spec.Arguments().Names())), directive.Launch{}, 1)}
	}
	return &r
}

// forcesCPPHeader reports whether a flag is the -include of a header that C cannot compile.
func (f *File) forcesCPPHeader(flag string) bool {
	path, ok := strings.CutPrefix(flag, "-include")
	return ok && slices.ContainsFunc(f.forced, func(header *sources.File) bool {
		return header.Path == f.tree.Abs(path) && languageOfFile(header) == CPP && !header.Mentions("__cplusplus")
	})
}

// soleFunction returns the one function that takes so many arguments, and otherwise run.
func soleFunction(unit *csource.Unit, arguments int) string {
	var names []string
	for _, function := range unit.Functions() {
		if function.Defined && function.Name != "main" && len(function.Parameters) == arguments {
			names = append(names, function.Scope+function.Name)
		}
	}
	if len(names) == 1 && !unit.Mentions("run") {
		return names[0]
	}
	return "run"
}

// hostPrelude lets the plain functions of a GPU's file pass a host compiler.
const hostPrelude = `#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#define __host__
#define __device__
#define __forceinline__ inline
#define __constant const
#define __global
typedef unsigned int uint;
`

//go:embed include/host_types.h
var hostTypes string

func (f *File) buildReference(ctx context.Context, a *Artifact) error {
	v := f.variant(nil)
	if f.Language.API() != "" {
		host := *f
		host.Language = f.Language.c().hostLanguage
		// A file with no narrow buffers may have types of its own by these names.
		if !onlyWords(f.spec) {
			v.macros = hostTypes + v.macros
		}
		host.units, v.File, v.macros = f.units[:1], &host, hostPrelude+v.macros+f.Language.c().hostMacros
		v.erase(split.ForHost(v.scanned(), v.calledNames()))
	}
	if _, err := v.checkPointers(); err != nil {
		return fmt.Errorf("the reference does not fit:\n%w", err)
	}
	identity, err := toolchain.Identity(v.Language.c().compiler)
	if err != nil {
		return err
	}
	key := fmt.Sprint(identity, v.tree.Dir, v.spec.Flags, v.macros, v.values, v.wrapper(), sources.Fingerprint(v.files()))
	if v.library != nil {
		a.PrebuiltReference, _, err = v.buildCaller(ctx, a.Reference)
	} else {
		err = libraryCache.Provide(key, a.Reference, func() error {
			_, err := v.compile(ctx, &toolchain.Job{Output: a.Reference})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the reference did not build:\n%w", err)
	}
	return nil
}
