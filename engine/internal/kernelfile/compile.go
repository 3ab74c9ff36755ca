package kernelfile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/native"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/internal/gpucode"
)

// mostWarnings is how many of a compiler's warnings are passed on.
const mostWarnings = 3

// libraryCache holds the libraries that most builds share: the host, and references.
var libraryCache toolchain.Cache

func (*cFamily) build(ctx context.Context, v *variant, a *Artifact, options Options) error {
	if v.Language == CUDA {
		if err := v.settleCUDAFlags(ctx, a, options.NoCard); err != nil {
			return v.fail(BadDirective, err)
		}
	}
	launches, err := v.plan(a, options)
	if err != nil {
		return err
	}
	warnings, err := v.checkPointers()
	if err != nil {
		return v.fail(Signature, err)
	}
	a.Warnings = append(a.Warnings, warnings...)
	if v.onDevice() {
		a.Source, err = v.deviceSource()
		if err != nil {
			return v.fail(Compile, err)
		}
		a.Digest = a.Source.digest()
		if err := v.offerComputed(a); err != nil {
			return v.fail(Compile, err)
		}
	}
	if a.Source == nil || v.reference != nil {
		if err := v.buildLibraries(ctx, a); err != nil {
			return v.failBuild(ctx, err)
		}
	}
	if v.pythonReference != nil {
		if v.Language.API() == "" {
			options.Backends = []string{guest.Torch} // on the CPU, as the kernel is
		}
		if err := v.buildPythonReference(ctx, a, options.Backends); err != nil {
			return v.failBuild(ctx, err)
		}
	}
	if err := a.keepBuilds(); err != nil {
		return v.failBuild(ctx, err)
	}
	a.Digest = fmt.Sprintf("%.16x", sha256.Sum256([]byte(a.Digest+launches)))
	return nil
}

// buildLibraries builds the host, the kernel and the reference side by side. The kernel's error comes first, however late it is.
func (v *variant) buildLibraries(ctx context.Context, a *Artifact) error {
	if err := a.makeFolder(); err != nil {
		return err
	}
	var group sync.WaitGroup
	var ofKernel, ofReference error
	if a.Source == nil {
		a.Library = a.libraryPath("kernel")
		group.Go(func() { ofKernel = v.buildKernel(ctx, a) })
	}
	if v.reference != nil {
		a.Reference = a.libraryPath("reference")
		group.Go(func() { ofReference = v.reference.buildReference(ctx, a) })
	}
	a.Host = a.libraryPath("host")
	ofHost := buildHost(ctx, a.Host)
	group.Wait()
	return cmp.Or(ofKernel, ofReference, ofHost)
}

func buildHost(ctx context.Context, path string) error {
	identity, err := toolchain.Identity(toolchain.C)
	if err != nil {
		return err
	}
	return libraryCache.Provide("host "+identity, path, func() error {
		work := path + ".build"
		defer func() { _ = os.RemoveAll(work) }()
		if err := os.CopyFS(work, native.HostSource); err != nil {
			return err
		}
		job := toolchain.Job{Dir: work, Temp: work, Output: path, Units: []toolchain.Unit{{Path: native.HostFile}}, Flags: []string{"-O1", "-std=gnu11"}, Export: true}
		if runtime.GOOS == "linux" {
			job.Flags = append(job.Flags, "-ldl", "-pthread")
		}
		_, err := job.Run(ctx)
		return err
	})
}

func (v *variant) buildKernel(ctx context.Context, a *Artifact) error {
	build := v.buildOwnCode
	if v.library != nil {
		build = v.buildOnLibrary
	}
	a.built = v
	log, err := build(ctx, a)
	if err != nil {
		return err
	}
	a.Warnings = append(a.Warnings, compilerWarnings(log)...)
	a.Threaded = a.Threaded || v.mentions("pthread_create", "thread", "jthread", "async", "thrd_create", "dispatch_apply", "cblas_sgemm")
	if v.onHost() {
		a.Usages = gpucode.Usages(log)
		a.Warnings = append(a.Warnings, v.Name+" is called as a host function, so its time includes its own launches and syncs")
	}
	return nil
}

