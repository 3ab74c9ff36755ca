package kernelfile_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

// directives writes each of the lines, which semicolons part, as a comment.
func directives(lines string) string {
	return "// tensortop: " + strings.ReplaceAll(lines, "; ", "\n// tensortop: ") + "\n"
}

// reluOfBits is right for both 16-bit types.
const reluOfBits = " { for (int i = 0; i < n; i++) ((unsigned short *)y)[i] = ((const short *)x)[i] < 0 ? 0 : ((const short *)x)[i]; }\n"

func TestSpellingsThatFit(t *testing.T) {
	t.Parallel()
	const loop = " { for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }\n"
	const bytes = "size n = 64; in x i8[n]; in e e4m3[n]; out y i64[n]; scratch t u8[3]; reference plain(x, y, n); call f(x, e, y, t, n)"
	for name, file := range map[string][2]string{
		"bits":          {"k.c", relu + directives("dtype f16") + "#include <stdint.h>\nvoid run(const uint16_t *x, short int *y, int n)" + reluOfBits},
		"void, vector":  {"k.c", relu + directives("dtype bf16") + "typedef short v8 __attribute__((vector_size(16)));\nvoid run(const void *x, v8 *y, int n)" + reluOfBits},
		"a struct":      {"k.cpp", relu + directives("dtype bf16") + "namespace my { struct bfloat16 { short bits; }; }\nusing out = my::bfloat16 *;\nvoid run(const my::bfloat16 *x, out y, int n)" + reluOfBits},
		"deduced":       {"k.cpp", relu + directives("dtype f64") + "template <class T = float> void run(const T *x, T *y, int n)" + loop},
		"a template":    {"k.cpp", relu + directives("dtype f16; tune U = short; call f<U>(x, y, n)") + "template <class T> void f(const T *x, T *y, int n)" + reluOfBits},
		"overloads":     {"k.cpp", relu + directives("dtype f16") + "void run(const float *x, float *y, int n) {}\nvoid run(const short *x, short *y, int n)" + reluOfBits},
		"mixed":         {"k.c", relu + directives("dtype f32, f64") + "void run(const float *x, double *y, int n)" + loop},
		"a cast":        {"k.cl", relu + directives("dtype f16; grid 1; call f((float4 *)x, y, n)") + "kernel void f(global float4 *x, global ushort *y, int n)" + strings.NewReplacer("(unsigned", "(global unsigned", "(const", "(global").Replace(reluOfBits)},
		"returned bits": {"k.c", directives("op reduce-sum-full:1:f16; call y[0] = first(x)") + "unsigned short first(const unsigned short *x) { return x[0]; }\n"},
		"small and wide integers": {"k.c", directives(bytes) + "void plain(const signed char *x, long *y, int n)" + loop +
			"void f(const char *from, const unsigned char *e, long long *y, unsigned char *t, int n) { const signed char *x = (const void *)from;" + loop + "}\n"},
		"a half reference": {"k.cl", directives("size n = 64; in x f16[n]; out y f32[n]; grid 1; reference plain(x, y, n)") +
			"void plain(const half *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = vload_half(i, x); }\n" +
			"kernel void run(global const half *x, global float *y, int n) { for (int i = 0; i < n; i++) y[i] = vload_half(i, x); }\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantChecked(t, write(t, file[0], file[1]))
		})
	}
}

