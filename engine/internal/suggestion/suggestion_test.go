package suggestion_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/testenv"
)

func TestMain(m *testing.M) {
	engine.ServeWorker()
	os.Exit(m.Run())
}

const (
	passed    = "Tried: it passed the check"
	unchecked = "nothing checks its result"
	failed    = "Tried: it does not pass"

	helperAndMatmul = `void matmul(float *c, float *a, float *b, int m, int n, int k) {
	for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) {
		float sum = 0;
		for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
		c[i * n + j] = sum;
	}
}
void scale(const float *from, float *to, int count) { for (int i = 0; i < count; i++) to[i] = 2 * from[i]; }
void matmul_by_version(int version, float *c, float *a, float *b, int m, int n, int k) { switch (version) { case 1: matmul(c, a, b, m, n, k); } }
`
	hardSigmoid = "(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] < -3 ? 0 : x[i] > 3 ? 1 : x[i] / 6 + 0.5f; }\n"
	relu        = "(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }\n"
	reluOfBits  = " { for (int i = 0; i < n; i++) ((short *)y)[i] = ((const short *)x)[i] < 0 ? 0 : ((const short *)x)[i]; }\n"
)

var offeredLine = regexp.MustCompile(`tensortop: (.*)`)

func TestOfferedLinesHaveBeenTried(t *testing.T) {
	testenv.Program(t, "cc")
	for name, c := range map[string]struct{ file, code, lines, verdict string }{
		"a transpose with its output first": {"k.c", `void transpose(float *p, float *q, int width, int height) {
			for (int i = 0; i < height; i++) for (int j = 0; j < width; j++) p[j * height + i] = q[i * width + j]; }`,
			"op transpose; call transpose(y, x, cols, rows)", passed},
		"an output that only the check can find": {"k.c", `void relu(float *p, float *q, int n) {
			for (float *to = p; n--; q++) *to++ = *q < 0 ? 0 : *q; }`,
			"op relu; call relu(y, x, n)", passed},
		"a matmul among helpers": {"k.c", helperAndMatmul, "op matmul; call matmul(c, a, b, m, n, k)", passed},
		"a function that is named": {"k.c#scale", helperAndMatmul,
			"size count = 1048576; in from f32[count]; out to f32[count]; call scale(from, to, count)", unchecked},
		"a hard sigmoid": {"sigmoid.c", "void hard_sigmoid" + hardSigmoid,
			"size n = 1048576; in x f32[n]; out y f32[n]; call hard_sigmoid(x, y, n)", unchecked},
		"a hard sigmoid by another name": {"k.c", "void sigmoid" + hardSigmoid,
			"size n = 1048576; in x f32[n]; out y f32[n]; call sigmoid(x, y, n)", "did not pass as the built-in sigmoid"},
		"halves": {"k.c", "typedef unsigned short half;\nvoid relu(const half *x, half *y, int n)" + reluOfBits,
			"op relu; dtype f16; call relu(x, y, n)", passed},
		"a type that #if sets": {"k.c", "#if 1\ntypedef double real;\n#else\ntypedef float real;\n#endif\n" +
			"void relu(const real *x, real *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }",
			"op relu; dtype f64; call relu(x, y, n)", passed},
		"column-major sums": {"k.c", `void gemm(int m, int n, int k, float *a, int lda, float *b, int ldb, float *c, int ldc) {
			for (int j = 0; j < n; j++) for (int p = 0; p < k; p++) for (int i = 0; i < m; i++) c[j * ldc + i] += a[p * lda + i] * b[j * ldb + p]; }`,
			"op matmul; clear; call gemm(n, m, k, b, n, a, k, c, n)", passed},
		"BLAS's flags": {"k.c", `void gemm(char transa, int TB, int m, int n, int k, float alpha, const float *a, int lda, const float *b, int ldb, float *c, int ldc) {
			for (int i = 0; i < m && transa == 'N' && !TB; i++) for (int j = 0; j < n; j++) {
				c[i * ldc + j] = 0;
				for (int p = 0; p < k; p++) c[i * ldc + j] += alpha * a[i * lda + p] * b[p * ldb + j]; } }
			void gemm_nt(int m, int n, int k, const float *a, const float *b, float *c) {}`,
			"op matmul; call gemm('N', 0, m, n, k, 1.0f, a, k, b, n, c, n)", passed},
		"a function that #if leaves out": {"k.c", "void relu" + relu + "#ifndef FAST\n#else\nvoid relu_fast" + relu + "#endif\n#if 0\nvoid relu_old" + relu + "#endif\n",
			"op relu; call relu(x, y, n)", passed},
		"the macros of a function and of its helper": {"k.c#relu_fast", "#ifdef PLAIN\nvoid tail" + relu + "#endif\n#if defined(FAST) && VERSION == 2\n" +
			"void relu_fast(const float *x, float *y, int n) { tail(x, y, n); }\n#endif\n",
			"op relu; flags -DFAST -DPLAIN; tune VERSION = 2; call relu_fast(x, y, n)", passed},
		"the #else of two tests":         {"k.c", "#if WIDE && FAST\nvoid relu" + relu + "#else\nvoid relu" + relu + "#endif\n", "op relu; call relu(x, y, n)", passed},
		"a function for another machine": {"k.c", "void relu" + relu + "#ifdef __no_such_cpu__\nvoid relu_wide" + relu + "#endif\n", "op relu; call relu(x, y, n)", passed},
		"a buffer that is updated": {"k.c", "void blend(float *p, const float *q, float share, int n, int incx) { for (int i = 0; i < n; i++) p[i] = p[i] + share * q[i * incx]; }",
			"size n = 1048576; inout p f32[n]; in q f32[n]; call blend(p, q, 1.5f, n, 1)", unchecked},
		"only a call is missing": {"k.c", "// tensortop: op matmul\n" + helperAndMatmul, "call matmul(c, a, b, m, n, k)", passed},
		"a wrong kernel": {"k.c", "void transpose(const float *x, float *y, int n) { for (int i = 0; i < n * n; i++) y[i] = x[i]; }",
			"op transpose; require rows == cols; call transpose(x, y, cols)", failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantOffer(t, c.file, c.code, c.lines, c.verdict)
		})
	}
}

