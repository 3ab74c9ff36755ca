package kernelfile_test

import (
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/tensor"
)

// packed is a matmul whose setup transposes b into a global. MORE stands for a statement of the setup.
const packed = `#include <stdlib.h>
static float *t;
void pack(float *b, float *c, int k, int n) {
	t = realloc(t, sizeof(float) * k * n + 1);
	for (int p = 0; p < k; p++) for (int j = 0; j < n; j++) t[j * k + p] = b[p * n + j];
	MORE;
}
void mm(const float *a, float *c, int m, int k, int n) {
	for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) {
		float sum = 0;
		for (int p = 0; p < k; p++) sum += a[i * k + p] * t[j * k + p];
		c[i * n + j] = sum;
	}
}
`

func withSetup(more string) string {
	return directives("op matmul; shape 5x7x9; setup pack(b, c, k, n); call mm(a, c, m, k, n)") + strings.Replace(packed, "MORE", more, 1)
}

func wantWrong(t *testing.T, path string, parts ...string) {
	t.Helper()
	r := measure(t, path)
	if r.Status != engine.Wrong {
		t.Errorf("it is %s, not wrong: %s", r.Status, r.Error)
	}
	wantAll(t, r.Error, parts...)
}

func TestSetupFollowsTheInputs(t *testing.T) {
	t.Parallel()
	path := write(t, "k.c", withSetup(""))
	wantAll(t, strings.Join(wantRight(t, path).Warnings, "\n"), "setup pack(b, c, k, n) is not timed")
	options := tuning.DefaultOptions()
	options.Config.MaxTime, options.Threshold = options.Config.MinTime, 100
	// The sides share their inputs, which later checks change.
	if comparisons, err := tuning.Compare(t.Context(), path, path, options); err != nil || comparisons[0].Broken() {
		t.Errorf("got %+v, %v", comparisons, err)
	}
}

func TestSetupHidesNoMistake(t *testing.T) {
	t.Parallel()
	once := strings.Replace(withSetup(""), "\tt = realloc", "\tif (t) return;\n\tt = realloc", 1)
	wantWrong(t, write(t, "once.c", once), "wanted")
	wantWrong(t, write(t, "input.c", withSetup("b[0] = 7")), "changed its input b, in its setup")
	wantWrong(t, write(t, "idle.c", relu+directives("setup run(x, y, n); call idle()")+reluBody+"void idle(void) {}\n"), "never written")
}

func TestScratchHasItsValueBeforeEveryCall(t *testing.T) {
	t.Parallel()
	const body = `#include <math.h>
void run(const float *x, float *y, int n, float *low, long *count) {
	for (int i = 0; i < n; i++) y[i] = low[i] == -INFINITY && count[0] == n + 1 ? fmaxf(x[i], 0) : 9, low[i] = 0;
	count[0]++;
}`
	wantRight(t, write(t, "k.c", relu+directives("scratch low f32[n] = -INFINITY; scratch count i64[1] = n + 1; call run(x, y, n, low, count)")+body))
	for line, want := range map[string]string{
		"scratch t i32[1] = INFINITY": "k.c:3: INFINITY does not fit i32",
		"scratch t f32[1] =":          "k.c:3: a value must follow",
		"scratch t u8[1] = -1":        "does not fit u8",
		"scratch t f16[1] = 1e6":      "does not fit f16",
		"scratch t f32[1] = big":      `unknown name "big"`,
	} {
		wantAll(t, mistakeIn(t, write(t, "k.c", relu+directives(line)+reluBody)).Message, want)
	}
}

func TestUndefRemovesEveryDefinition(t *testing.T) {
	t.Parallel()
	const guard = "#include \"h.h\"\n#define OWN(a) \\\n a\n#if defined(OWN) || defined(FLAG) || defined(HEADER) || defined(__OPTIMIZE__)\n#error defined\n#endif\n"
	wantChecked(t, write(t, "k.c", relu+directives("flags -DFLAG=1; undef OWN, FLAG HEADER; undef __OPTIMIZE__")+guard+reluBody, "h.h", "#define HEADER\n"))
}

