// Package ctype knows how C, C++, OpenCL, CUDA and Metal spell the types of buffers.
//
// Start with [Resolve], which reads a parameter's type, and ask whether it [Type.Fits] a buffer.
package ctype

import (
	"regexp"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/tensor"
)

// Type is what a pointer points to.
type Type struct {
	// DType is the buffer type that it most likely stands for. It is empty where it says nothing, as void does.
	DType tensor.DType
	// Integer is set for whole numbers, which may also hold the bits of a narrow float.
	Integer bool
	// Vector is set for several elements in one value.
	Vector bool
}

// spellings lists the names of each type. A 16-bit integer can only be the bits of a float.
var spellings = map[Type]string{
	{}:                                 "void, byte",
	{Vector: true}:                     "__m128i, __m256i, __m512i",
	{DType: tensor.F32}:                "float, float32_t, _Float32",
	{DType: tensor.F64}:                "double, float64_t, _Float64",
	{DType: tensor.F16}:                "half, _Float16, __fp16, __half, __half_raw, __nv_half, nv_half, float16_t, half_t, Half, f16, fp16",
	{DType: tensor.BF16}:               "__bf16, __nv_bfloat16, __nv_bfloat16_raw, nv_bfloat16, bfloat16_t, bfloat16, bfloat, BFloat16, bf16",
	{DType: tensor.E4M3}:               "__nv_fp8_e4m3, float_e4m3_t",
	{DType: tensor.E5M2}:               "__nv_fp8_e5m2, float_e5m2_t",
	{DType: tensor.I8, Integer: true}:  "char, int8_t",
	{DType: tensor.U8, Integer: true}:  "unsigned char, uchar, uint8_t, __nv_fp8_storage_t",
	{DType: tensor.F16, Integer: true}: "short, unsigned short, ushort, int16_t, uint16_t",
	{DType: tensor.I32, Integer: true}: "int, unsigned, unsigned int, uint, int32_t, uint32_t",
	{DType: tensor.I64, Integer: true}: "long, unsigned long, ulong, longlong, ulonglong, int64_t, uint64_t, size_t, ptrdiff_t",
}

var byName = func() map[string]Type {
	all := map[string]Type{}
	for t, names := range spellings {
		for name := range strings.SplitSeq(names, ", ") {
			all[name] = t
		}
	}
	return all
}()

// vectorForms turn the name of a vector into that of its element.
var vectorForms = []struct {
	pattern *regexp.Regexp
	element string
}{
	{regexp.MustCompile(`^__m(?:128|256|512)$`), "float"},
	{regexp.MustCompile(`^__m(?:128|256|512)d$`), "double"},
	{regexp.MustCompile(`^__m(?:128|256|512)h$`), "half"},
	{regexp.MustCompile(`^__m(?:128|256|512)bh$`), "__bf16"},
	{regexp.MustCompile(`^(\w+)x\d+_t$`), "${1}_t"},
	{regexp.MustCompile(`^__nv_fp8x[24]_(\w+)$`), "__nv_fp8_$1"},
	{regexp.MustCompile(`^(?:packed_)?(\w+?)(?:2|3|4|8|16)$`), "$1"},
}

// synonyms shorten the several ways to write one integer type.
var synonyms = strings.NewReplacer("unsigned ", "unsigned ", "signed ", "", "long long int", "long", "long long", "long", "long int", "long", "short int", "short")

func lookup(name string) (Type, bool) {
	name = synonyms.Replace(name)
	if t, known := byName[name]; known {
		return t, true
	}
	for _, form := range vectorForms {
		if t, known := byName[form.pattern.ReplaceAllString(name, form.element)]; known {
			t.Vector = true
			return t, true
		}
	}
	// What stands before the name may be a namespace, struct, or a macro for an attribute.
	if _, rest, several := strings.Cut(name, " "); several && !strings.HasPrefix(name, "long ") {
		return lookup(rest)
	}
	return Type{}, false
}

// deepestAlias bounds a chain of typedefs, which may be a loop.
const deepestAlias = 16

// Resolve returns what a pointer parameter points to, following the text of typedefs, macros and
// template arguments in aliases. It reports false for any other parameter, and for a type that it does not know.
func Resolve(p csource.Parameter, aliases map[string]string) (Type, bool) {
	name, depth, grouped := p.Type, p.Depth, p.Rows
	for range deepestAlias {
		text, aliased := aliases[name]
		if !aliased || strings.Contains(text, "{") {
			break
		}
		alias := csource.ParseType(text)
		name, depth = alias.Type, depth+alias.Depth
		grouped = grouped || strings.Contains(text, "[") || strings.Contains(text, "vector_")
	}
	t, known := lookup(name)
	t.Vector = t.Vector || grouped
	return t, known && (depth == 1 || depth > 1 && grouped)
}

// Scalar returns the type of a value that is no pointer.
func Scalar(name string, aliases map[string]string) (Type, bool) {
	return Resolve(csource.Parameter{Type: name, Depth: 1}, aliases)
}

// Fits reports whether a pointer to the type reads a buffer as it was declared.
func (t Type) Fits(buffer tensor.DType) bool {
	narrowFloat := buffer.Roundoff() > 0 && buffer.Size() < 4
	return t.DType == "" || t.DType == buffer || t.Integer && narrowFloat && t.DType.Size() == buffer.Size()
}

// Dialect says which names a language has for the types.
type Dialect uint8

// The dialects. C serves C++ too.
const (
	C Dialect = iota
	OpenCL
	CUDA
	Metal
)

// names holds the name that works best in each dialect, with raw bits where there is none.
var names = map[tensor.DType][4]string{
	tensor.F32:  {"float", "float", "float", "float"},
	tensor.F64:  {"double", "double", "double", "double"},
	tensor.F16:  {"_Float16", "half", "half", "half"},
	tensor.BF16: {"uint16_t", "ushort", "__nv_bfloat16", "ushort"},
	tensor.E4M3: {"uint8_t", "uchar", "__nv_fp8_e4m3", "uchar"},
	tensor.E5M2: {"uint8_t", "uchar", "__nv_fp8_e5m2", "uchar"},
	tensor.I64:  {"int64_t", "long", "int64_t", "long"},
	tensor.I32:  {"int", "int", "int", "int"},
	tensor.I8:   {"int8_t", "char", "int8_t", "char"},
	tensor.U8:   {"uint8_t", "uchar", "uint8_t", "uchar"},
}

// Number declares a kernel's parameter that is no buffer.
func (d Dialect) Number(typeName, name string) string {
	if d == Metal {
		return "constant " + typeName + " &" + name
	}
	return typeName + " " + name
}

// Name is how a kernel in the dialect would write the type.
func (d Dialect) Name(dtype tensor.DType) string { return names[dtype.Stored()][d] }