func (v *variant) buildOwnCode(ctx context.Context, a *Artifact) (log string, err error) {
	a.job = &toolchain.Job{Output: a.Library}
	if log, err = v.compile(ctx, a.job); err == nil {
		a.Digest, err = toolchain.Digest(a.Library)
	}
	return log, err
}

// compile builds the job's output from a copy of the files, so that a save in the meantime changes nothing.
func (v *variant) compile(ctx context.Context, job *toolchain.Job) (log string, err error) {
	work := job.Output + ".build"
	defer func() { _ = os.RemoveAll(work) }()
	root := filepath.Join(work, "src")
	if err := v.copyFiles(root, v.files()); err != nil {
		return "", err
	}
	job.Dir, job.Temp, job.Flags = sources.Mirror(root, v.tree.Dir), work, v.nativeFlags(root)
	// Each unit is written out again beside its copy, which stays for the compiler to quote from.
	caller := v.callingUnit()
	write := func(unit *sources.File, wrapper string) (toolchain.Unit, error) {
		path := sources.Mirror(root, unit.Path) + unitSuffix
		relative, err := filepath.Rel(job.Dir, path)
		return toolchain.Unit{Path: relative, Dialect: v.dialectOf(unit)}, errors.Join(err, sources.Write(path, v.unitText(unit)+wrapper))
	}
	for _, unit := range v.units {
		wrapper := ""
		if unit == caller {
			wrapper = v.wrapper()
		}
		written, err := write(unit, wrapper)
		if err != nil {
			return "", err
		}
		job.Units = append(job.Units, written)
	}
	log, err = job.Run(ctx)
	var failure *toolchain.Failure
	if !errors.As(err, &failure) {
		return cleanLog(log, job), err
	}
	call, inWrapper := v.failedCall(failure.Log)
	if !inWrapper {
		// What follows in the wrapper only echoes the first error.
		return "", errors.New(wrapperLine.ReplaceAllString(cleanLog(failure.Log, job), "") + v.hint(failure.Log))
	}
	// An unclosed brace also shows first in the wrapper. Without one, it shows on the user's own line.
	alone, err := write(caller, "")
	if err == nil {
		_, err = job.Compile(ctx, alone, filepath.Join(work, "alone.o"))
	}
	if err != nil {
		return "", errors.New(cleanLog(err.Error(), job))
	}
	mismatch, cause := v.mismatchMessage(call), firstError(cleanLog(failure.Log, job))
	if hidden := v.hiddenFunction(call, cause); hidden != "" {
		return "", &Error{Kind: Signature, Message: hidden}
	}
	pointers := v.pointers()
	if i := slices.IndexFunc(pointers, pointer.misfits); i >= 0 {
		// This gives the dtype line, which is the likelier fix, so its advice stands alone.
		mismatch, cause = strings.TrimSuffix(mismatch, retypeAdvice), misfitMessage(v.spec, v.Language, pointers[i], pointers)
	}
	return "", &Error{Kind: Signature, Message: mismatch + cause}
}

var (
	undeclared = regexp.MustCompile(`implicit declaration|undeclared|not declared`)
	quotedName = regexp.MustCompile(`'\w+'`)
)

// hiddenFunction explains a called function that is in the text, but that the compiler did not see. Otherwise it is "".
func (v *variant) hiddenFunction(call directive.Call, cause string) string {
	parts, _ := cdirective.SplitCall(call.Text)
	function, found := v.function(parts.Name)
	if !found || !undeclared.MatchString(cause) || quotedName.FindString(cause) != "'"+parts.Name+"'" {
		return ""
	}
	fix := `An #if may leave it out: define what that tests, on a line such as "// tensortop: flags -DNAME".`
	if function.Scope != "" && !strings.Contains(call.Text, function.Scope) {
		fix = "It is in a namespace: call " + function.Scope + function.Name + "."
	}
	return fmt.Sprintf("%s: the compiler does not see %s.\n%s\n%s", v.Name, parts.Name, fix, cause)
}

const unitSuffix = ".tensortop"