func TestHalvesOnADevice(t *testing.T) {
	const code = "kernel void relu(global half *dst, global const half *src, int n) { int i = get_global_id(0); if (i < n) vstore_half(fmax(vload_half(i, src), 0.0f), i, dst); }"
	// With no OpenCL device the lines are the same, and say that they were not tried.
	wantOffer(t, "k.cl", code, "op relu; dtype f16; grid ceil(n/256); block 256; call relu(y, x, n)", "")
}

func TestGELUsFormGoesByItsCode(t *testing.T) {
	const code = `kernel void gelu(global const half *x, global half *y, int n) {
		int i = get_global_id(0);
		float v = vload_half(i, x);
		vstore_half(v / 2 * (1 + tanh(0.7978845608f * (v + 0.044715f * v * v * v))), i, y); }`
	wantOffer(t, "k.cl", code, "op gelu-tanh; dtype f16; grid ceil(n/256); block 256; call gelu(x, y, n)", "")
}

func TestHalvesInCUDAWithOrWithoutACard(t *testing.T) {
	if os.Getenv("CUDACXX") == "" {
		testenv.Missing(t, "cuda_fp16.h comes with nvcc; source .ci/nvcc-install.sh")
	}
	const code = "#include <cuda_fp16.h>\n#if 1\ntypedef half T;\n#else\ntypedef float T;\n#endif\n" +
		"__global__ void relu(T *out, const T *in, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) out[i] = fmaxf(in[i], 0); }"
	wantOffer(t, "k.cu", code, "op relu; dtype f16; grid ceil(n/256); block 256; call relu(y, x, n)", "")
}

func TestTheLaunchIsTheFilesOwn(t *testing.T) {
	if os.Getenv("CUDACXX") == "" {
		testenv.Missing(t, "a CUDA file needs nvcc or NVRTC; source .ci/nvcc-install.sh")
	}
	const code = `template <int EACH> __global__ void relu(const float *x, float *y, int n) {
		for (int j = 0, i = (blockIdx.x * blockDim.x + threadIdx.x) * EACH; j < EACH; j++) y[i + j] = fmaxf(x[i + j], 0); }
	void launch(const float *from, float *to, int count) {
		const int each = 4, span = 512;
		dim3 threads(span / each);
		relu<each><<<count / span, threads>>>(from, to, count); }`
	wantOffer(t, "k.cu", code, "op relu; require n % 512 == 0; grid n / 512; block 512 / 4; call relu<4>(x, y, n)", "")
}

