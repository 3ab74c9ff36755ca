package kernelfile

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/native"
)

const (
	// argumentPrefix keeps the wrapper's names clear of the user's macros and functions.
	argumentPrefix = "tensortop_arg_"
	// wrapperMark is in the file name that a compiler gives for any line of the wrapper.
	wrapperMark = "(generated call"
)

// wrapperHead makes errors of the mismatches that older C compilers let through.
const wrapperHead = `#ifdef __cplusplus
#define TENSORTOP_LINKAGE extern "C"
struct TENSORTOP_ANY_POINTER {
    void *tensortop_address;
    explicit TENSORTOP_ANY_POINTER(void *tensortop_given) : tensortop_address(tensortop_given) {}
    template <class TENSORTOP_T> operator TENSORTOP_T *() const { return (TENSORTOP_T *)tensortop_address; }
};
#else
#define TENSORTOP_LINKAGE
#define TENSORTOP_ANY_POINTER(address) ((void *)(address))
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#endif
#ifdef _WIN32
#define TENSORTOP_EXPORT TENSORTOP_LINKAGE __declspec(dllexport)
#else
#define TENSORTOP_EXPORT TENSORTOP_LINKAGE __attribute__((visibility("default")))
#endif
`

const entryHead = `TENSORTOP_EXPORT const char *%[1]s(void *const *, const int *, unsigned, int);
TENSORTOP_EXPORT const char *%[1]s(void *const *tensortop_buffers, const int *tensortop_sizes, unsigned tensortop_seed, int tensortop_threads) {
`

//go:embed include/wrapper_types.h
var wrapperTypes string

// signedBytes keeps C from passing i8 as u8. It is left out elsewhere, so that an i32 may be taken as unsigned.
const signedBytes = "#ifndef __cplusplus\n#pragma GCC diagnostic error \"-Wpointer-sign\"\n#endif\n"

// wrapper returns the entry point that follows the user's text. Being in the same
// unit, it can call what is static, mangled or a template, and C converts its scalars.
func (v *variant) wrapper() string {
	var b strings.Builder
	b.WriteString(lineMark(1, wrapperMark+")"))
	b.WriteString(v.linkInlines())
	b.WriteString(wrapperTypes)
	if slices.ContainsFunc(v.spec.Buffers, func(b directive.Buffer) bool { return b.DType.Size() == 1 }) {
		b.WriteString(signedBytes)
	}
	b.WriteString(wrapperHead + v.entryPoint(native.Entry, false))
	if v.spec.Setups() != nil {
		b.WriteString(v.entryPoint(native.SetupEntry, true))
	}
	return b.String()
}

// entryPoint returns a function that makes the timed calls, or the setups.
func (v *variant) entryPoint(name string, setup bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, entryHead, name)
	var names []string
	declare := func(typeName, name, value string) {
		if !slices.Contains(names, name) {
			names = append(names, name)
			fmt.Fprintf(&b, "%s%s%s = %s;\n", typeName, argumentPrefix, name, value)
		}
	}
	for i, buffer := range v.spec.AllBuffers() {
		typeName := "TENSORTOP_" + string(buffer.DType) + " *"
		declare(typeName, buffer.Name, fmt.Sprintf("(%s)tensortop_buffers[%d]", typeName, i))
	}
	for i, size := range v.spec.Arguments().Sizes {
		declare("int ", size, fmt.Sprintf("tensortop_sizes[%d]", i))
	}
	declare("unsigned ", directive.Seed, "tensortop_seed")
	declare("int ", directive.Threads, "tensortop_threads")
	for _, name := range names {
		fmt.Fprintf(&b, "(void)%s%s;\n", argumentPrefix, name)
	}
	for i, call := range v.spec.Calls {
		if call.Setup == setup {
			b.WriteString(lineMark(1, callMark(i)) + v.statement(call, names) + "\n")
		}
	}
	b.WriteString(lineMark(1, wrapperMark+")"))
	return b.String() + v.Language.c().hostCheck + "return 0;\n}\n"
}

// Entry is the generated function that calls a kernel on the CPU. The kernel may be inlined into it.
const Entry = native.Entry

func callMark(i int) string { return fmt.Sprintf("%s %d)", wrapperMark, i+1) }

