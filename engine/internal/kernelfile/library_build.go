package kernelfile

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/native"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/prebuilt"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
)

// CodePath is the library that holds the kernel's own code.
func (a *Artifact) CodePath() string { return cmp.Or(a.Prebuilt.Path, a.Library) }

// buildCaller builds, at output, what calls a new copy of the user's library.
func (v *variant) buildCaller(ctx context.Context, output string) (copied native.Callee, log string, err error) {
	l := v.library
	installed, err := l.Install(ctx, filepath.Join(filepath.Dir(output), "for-"+filepath.Base(output)))
	if err != nil {
		return copied, "", fmt.Errorf("cannot copy %s: %w", l.name, err)
	}
	for file, edits := range v.exportedBodies() {
		v.edits[file] = append(edits, v.edits[file]...)
	}
	if log, err = v.compile(ctx, &toolchain.Job{Output: output, Libraries: installed.Flags}); err != nil {
		return copied, "", err
	}
	caller, err := prebuilt.SymbolsOf(output)
	if err != nil {
		return copied, "", err
	}
	i := slices.IndexFunc(caller.Imports, func(symbol string) bool { return slices.Contains(l.Files[0].Exports, symbol) })
	if i < 0 {
		return copied, "", &Error{Kind: Signature, Message: fmt.Sprintf("%s defines all that it calls, so nothing in %s would be timed. %s\nCall one of its functions, or export yours: %s",
			v.Name, l.name, l.listExports(""), v.Language.c().howToExport)}
	}
	return native.Callee{Path: installed.Path, Symbol: caller.Imports[i]}, log, nil
}

// buildOnLibrary is [variant.buildOwnCode] for a file with a library line.
func (v *variant) buildOnLibrary(ctx context.Context, a *Artifact) (log string, err error) {
	a.Prebuilt, log, err = v.buildCaller(ctx, a.Library)
	if err != nil {
		return "", err
	}
	// The caller's own digest would take in the copy's name, which is new each time.
	a.Digest = fmt.Sprint(v.wrapper(), v.spec.Flags, v.values, sources.Fingerprint(v.besideLibrary(v.files())))
	for _, file := range v.library.Files {
		a.Digest += file.Digest
		a.Threaded = a.Threaded || slices.Contains(file.Imports, "pthread_create")
	}
	return log, nil
}
