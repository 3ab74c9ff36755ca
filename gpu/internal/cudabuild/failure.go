package cudabuild

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/nvrtc"
	"github.com/tensortop/tensortop/internal/gpucode"
)

const installNVCC = "install the CUDA toolkit (conda install -c conda-forge cuda-nvcc), or set CUDACXX to its nvcc"

// needsHostLibrary matches the headers that lean on the host's standard library. They go straight
// to nvcc, since NVRTC would read them for a second or more at every save before it failed.
var needsHostLibrary = regexp.MustCompile(`(?m)^\s*#\s*include\s*[<"](cub|thrust|cute|cutlass)/`)

// diagnostic is an error in a compiler's log. One of the options, or of ptxas, has no file.
type diagnostic struct{ file, message string }

var errorLine = regexp.MustCompile(`(?m)^(?:(\S.*)\(\d+\): (?:catastrophic )?error(?: #\S+)?|nvrtc: error|ptxas .*(?:error|fatal) *): (.*)$`)

func firstError(log string) diagnostic {
	match := errorLine.FindStringSubmatch(log)
	if match == nil {
		return diagnostic{}
	}
	return diagnostic{match[1], match[2]}
}

var undefined = regexp.MustCompile(`^(?:identifier|namespace "[^"]*" has no member|the global scope has no) "(\w+)"`)

// undefinedName is the name that the compiler did not know, or "".
func (d diagnostic) undefinedName() string {
	if match := undefined.FindStringSubmatch(d.message); match != nil {
		return match[1]
	}
	return ""
}

// inOurs reports whether the error is in the code that names the entries and asks for their parameters.
func (d diagnostic) inOurs() bool { return d.file == gpucode.NamesFile }

// unknownArchitecture is in the error for one that the compiler lacks.
const unknownArchitecture = "cannot build for"

var placeInNames = regexp.MustCompile(gpucode.NamesFile + `\(\d+\)`)

// withoutOurErrors cuts a log before the errors in that code, which comes last, and only echo the user's own.
func withoutOurErrors(log string) string {
	before, _, _ := strings.Cut(log, "\n"+gpucode.NamesFile+"(")
	return strings.TrimSpace(before)
}

var (
	missingHeader = regexp.MustCompile(`open source file "([^"]+)"|fatal error: '?([^\s:']+)(?:: No such file|' file not found)`)
	// brokenNVCC matches what nvcc says when it lacks its own headers or programs, or a host compiler that it accepts.
	brokenNVCC = regexp.MustCompile(`(?m)^.*(fatal error: '?(cuda_runtime\.h|crt/)|unsupported (GNU|clang|Microsoft Visual Studio) version|` +
		`Failed to preprocess host compiler|Cannot find compiler|cicc: (command )?not found).*$`)
	// lackOfNVRTC matches the errors of code that nvcc may accept: it has the host's headers, the toolkit's, and more options.
	lackOfNVRTC = regexp.MustCompile(`open source file|unrecognized option|JIT mode|--extended-lambda|namespace "std" has no member|name followed by "::"|` +
		`"std::\w+.*" has no member|incomplete type|identifier "(cuda[A-Z]\w+|CU\w+|M_\w+|U?INT\w+|\w+_(t|MAX|MIN|EPSILON)|u_\w+|offsetof|__builtin_\w+)" is undefined`)
)

// beyondNVRTC reports whether NVRTC's first error may be its own lack, and not a mistake that nvcc would only repeat.
func (r request) beyondNVRTC(log string) bool {
	first := firstError(log)
	return !r.isOwn(first) || strings.Contains(log, unknownArchitecture) || lackOfNVRTC.MatchString(first.message)
}

// isOwn reports whether an error is outside the libraries' headers. The user's own are in the text, each behind a line mark.
func (r request) isOwn(d diagnostic) bool {
	return d.file == "" || d.file == r.Name || strings.Contains(r.Text, " "+strconv.Quote(d.file)+"\n")
}