func TestSetupScratchAndOffsetsInOpenCL(t *testing.T) {
	t.Parallel()
	const kernels = `kernel void negate(global const float *x, global float *t) { t[get_global_id(0)] = -x[get_global_id(0)]; }
kernel void run(global const float *t, global float *y, global double *one) {
	int i = get_global_id(0);
	y[i] = one[i] == 1 ? fmax(-t[i], 0.0f) : 9;
	one[i] = 0;
}`
	path := write(t, "k.cl", directives("op relu; shape 2048; scratch t f32[n]; scratch one f64[n] = 1; grid n; setup negate(x, t); "+
		"grid n/2; call run(t, y, one); call run(t + n/2, &y[n - n/2], (double *)(one + n/2))")+kernels)
	wantRight(t, path)
	if r := measure(t, path, tensor.Shape{6}); r.Status != engine.Unsupported || !strings.Contains(r.Error, "takes offsets in multiples of") {
		t.Errorf("it is %s: %s", r.Status, r.Error)
	}
}

func TestSetupScratchAndOffsetsInCUDA(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", cudatest.Fake(t))
	const kernels = `__device__ float negated[64];
__global__ void negate(const float *x) { negated[threadIdx.x] = -x[threadIdx.x]; }
__global__ void part(float *y, short *five, int from) {
	int i = threadIdx.x;
	y[i] = five[i] == 5 ? fmaxf(-negated[from + i], 0) : 9;
	five[i] = 0;
}`
	head := relu + directives("scratch five f16[n] = 5.0 / (1 << 24); grid 1; block n; setup negate(x); block 3; call part(y, five, 0); block n - 3")
	wantChecked(t, write(t, "k.cu", head+directives("call part(&y[3], five + 3, 3)")+kernels))
	wantWrong(t, write(t, "k.cu", head+directives("call part(y + 4, five + 3, 3)")+kernels), "wrote past the end of y")
}

func TestAnOffsetStaysInItsBuffer(t *testing.T) {
	for argument, want := range map[string]string{
		"y + n + 1":       `in "y + n + 1": the offset is 65 at relu:64; expected a whole number from 0 to 64, the elements of y`,
		"&y[-1]":          "the offset is -1",
		"y + 0.5":         "the offset is 0.5",
		"(float4 *)y + 1": "with an offset in its own elements",
		"y[1]":            "expected a buffer",
	} {
		path := write(t, "k.cl", relu+directives("grid n; call run(x, "+argument+")")+"kernel void run(global float *x, global float *y) {}")
		wantAll(t, mistakeIn(t, path).Message, want)
	}
}

func TestColumnMajorAdviceWorks(t *testing.T) {
	t.Parallel()
	const gemm = `void gemm(int m, int n, int k, float *a, int lda, float *b, int ldb, float *c, int ldc) {
	for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int p = 0; p < k; p++) c[j * ldc + i] += a[p * lda + i] * b[j * ldb + p];
}`
	const fix = "call gemm(n, m, k, b, n, a, k, c, n)"
	wantWrong(t, write(t, "k.c", directives("op matmul; shape 8; call gemm(m, n, k, a, k, b, n, c, n)")+gemm), "right for column-major data", "write `"+fix+"`, and add `clear`")
	wantWrong(t, write(t, "k.c", directives("op matmul; shape 5x7x9; clear; call gemm(m, n, k, a, m, b, k, c, m)")+gemm), "write `"+fix+"`:")
	wantChecked(t, write(t, "k.c", directives("op matmul; shape 5x7x9; clear; "+fix)+gemm))
	other := measure(t, write(t, "k.c", directives("op matmul; shape 8; clear; call gemm(m, n, k, a, k, a, n, c, n)")+gemm))
	if other.Status != engine.Wrong || strings.Contains(other.Error, "column-major") {
		t.Errorf("it is %s: %s", other.Status, other.Error)
	}
}
