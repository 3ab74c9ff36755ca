// Package nvflags reads compiler flags as people write them for nvcc. Start with [Join], whose
// result the other functions take; [Architectures] then finds what they build for.
package nvflags

import (
	"slices"
	"strings"
)

// UseNVCC is tensortop's own flag, which sends a file to nvcc without trying NVRTC.
const UseNVCC = "--nvcc"

// shortNames has nvcc's long name for each option that is looked for here by its short one.
var shortNames = map[string]string{
	"--gpu-architecture": "-arch", "--generate-code": "-gencode", "--gpu-code": "-code", "--std": "-std",
	"--include-path": "-I", "--system-include": "-isystem", "--pre-include": "-include", "--define-macro": "-D", "--undefine-macro": "-U",
	"--library": "-l", "--library-path": "-L", "--optimize": "-O", "--output-file": "-o", "--compiler-bindir": "-ccbin", "--threads": "-t",
	"--compiler-options": "-Xcompiler", "--linker-options": "-Xlinker", "--ptxas-options": "-Xptxas", "--fatbin-options": "-Xfatbin",
	"--relocatable-device-code": "-rdc", "--generate-line-info": "-lineinfo", "--compile": "-c", "--device-c": "-dc", "--x": "-x",
}

var (
	// attached options take their value with nothing between, and valued ones after "=". Either may have it as the next word.
	attached = strings.Fields("-I -isystem -include -D -U -l -L -O")
	valued   = strings.Fields(`arch gencode code std o ccbin t x rdc Xcompiler Xlinker Xptxas Xfatbin Xcudafe Xnvlink maxrregcount fmad ftz
		prec-div prec-sqrt cudart default-stream diag-suppress diag-error diag-warn split-compile dopt keep-dir Werror`)

	// outputs say what nvcc should make, which is for tensortop to decide.
	outputs = strings.Fields("o c x ptx cubin fatbin shared keep keep-dir save-temps")
	// linking is for joining several files' device code. Code that is built so cannot be loaded by itself.
	linking = strings.Fields("rdc dc dlto Xnvlink Xlinker Xfatbin cudart")
	// needless is what NVRTC would refuse, though it is only about host code, or asks for what NVRTC does anyway.
	needless = strings.Fields(`Xcompiler Xcudafe ccbin t g debug m64 default-stream res-usage resource-usage src-in-ptx source-in-ptx
		expt-relaxed-constexpr extended-lambda expt-extended-lambda allow-unsupported-compiler forward-unknown-to-host-compiler
		Wno-deprecated-gpu-targets Wno-deprecated-declarations Wall Wextra Werror fPIC fopenmp pthread march`)
	// onlyNVRTC is what nvcc would refuse.
	onlyNVRTC = strings.Fields("default-device device-as-default-execution-space device-int128 device-float128 minimal pch builtin-move-forward builtin-initializer-list")
)

// name is an option without its dashes or its value.
func name(flag string) string {
	option, _, _ := strings.Cut(flag, "=")
	if !strings.HasPrefix(option, "-") {
		return ""
	}
	return strings.TrimLeft(option, "-")
}

// Join writes each option as one word, by its short name: "--gpu-architecture sm_90" becomes "-arch=sm_90".
func Join(flags []string) []string {
	var joined []string
	for i := 0; i < len(flags); i++ {
		option, value, hasValue := strings.Cut(flags[i], "=")
		if short, known := shortNames[option]; known {
			option = short
		}
		isAttached := slices.Contains(attached, option)
		if !hasValue && (isAttached || slices.Contains(valued, name(option))) && i+1 < len(flags) {
			i++
			value, hasValue = flags[i], true
		}
		if hasValue && !isAttached {
			option += "="
		}
		joined = append(joined, option+value)
	}
	return joined
}

func without(flags []string, lists ...[]string) []string {
	names := slices.Concat(lists...)
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return flag == UseNVCC || slices.Contains(names, name(flag)) })
}

// isForHost reports whether a flag names a library, or sets how host code is optimised. Device code always is.
func isForHost(flag string) bool {
	return flag != "-lineinfo" && (strings.HasPrefix(flag, "-l") || strings.HasPrefix(flag, "-L")) ||
		len(flag) == len("-O3") && strings.HasPrefix(flag, "-O")
}

// ForLibrary returns the flags with which nvcc builds a host function.
func ForLibrary(flags []string) []string {
	flags = without(flags, outputs, onlyNVRTC)
	for i, flag := range flags {
		// Unlike a C compiler, nvcc takes neither with its value attached.
		if dir, ok := strings.CutPrefix(flag, "-isystem"); ok {
			flags[i] = "-I" + dir
		} else if header, ok := strings.CutPrefix(flag, "-include"); ok {
			flags[i] = "--pre-include=" + header
		}
	}
	return flags
}

// ForKernels returns the flags with which nvcc builds device code alone.
func ForKernels(flags []string) []string {
	return slices.DeleteFunc(without(flags, outputs, linking, onlyNVRTC), isForHost)
}

// ForNVRTC returns the flags as NVRTC takes them. One that is not known here is left for it to judge.
func ForNVRTC(flags []string) []string {
	var kept []string
	for _, flag := range slices.DeleteFunc(without(flags, outputs, linking, needless), isForHost) {
		if options, ok := strings.CutPrefix(flag, "-Xptxas="); ok {
			for option := range strings.SplitSeq(options, ",") {
				kept = append(kept, "--ptxas-options="+option)
			}
		} else if header, ok := strings.CutPrefix(flag, "-include"); ok {
			kept = append(kept, "--pre-include="+header)
		} else {
			kept = append(kept, flag)
		}
	}
	return kept
}