func TestPointersThatDoNotFit(t *testing.T) {
	t.Parallel()
	const launch = "// tensortop: grid 1\n// tensortop: block 1\n"
	for _, c := range []struct{ name, text, want string }{
		{"k.c", relu + "void run(const unsigned short *x, unsigned short *y, int n) {}", "Add the line\n    // tensortop: dtype f16\nwith bf16"},
		{"k.cpp", relu + directives("call f<double>(x, y)") + "template <class T> void f(T *x, T *y) {}", "dtype f64\n"},
		{"k.c", relu + directives("dtype f16; flags -w") + reluBody, "on line 3 to\n    // tensortop: dtype f32\n"},
		{"k.c", relu + directives("dtype bf16") + "void run(const _Float16 *x, float *y, int n) {}", "dtype f16, f32\n"},
		{"k.c", relu + directives("dtype f16") + "void run(const __m256 *x, __m256 *y, int n) {}", "dtype f32\n"},
		{"k.c", directives("size n = 4; in x i8[n, 2] 0..9; out y f32[n]") + "void run(const uint8_t *x, float *y, int n) {}", "line 2 to\n    // tensortop: in x u8[n, 2] 0..9\n"},
		{"k.c", copyOp + "void run(const double *x, float *y, int n) {}", "in x f64[n]\n"},
		{"k.c", directives("size n = 4; out y f64[n]; reference plain(y)") + "void plain(float *y) {}\nvoid run(double *y, int n) {}", "the reference does not fit"},
		{"k.cpp", directives("size n = 4; out y e4m3[n]") + "template <class T> void run(T *y, int n) {}", "has no e4m3 type, so a template would be given integers"},
		{"k.cpp", relu + directives("dtype f64") + "template <class T> void relu(T *x, T *y, int n) {}", "call relu<double>(x, y, n)"},
		{"k.c", directives("size n = 4; out y e5m2[]; call y[0] = one()") + "float one(void) { return 1; }", "the result cannot be converted"},
		{"k.cl", relu + launch + "typedef half real;\nkernel void run(local float *t, global real *x, global real *y, int n) {}", "dtype f16\n"},
		{"k.cl", relu + launch + directives("dtype f16") + "kernel void run(global int *x, global int *y, int n) {}", "the type half *. To read the bits as they are, pass (int *)x"},
		{"k.cu", relu + launch + directives("call f<__nv_bfloat162>(y, x)") + "template <class T> __global__ void f(T *to, const T *from) {}", "dtype bf16\n"},
		{"k.cu", directives("op matmul; dtype f16") + launch + "__global__ void run(half *a, __half2 *b, float *c, int m, int k, int n) {}", "dtype f16, f16, f32\n"},
		{"k.cu", directives("size n = 4; out y e5m2[n]") + launch + "__global__ void run(__nv_fp8_e4m3 *y, int n) {}", "out y e4m3[n]\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			mistake := mistakeIn(t, write(t, c.name, c.text))
			if wantAll(t, mistake.Message, c.want); mistake.Kind != kernelfile.Signature || strings.Contains(mistake.Message, "the types expected") {
				t.Errorf("the kind is %s: %s", mistake.Kind, mistake)
			}
		})
	}
}

// Such files were the way to pass other types, and a GPU kernel may need an int pointer for its atomics.
func TestWordsMayBeTakenAsAnotherType(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		relu + "kernel void run(global const int *x, global int *y, int n) {}":                                    "takes x as int *, but x is f32",
		copyOp + "kernel void run(global const half *x, global float *y, int n) {}":                               `"in x f16[n]"`,
		relu + directives("scratch t f32[n]; call f(t, y)") + "kernel void f(global half *t, global float *y) {}": "",
	} {
		warnings := strings.Join(build(t, read(t, write(t, "k.cl", directives("grid 1")+text)), nil).Warnings, "\n")
		if !strings.Contains(warnings, want) || want == "" && warnings != "" {
			t.Errorf("%s\nis warned %q, want %q", text, warnings, want)
		}
	}
}

func TestAFileRefusesAnotherType(t *testing.T) {
	t.Parallel()
	a := build(t, read(t, write(t, "k.cl", relu+directives("dtype f16, f32; grid 1")+"kernel void run(global half *x, global float *y, int n) {}")), nil)
	for _, name := range []string{"relu:64", "relu:64:f16", "relu:64:bf16"} {
		c, err := tensor.ParseCase(name)
		if err = errors.Join(err, a.Supports(c)); !errors.Is(err, tensor.ErrUnsupported) || !strings.Contains(err.Error(), "computes in f16, f32, not") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestSuggestedTypesAndOps(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"k.cu", "__global__ void hgemm(half *A, half *B, float *C, int M, int N, int K) {}", "op matmul; dtype f16, f16, f32"},
		{"k.c", "void rms_norm_bf16(uint16_t *out, const uint16_t *in, const uint16_t *g, int rows, int cols, float eps) {}", "op rmsnorm; dtype bf16; call rms_norm_bf16(y, x, w, rows, cols, 1e-06f)"},
		{"k.c", "typedef double real;\nvoid swish(const real *x, real *y, int n) {}", "op silu; dtype f64"},
		{"k.c", "void batched_gemm(float *a, float *b, float *c, int batch, int m, int n, int k) {}", "op bmm; call batched_gemm(a, b, c, batch, m, n, k)"},
		{"k.c", "void flash_attn(float *Q, float *K, float *V, float *O, int B, int H, int S, int D) {}", "op attention; call flash_attn(q, k, v, o, batch, heads, seq, dim)"},
		{"transpose.c", "void run(const _Float16 *x, _Float16 *y, int rows, int cols) {}", "op transpose; dtype f16"},
		{"k.c", "void gemm(const int8_t *a, const uint8_t *b, int *c, int n) {}", "in a i8[n]; in b u8[n]; out c i32[n]"},
	} {
		message := mistakeIn(t, write(t, c[0], c[1])).Message
		wantAll(t, strings.ReplaceAll(message, "    // ", "// ")+"\n", directives(c[2]))
	}
}

