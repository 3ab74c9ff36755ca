package starter

import (
	"regexp"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/tensor"
)

// access is how a language reads and writes a 16-bit buffer as floats. In load and store,
// $1 is the buffer, $2 the index and $3 the value.
type access struct{ load, store, preamble string }

// Plain OpenCL 1.2 and GCC 12 have no bfloat16, so those starters convert its bits.
var accesses = map[tensor.DType]map[ctype.Dialect]access{
	tensor.F16: {
		ctype.C:      {"(float)$1[$2]", "$1[$2] = (_Float16)($3);", ""},
		ctype.OpenCL: {"vload_half($2, $1)", "vstore_half($3, $2, $1);", ""},
		ctype.Metal:  {"(float)$1[$2]", "$1[$2] = (half)($3);", ""},
		ctype.CUDA:   {"__half2float($1[$2])", "$1[$2] = __float2half($3);", "#include <cuda_fp16.h>\n\n"},
	},
	tensor.BF16: {
		ctype.C: {"widen($1[$2])", "$1[$2] = narrow($3);", `#include <stdint.h>
#include <string.h>

// A bfloat16 is the high half of a float.
static float widen(uint16_t bits) {
    uint32_t word = (uint32_t)bits << 16;
    float v;
    memcpy(&v, &word, 4);
    return v;
}

// Rounds to the nearest, with ties to even.
static uint16_t narrow(float v) {
    uint32_t word;
    memcpy(&word, &v, 4);
    return v != v ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
}

`},
		ctype.OpenCL: {"widen($1[$2])", "$1[$2] = narrow($3);", `// A bfloat16 is the high half of a float.
static float widen(ushort bits) { return as_float((uint)bits << 16); }

// Rounds to the nearest, with ties to even.
static ushort narrow(float v) {
    uint word = as_uint(v);
    return v != v ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
}

`},
		ctype.Metal: {"widen($1[$2])", "$1[$2] = narrow($3);", `// A bfloat16 is the high half of a float. From macOS 14, the type bfloat does this for you.
static float widen(ushort bits) { return as_type<float>((uint)bits << 16); }

// Rounds to the nearest, with ties to even.
static ushort narrow(float v) {
    uint word = as_type<uint>(v);
    return v != v ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
}

`},
		ctype.CUDA: {"__bfloat162float($1[$2])", "$1[$2] = __float2bfloat16($3);", "#include <cuda_bf16.h>\n\n"},
	},
}

var (
	// floatFunction matches C's names for what OpenCL and Metal overload.
	floatFunction = regexp.MustCompile(`\b(exp|log|sqrt|tanh|erf|cos|fmax)f\(`)
	floatLiteral  = regexp.MustCompile(`(\d)f\b`)
	floatWord     = regexp.MustCompile(`\bfloat\b`)
)

// retype turns a body that is written for float into one for the request's type.
func (r Request) retype(code string) string {
	if r.Dialect == ctype.OpenCL || r.Dialect == ctype.Metal || r.DType == tensor.F64 {
		code = floatFunction.ReplaceAllString(code, "$1(")
	}
	if r.DType == tensor.F64 {
		return floatWord.ReplaceAllString(floatLiteral.ReplaceAllString(code, "$1"), "double")
	}
	access, narrow := accesses[r.DType][r.Dialect]
	if !narrow {
		return code
	}
	var names []string
	for _, b := range r.arguments().Operands {
		if b.DType == r.DType {
			names = append(names, b.Name)
		}
	}
	element := regexp.MustCompile(`\b(` + strings.Join(names, "|") + `)\[([^\]]*)\](?: = (.*);)?`)
	var convert func(string) string
	convert = func(text string) string {
		parts := element.FindStringSubmatch(text)
		form := access.load
		if parts[3] != "" {
			form = access.store
		}
		return strings.NewReplacer("$1", parts[1], "$2", parts[2], "$3", element.ReplaceAllStringFunc(parts[3], convert)).Replace(form)
	}
	lines := strings.Split(code, "\n")
	for i, line := range lines {
		if !strings.HasPrefix(strings.TrimSpace(line), "//") {
			lines[i] = element.ReplaceAllStringFunc(line, convert)
		}
	}
	return strings.Join(lines, "\n")
}

// metalErf is formula 7.1.26 of Abramowitz and Stegun's Handbook of Mathematical Functions.
const metalErf = `// Metal has no erf. This one is within 5e-7.
static float erf(float x) {
    float t = 1 / (1 + 0.3275911f * fabs(x));
    float tail = t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
    return copysign(1 - tail * exp(-x * x), x);
}

`

// metalPreamble is what a Metal kernel needs in any type.
func (r Request) metalPreamble() string {
	if r.Dialect != ctype.Metal {
		return ""
	}
	head := "#include <metal_stdlib>\nusing namespace metal;\n\n"
	if r.Op != nil && r.Op.Name == "gelu" {
		return head + metalErf
	}
	return head
}

// preamble is what the type needs ahead of the kernel.
func (r Request) preamble() string {
	if r.DType == tensor.F64 && r.Dialect == ctype.OpenCL {
		return "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\n"
	}
	return accesses[r.DType][r.Dialect].preamble
}