func (v *variant) statement(call directive.Call, names []string) string {
	rename := func(word string) string {
		if i := v.spec.Resolve(word, names); i >= 0 {
			return argumentPrefix + names[i]
		}
		return word
	}
	parts, _ := cdirective.SplitCall(call.Text)
	function := v.calleeOf(call)
	arguments := make([]string, len(parts.Arguments))
	for i, argument := range parts.Arguments {
		arguments[i] = v.values.substitute(argument, rename)
		if cast := v.castOf(function, i); cast != "" && !lex.Has(argument[:1], "(") {
			arguments[i] = cast + "(" + arguments[i] + ")"
		}
	}
	guards := ""
	for _, p := range function.pointers {
		if function.aliases[p.parameter.Type] == deduced {
			guards += needsOwnType(p.buffer, "a template would be given integers; name its type in the call")
		}
	}
	statement := v.values.entryOf(call) + "(" + strings.Join(arguments, ", ") + ");"
	if parts.Result == nil {
		return guards + statement
	}
	result := v.values.substitute(parts.Result, rename)
	if lex.IsName(result) {
		result = "*" + result
	}
	buffer, _ := bufferIn(v.spec, parts.Result[:min(1, len(parts.Result))])
	returned, known := ctype.Scalar(function.Result, function.aliases)
	if known && parts.Cast == nil && returned.Integer && buffer.DType.Roundoff() > 0 && returned.Fits(buffer.DType) {
		// A narrow float that is returned as its bits is stored as them, and not converted.
		result = fmt.Sprintf("*(unsigned %s *)&%s", map[int]string{1: "char", 2: "short"}[buffer.DType.Size()], result)
	} else if known {
		guards += needsOwnType(buffer, "the result cannot be converted; return its bits")
	}
	return guards + result + " = " + lex.Join(parts.Cast) + statement
}

// needsOwnType stops the build if the compiler lacks the buffer's type, and would treat its bits as a number.
func needsOwnType(b directive.Buffer, consequence string) string {
	return fmt.Sprintf("#ifdef TENSORTOP_BITS_%[1]s\n#error this compiler has no %[1]s type, so %[2]s\n#endif\n", b.DType, consequence)
}

// castOf returns what to put before an argument whose parameter spells its type in another way, or "".
func (v *variant) castOf(function callee, argument int) string {
	const anyPointer = "TENSORTOP_ANY_POINTER"
	i := slices.IndexFunc(function.pointers, func(p pointer) bool { return p.argument == argument })
	if i >= 0 {
		p := function.pointers[i]
		respelled := p.fits() && (!isWord(p.buffer.DType) || p.element.Vector || !onlyWords(v.spec))
		switch {
		case respelled && function.overloaded && p.parameter.Depth == 1 && function.Template == nil:
			return "(" + p.parameter.Type + " *)"
		case respelled:
			return anyPointer
		}
	}
	if argument < len(function.Parameters) && onlyWords(v.spec) && v.takesGroups(function.Parameters[argument]) {
		return anyPointer
	}
	return ""
}

var (
	vectorType = regexp.MustCompile(`^(__m(128|256|512)i?|(float|int)32x\d+_t|(float|int)[24])$`)
	arrayType  = regexp.MustCompile(`^(float|int)\s*\[`)
)

// takesGroups reports whether a parameter sees a buffer as rows, such as float a[m][k], or as vectors.
func (v *variant) takesGroups(p csource.Parameter) bool {
	alias := v.constants()[p.Type]
	element := cmp.Or(alias, p.Type)
	return p.Rows && (element == "float" || element == "int") || p.Depth == 1 && vectorType.MatchString(p.Type) || arrayType.MatchString(alias)
}

// linkInlines gives a body to each called function that is C's plain inline, which has none unless it is inlined.
func (v *variant) linkInlines() string {
	var b strings.Builder
	for _, call := range v.spec.Calls {
		parts, _ := cdirective.SplitCall(call.Text)
		if function, _ := v.function(parts.Name); function.Inline && !strings.Contains(function.Signature, "static") {
			fmt.Fprintf(&b, "#ifndef __cplusplus\nextern __typeof__(%[1]s) %[1]s;\n#endif\n", parts.Name)
		}
	}
	return b.String()
}

// failedCall returns the call in whose part of the wrapper a compiler found its first error.
func (v *variant) failedCall(log string) (call directive.Call, inWrapper bool) {
	first := errorLine.FindString(log)
	for i, call := range v.spec.Calls {
		if strings.Contains(first, callMark(i)) {
			return call, true
		}
	}
	return v.spec.Calls[0], strings.Contains(first, wrapperMark)
}