func TestWhatTheBuildLacksIsFoundNearby(t *testing.T) {
	testenv.Program(t, "cc")
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"include/parts.h": {Data: []byte("void part(const float *x, float *y, int n);\n")},
		"src/settings.h":  {Data: []byte("#define STEP 64\n")},
		"src/parts.c":     {Data: []byte("void part" + relu)},
		"src/k.c":         {Data: []byte("#include \"parts.h\"\nvoid relu(const float *x, float *y, int n) { for (int i = 0; i < n; i += STEP) part(x + i, y + i, n - i < STEP ? n - i : STEP); }")},
	}); err != nil {
		t.Fatal(err)
	}
	wantOfferFor(t, filepath.Join(dir, "src", "k.c"), "op relu; source parts.c; flags -include settings.h; flags -I../include; call relu(x, y, n)", passed)
	if runtime.GOOS == "windows" {
		return
	}
	// Nothing is taken from a folder that anyone may write to, or from under one.
	for _, shared := range []string{dir, filepath.Join(dir, "include")} {
		if err := errors.Join(os.Chmod(dir, 0o700), os.Chmod(shared, 0o777)); err != nil {
			t.Fatal(err)
		}
		wantOfferFor(t, filepath.Join(dir, "src", "k.c"), "op relu; call relu(x, y, n)", "could not be tried")
	}
}

func TestATrialLeavesTheUsersFilesAlone(t *testing.T) {
	testenv.Program(t, "cc")
	t.Chdir(t.TempDir())
	if err := os.WriteFile("weights.bin", []byte("trained"), 0o600); err != nil {
		t.Fatal(err)
	}
	const code = `#include <stdio.h>
void save(float *w, int n) { FILE *f = fopen("weights.bin", "wb"); fwrite(w, sizeof *w, 1, f); fclose(f); }`
	wantOffer(t, "k.c", code, "size n = 1048576; inout w f32[n]; call save(w, n)", unchecked)
	if kept, err := os.ReadFile("weights.bin"); string(kept) != "trained" {
		t.Errorf("the file now holds %q, %v", kept, err)
	}
}

func TestTheSearchEndsAtASecondHang(t *testing.T) {
	testenv.Program(t, "cc")
	dir := t.TempDir()
	path, calls := filepath.Join(dir, "k.c"), filepath.Join(dir, "calls")
	code := fmt.Sprintf(`#include <stdio.h>
#include <unistd.h>
void gelu(float *x, float *y, int n) { FILE *f = fopen(%q, "a"); fputc('.', f); fclose(f); for (;;) sleep(1); }`, calls)
	if err := os.WriteFile(path, []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	config := engine.DefaultConfig()
	config.Timeout = 100 * time.Millisecond
	_, _, err := engine.OpenKernelFile(t.Context(), path, nil, config)
	made, _ := os.ReadFile(calls) // a call may be ended before it writes
	if !strings.Contains(fmt.Sprint(err), "hung") || len(made) > 2 {
		t.Errorf("after %d calls: %v", len(made), err)
	}
}

func wantOffer(t *testing.T, name, code, lines, verdict string) {
	t.Helper()
	dir := t.TempDir()
	file, _, _ := strings.Cut(name, "#")
	if err := os.WriteFile(filepath.Join(dir, file), []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	wantOfferFor(t, filepath.Join(dir, name), lines, verdict)
}

func wantOfferFor(t *testing.T, path, lines, verdict string) {
	t.Helper()
	_, _, err := engine.OpenKernelFile(t.Context(), path, nil, engine.DefaultConfig())
	if err == nil {
		t.Fatal("the file opened")
	}
	var offered []string
	for _, match := range offeredLine.FindAllStringSubmatch(err.Error(), -1) {
		offered = append(offered, match[1])
	}
	if strings.Join(offered, "; ") != lines || !strings.Contains(err.Error(), verdict) || strings.Contains(err.Error(), failed) != (verdict == failed) {
		t.Errorf("want %q and %q in\n%v", lines, verdict, err)
	}
	if verdict != "" && strings.Contains(err.Error(), "\nadd:\n") != (verdict == passed) {
		t.Errorf("the lines that passed, and only those, are to be added:\n%v", err)
	}
}
