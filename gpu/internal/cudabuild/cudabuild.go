// Package cudabuild builds a user's CUDA kernels, with no card: by NVRTC, which is
// quick, or by nvcc where NVRTC cannot. Start with [Compile].
package cudabuild

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/nvcc"
	"github.com/tensortop/tensortop/gpu/internal/nvrtc"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/nvflags"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/toolkit"
)

// Target is where code will run.
type Target struct {
	// Capability is the card's, such as 90. DriverMajor is 0 with no driver.
	Capability, DriverMajor int
}

// Code is a user's file, built.
type Code struct {
	driver.Build
	// Cubin is empty when the compiler does not know the card, or would make code that the card cannot load.
	Cubin []byte
	PTX   string
	// Symbols are the entries' names in the code.
	Symbols []string
}

// compiler is NVRTC or nvcc.
type compiler interface {
	Name() string
	Capabilities() []int
	Compile(s driver.Source, prelude string, arch nvflags.Architecture) (gpucode.Compiled, error)
}

// request is a source whose flags have been read.
type request struct {
	driver.Source
	Target
	// named are the architectures that its flags had, newest first.
	named []nvflags.Architecture
}

// Compile builds a file. A fault in it is a [*driver.CompileError], and having no compiler an [nvrtc.ErrMissing].
func Compile(s driver.Source, target Target) (*Code, error) {
	r := request{Source: s, Target: target}
	var err error
	r.named, r.Flags, err = nvflags.Architectures(nvflags.Join(s.Flags))
	if err != nil {
		return nil, &driver.CompileError{Log: s.Name + ": " + err.Error()}
	}
	if _, err := os.Stat(r.WorkDir); err != nil {
		r.WorkDir = "" // its owner has removed it
	}
	return r.cached(r.compile)
}

// compile brings the host code back only where it is missed, since it is slow to build and may need libraries that are absent.
func (r request) compile() (*Code, error) {
	newest := toolkit.NewestMajor(r.DriverMajor, r.Capability)
	code, err := r.compileDeviceCode(newest)
	refused, ok := errors.AsType[*driver.CompileError](err)
	if !ok {
		return code, err
	}
	first := firstError(refused.Log)
	name := first.undefinedName()
	missed := slices.Contains(r.HostNames, name)
	cutUp := r.isCutUpHostFile(first.file)
	// A library may miss something that it does not name, such as a template's specialisation.
	if !missed && !cutUp && (len(r.HostNames) == 0 || r.isOwn(first) || first.inOurs()) {
		return nil, err
	}
	r.Text = r.WithHostCode
	if code, err = r.buildWithNVCC(newest); err == nil {
		return code, nil
	}
	if missed {
		refused.Log += fmt.Sprintf("\n%s is host code, which was set aside. For a kernel to use it, mark it __device__ or constexpr.\nWith the host code kept: %v", name, err)
	} else if cutUp {
		refused.Log = fmt.Sprintf("%s\nThat is after the host code of %s was set aside.\nWith the host code kept: %v", errorLine.FindString(refused.Log), first.file, err)
	}
	return nil, refused
}

func (r request) compileDeviceCode(newest int) (*Code, error) {
	// nvcc is tried at most once, before NVRTC or after it.
	withNVCC := sync.OnceValues(func() (*Code, error) { return r.buildWithNVCC(newest) })
	quick, noNVRTC := nvrtc.Load(newest)
	forced := slices.Contains(r.Flags, nvflags.UseNVCC)
	if noNVRTC != nil || forced || needsHostLibrary.MatchString(r.Text) {
		switch code, err := withNVCC(); {
		case !errors.Is(err, toolkit.ErrNoNVCC):
			return code, err
		case forced:
			return nil, &driver.CompileError{Log: fmt.Sprintf("%s has the flag %s, and %v; %s", r.Name, nvflags.UseNVCC, err, installNVCC)}
		case noNVRTC != nil:
			return nil, noCompiler(noNVRTC, err, newest)
		}
	}
	code, err := r.build(quick)
	refused, ok := errors.AsType[*driver.CompileError](err)
	if !ok || !r.beyondNVRTC(refused.Log) {
		return code, err
	}
	code, err = withNVCC()
	if errors.Is(err, toolkit.ErrNoNVCC) {
		refused.Log += "\n" + cmp.Or(packageFor(refused.Log, quick.Name()),
			fmt.Sprintf("If the file is right, it needs more than %s has, and %v; %s", quick.Name(), err, installNVCC))
		return nil, refused
	}
	return code, err
}