func (v *variant) dialectOf(unit *sources.File) toolchain.Dialect {
	// nvcc builds every unit of its file.
	if own := v.Language.c().compiler; unit == v.units[0] || own == toolchain.CUDA {
		return own
	}
	return languageOfFile(unit).c().compiler
}

func (v *variant) unitText(unit *sources.File) string {
	edits, once := v.edits[unit], unit.Lines("pragma", "once")
	if once != nil && slices.Contains(sources.Closure(slices.Concat(v.forced, unit.Included())...), unit) {
		// The pragma knows only the file itself, so its text would come a second time with the header that includes it.
		return v.macros + `#include "` + filepath.Base(unit.Path) + "\"\n"
	}
	for _, line := range once {
		edits = append(slices.Clip(edits), csource.Replace(line, ""))
	}
	return v.macros + lineMark(1, unit.Name) + csource.Apply(unit.Text, edits) + "\n\n"
}

func lineMark(line int, name string) string {
	return fmt.Sprintf("#line %d \"%s\"\n", line, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ").Replace(name))
}

// callingUnit is where the wrapper goes: the first unit that can see the function it calls.
func (v *variant) callingUnit() *sources.File {
	parts, _ := cdirective.SplitCall(v.spec.Calls[0].Text)
	for _, unit := range v.units {
		if slices.ContainsFunc(sources.Closure(unit), func(file *sources.File) bool { return file.Mentions(parts.Name) }) {
			return unit
		}
	}
	return v.units[0]
}

var (
	errorLine   = regexp.MustCompile(`(?m)^.*\berror\b[^:\n]*:.*$`)
	warningLine = regexp.MustCompile(`(?m)^\S.*[:(]\d+\)?: warning\b.*$`)
	wrapperLine = regexp.MustCompile(`(?m)^(` + regexp.QuoteMeta(wrapperMark) + `|cc1\S*: some warnings).*\n?`)
	linkerNoise = regexp.MustCompile(`(?m)^(collect2\S*: |clang\S*: error: linker command failed|.*unit\d+\.o: [Ii]n function ).*\n?`)
	unknownType = regexp.MustCompile(`unknown type|does not name a type|not (been )?declared|undeclared|not supported`)
)

// firstError returns a log's first error without its place, which is in the wrapper.
func firstError(log string) string {
	_, words, _ := strings.Cut(errorLine.FindString(log), "error")
	words, _, _ = strings.Cut(strings.TrimLeft(words, ": "), " [-W")
	return "The compiler says: " + words
}

// cleanLog takes the build's own folder and names out of a compiler's output.
func cleanLog(log string, job *toolchain.Job) string {
	// Windows' tools write either separator.
	log = strings.NewReplacer(job.Dir+string(filepath.Separator), "", job.Dir+"/", "", filepath.ToSlash(job.Dir)+"/", "", unitSuffix, "", argumentPrefix, "").Replace(log)
	return linkerNoise.ReplaceAllString(log, "")
}

func (v *variant) hint(log string) string {
	switch first := errorLine.FindString(log); {
	case strings.Contains(first, "__bf16") && unknownType.MatchString(first):
		return "__bf16 needs GCC 13 or Clang 17; name one in $CC or $CXX, or take the bits as uint16_t, as the kernel from `tensortop new relu:bf16 k.c` does"
	case strings.Contains(first, "_Float16") && unknownType.MatchString(first):
		return "_Float16 needs GCC 12 or Clang 15; name one in $CC or $CXX, or take the bits as uint16_t"
	case !strings.Contains(log, "undefined reference") && !strings.Contains(log, "Undefined symbols"):
		return ""
	case v.library != nil:
		return fmt.Sprintf(`%s lacks it, or has it with other parameters, or as C where this is C++ (extern "C"). %s`, v.library.name, v.library.listExports(""))
	case strings.Contains(log, "omp_"):
		return fmt.Sprintf("OpenMP needs its flag: add %q", openMPDirective)
	}
	return `Name the file that defines it on a line such as "// tensortop: source util.c", or its library on "// tensortop: flags -lNAME"`
}

func compilerWarnings(log string) []string {
	return slices.DeleteFunc(warningLine.FindAllString(log, mostWarnings), func(line string) bool { return strings.Contains(line, wrapperMark) })
}