// typedStarters lists each op in a type, by turns, so that every body meets one and every type several bodies.
func typedStarters(turn int) (cases []string) {
	for i, name := range starterOps() {
		if op, err := tensor.LookupOp(name); err == nil && len(op.DTypes()) > 1 {
			others := op.DTypes()[1:]
			cases = append(cases, fmt.Sprint(name, ":", others[(i+turn)%len(others)]))
		}
	}
	return cases
}

func TestTypedStarters(t *testing.T) {
	t.Parallel()
	for turn, name := range []string{"k.c", "k.cl"} {
		for i, c := range typedStarters(turn) {
			if !sampled(i+turn, 2) {
				continue
			}
			t.Run(c+"/"+name, func(t *testing.T) {
				t.Parallel()
				if ran := wantChecked(t, writeStarter(t, c, name)); !strings.HasSuffix(c, ":"+string(ran.DType())) {
					t.Errorf("it ran in %s", ran.DType())
				}
			})
		}
	}
}

func TestTypesOnCUDA(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", cudatest.Fake(t))
	if os.Getenv("CUDACXX") == "" {
		testenv.Missing(t, "cuda_fp16.h comes with nvcc; source .ci/nvcc-install.sh")
	}
	const head = relu + "// tensortop: grid 1\n// tensortop: block n\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
	for _, c := range []string{"matmul:9:f16", "attention-causal:1x2x5x70:bf16", "rmsnorm:3x9:f64"} {
		t.Run(c, func(t *testing.T) {
			t.Parallel()
			wantChecked(t, writeStarter(t, c, "k.cu"))
		})
	}
	t.Run("scalars", func(t *testing.T) {
		t.Parallel()
		wantRight(t, write(t, "k.cu", head+directives("call f(x, y, __float2half(0.25f), 8, 0.5f)")+`
			__global__ void f(const float *x, float *y, half a, __nv_bfloat16 b, double c) {
				y[threadIdx.x] = fmaxf(x[threadIdx.x], 0) * (__half2float(a) * __bfloat162float(b) * (float)c);
			}`))
	})
	t.Run("a type that only the compiler knows", func(t *testing.T) {
		t.Parallel()
		r := measure(t, write(t, "k.cu", head+"#if 1\ntypedef __nv_bfloat16 real;\n#else\ntypedef float real;\n#endif\n__global__ void run(const real *x, real *y, int n) {}\n"))
		wantAll(t, r.Error, "// tensortop: dtype bf16")
	})
	t.Run("a reference", func(t *testing.T) {
		t.Parallel()
		const body = "(const half *x, __nv_bfloat16 *y, int n) { for (int i = 0; i < n; i++) y[i] = __float2bfloat16(__half2float(x[i])); }\n"
		own := directives("size n = 64; in x f16[n]; out y bf16[n]; reference plain(x, y, n)") + strings.TrimPrefix(head, relu)
		wantRight(t, write(t, "k.cu", own+"void plain"+body+"__global__ void run"+body))
	})
	t.Run("a missing header", func(t *testing.T) {
		t.Parallel()
		r := measure(t, write(t, "k.cu", "#include <cuda_fp1.h>\n"+head+"__global__ "+reluBody))
		wantAll(t, r.Error, "pip install nvidia-cuda-runtime-cu12")
	})
}

func TestAMixOfTypesIsNotComparedWithAnother(t *testing.T) {
	t.Parallel()
	const loop = " *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }\n"
	dir := t.TempDir()
	plain := wantRight(t, writeIn(t, dir, "k.c", relu+"void run(const float *x, float"+loop))
	mixed := wantRight(t, writeIn(t, dir, "k.c", relu+directives("dtype f32, f64")+"void run(const float *x, double"+loop))
	_, err := runs.Compare(&runs.Run{Results: []engine.Result{plain}}, &runs.Run{Results: []engine.Result{mixed}}, 0.01)
	wantAll(t, fmt.Sprint(err), "types differ: f32 and [f32 f64]")
	both := []engine.Result{plain, mixed}
	if trends := runs.Trends([]runs.Entry{{Run: &runs.Run{Results: both}}}); len(trends) != 2 {
		t.Errorf("the trends are %v", trends)
	}
	if advice := engine.Recommend(both, engine.DefaultConfig()); len(advice) != 2 {
		t.Errorf("the advice is %v", advice)
	}
}