// buildWithNVCC gives a [toolkit.ErrNoNVCC] also for one that could build no file at all.
func (r request) buildWithNVCC(newest int) (*Code, error) {
	whole, err := nvcc.Load(newest)
	if err != nil {
		return nil, err
	}
	code, err := r.build(whole)
	if refused, ok := errors.AsType[*driver.CompileError](err); ok {
		if complaint := brokenNVCC.FindString(refused.Log); complaint != "" {
			return nil, fmt.Errorf("%w in working order (%s says: %s)", toolkit.ErrNoNVCC, whole.Name(), strings.TrimSpace(complaint))
		}
		refused.Log = strings.TrimSpace(refused.Log + "\n" + cmp.Or(packageFor(refused.Log, whole.Name()), r.absentLibrary(refused.Log)))
	}
	return code, err
}

var needsTemplateArguments = regexp.MustCompile(`in the kernel's name: error: cannot determine which instance of function template "([^"]+)"`)

// plainTarget is ptxas's complaint of an instruction that a target such as sm_90a may have.
var plainTarget = regexp.MustCompile(`not supported on \.target '(sm|compute)_\d+'`)

func (r request) build(c compiler) (*Code, error) {
	arch, err := r.architecture(c)
	if err != nil {
		return nil, err
	}
	specific := arch
	if arch.Capability == r.Capability {
		specific = arch.Specific()
	}
	if nvflags.IsSpecific(r.Text) {
		arch = specific
	}
	code, err := r.buildFor(c, arch)
	// A library's header is not in the text, so only ptxas can tell what it needs.
	if err != nil && arch != specific && plainTarget.MatchString(err.Error()) {
		return r.buildFor(c, specific)
	}
	return code, err
}

// architecture picks the newest of the file's own that the card can run and the compiler knows. With
// none it picks the card's, or else PTX for the newest older card that the compiler knows.
func (r request) architecture(c compiler) (nvflags.Architecture, error) {
	known := c.Capabilities()
	var names []string
	var unknown string
	for _, arch := range r.named {
		switch {
		case !arch.RunsOn(r.Capability):
			names = append(names, arch.String())
		case slices.Contains(known, arch.Capability):
			return arch, nil
		default:
			unknown = arch.String()
		}
	}
	older := slices.DeleteFunc(slices.Clone(known), func(capability int) bool { return capability > r.Capability })
	switch {
	case unknown != "" && len(known) > 0:
		return nvflags.Architecture{}, &driver.CompileError{Log: fmt.Sprintf("%s %s %s; it has sm_%d to sm_%d", c.Name(), unknownArchitecture, unknown, slices.Min(known), slices.Max(known))}
	case len(names) > 0:
		return nvflags.Architecture{}, &driver.CompileError{Log: fmt.Sprintf("the flags of %s build it for %s, which a card of sm_%d cannot run; leave out -arch and -gencode to build for the card",
			r.Name, text.Join(slices.Compact(names), " and "), r.Capability)}
	case len(older) == 0:
		return nvflags.Architecture{}, fmt.Errorf("%s is too new for a card of compute capability %d.%d; install version 12", c.Name(), r.Capability/10, r.Capability%10)
	}
	newest := slices.Max(older)
	return nvflags.Architecture{Capability: newest, Virtual: newest < r.Capability}, nil
}

func (r request) buildFor(c compiler, arch nvflags.Architecture) (*Code, error) {
	asking := r.Source
	asking.Entries = withSignatures(r.Entries)
	built, err := c.Compile(asking, signatureHeader, arch)
	// The code that asks for parameter types must not fail a good file, or add errors to the user's.
	if refused, ok := errors.AsType[*driver.CompileError](err); ok {
		if first := firstError(refused.Log); first.inOurs() {
			built, err = c.Compile(r.Source, "", arch)
		} else {
			refused.Log = withoutOurErrors(refused.Log)
		}
	}
	if refused, ok := errors.AsType[*driver.CompileError](err); ok {
		refused.Log = placeInNames.ReplaceAllString(refused.Log, "in the kernel's name")
		if match := needsTemplateArguments.FindStringSubmatch(refused.Log); match != nil {
			refused.Log += fmt.Sprintf("\nA launch deduces no template arguments; give them in the call, as in %s<float>(...)", match[1])
		}
	}
	if err != nil {
		return nil, err
	}
	code := &Code{Cubin: built.Cubin, PTX: built.PTX, Symbols: built.Symbols[:len(r.Entries)]}
	code.Log, code.Compiler, code.Architecture = built.Log, c.Name(), arch.String()
	if arch.Capability/10 != r.Capability/10 {
		code.Cubin = nil
	}
	signatures := built.Symbols[len(r.Entries):]
	for i, name := range r.Entries {
		if !strings.Contains(code.PTX, ".entry "+code.Symbols[i]+"(") {
			return nil, &driver.CompileError{Log: name + " is not a __global__ function that the file defines"}
		}
		entry := driver.Entry{Registers: -1, SpillBytes: -1, ArrayBytes: -1, SharedBytes: -1}
		if len(signatures) > 0 {
			entry.Params = params(signatures[2*i], signatures[2*i+1])
		}
		code.Entries = append(code.Entries, entry)
	}
	return code, nil
}