var deviceCode = regexp.MustCompile(`\b__(global|device)__\b`)

// isCutUpHostFile reports whether a header of the user's has no device code, and lost some host code. What is
// left may not compile, as with a vendored library whose macros hide where its declarations start.
func (r request) isCutUpHostFile(file string) bool {
	whole := linesOf(r.WithHostCode, file)
	return file != r.Name && whole != linesOf(r.Text, file) && whole != "" && !deviceCode.MatchString(whole)
}

// linesOf returns what follows each of a file's line marks in a text.
func linesOf(text, file string) string {
	var lines strings.Builder
	for part := range strings.SplitSeq(text, "#line ") {
		if mark, rest, _ := strings.Cut(part, "\n"); strings.HasSuffix(mark, " "+strconv.Quote(file)) {
			lines.WriteString(rest)
		}
	}
	return lines.String()
}

// headerPackages names NVIDIA's packages, for pip with CUDA 12, for pip with CUDA 13, and for conda. Each
// row has those that its headers include, too, so that one installation is enough.
var headerPackages = []struct {
	header              *regexp.Regexp
	pip12, pip13, conda string
}{
	{regexp.MustCompile(`^(cuda|cub|thrust|nv)/`), "nvidia-cuda-cccl-cu12", "nvidia-cuda-cccl", "cuda-cccl"},
	{regexp.MustCompile(`^crt/`), "nvidia-cuda-nvcc-cu12", "nvidia-cuda-crt", "cuda-crt"},
	{regexp.MustCompile(`^curand`), "nvidia-curand-cu12", "nvidia-curand", "libcurand-dev"},
	{regexp.MustCompile(`^(cuda_|cooperative_groups|mma\.h|cuComplex\.h|vector_)`),
		"nvidia-cuda-runtime-cu12 nvidia-cuda-nvcc-cu12 nvidia-cuda-cccl-cu12", "nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl", "cuda-cudart-dev cuda-crt cuda-cccl"},
}

// packageFor says what to install if a compiler's log has a missing header of the toolkit, and is otherwise "".
func packageFor(log, compiler string) string {
	match := missingHeader.FindStringSubmatch(log)
	if match == nil {
		return ""
	}
	header := match[1] + match[2]
	for _, p := range headerPackages {
		pip := p.pip13
		if strings.Contains(compiler, " 12.") {
			pip = p.pip12
		}
		if p.header.MatchString(header) {
			return fmt.Sprintf("%s is part of the CUDA toolkit. Run pip install %s, or conda install -c conda-forge %s, or set CUDA_HOME to where the toolkit is. If it is installed apart from the compiler, give its folder to flags -I", header, pip, p.conda)
		}
	}
	return ""
}

var libraryPrefix = regexp.MustCompile(`^(cu(blas|rand|dnn|fft|sparse|solver)|nccl)`)

// absentLibrary explains an unknown name from a library's header, which nvcc passes over if it is not installed. It is otherwise "".
func (r request) absentLibrary(log string) string {
	library := libraryPrefix.FindString(firstError(log).undefinedName())
	for _, header := range r.HostHeaders {
		if library != "" && strings.HasPrefix(header, library) {
			return header + " is left out if it is not found. If so, install it, or give its folder to flags -I"
		}
	}
	return ""
}

// noCompiler explains having neither. newest is the latest major version that would serve.
func noCompiler(noNVRTC, noNVCC error, newest int) error {
	if !errors.Is(noNVRTC, nvrtc.ErrMissing) {
		return noNVRTC
	}
	version := ""
	if newest == 12 {
		version = " in version 12, as this driver or card needs"
	}
	return fmt.Errorf("%w%s, and %w. A .cu file needs one: install the CUDA toolkit or run pip install nvidia-cuda-nvrtc-cu12, or set CUDA_HOME to where it is", nvrtc.ErrMissing, version, noNVCC)
}
