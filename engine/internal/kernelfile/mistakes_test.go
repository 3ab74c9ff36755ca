package kernelfile_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/text"
)

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files []string
		kind  kernelfile.Kind
		want  []string
	}{
		"a compile error": {[]string{"k.c", relu + "\nvoid run(const float *x, float *y, int n) { y[0] = oops; }\n"},
			kernelfile.Compile, []string{"k.c:4:", "oops"}},
		"an error in a header": {[]string{"k.c", relu + "#include \"inc/h.h\"\n" + reluBody, "inc/h.h", "\nint broken = ;\n"},
			kernelfile.Compile, []string{"inc/h.h:2:"}},
		"an unclosed brace": {[]string{"k.c", relu + "void run(const float *x, float *y, int n) {\n  for (;;) {\n}\n"},
			kernelfile.Compile, []string{"k.c:"}},
		"an undefined function": {[]string{"k.c", relu + "void helper(void);\nvoid run(const float *x, float *y, int n) { helper(); }\n"},
			kernelfile.Compile, []string{"helper", "tensortop: source"}},
		"too few parameters": {[]string{"k.c", relu + "void run(const float *x, float *y) {}\n"},
			kernelfile.Signature, []string{"expected: void run(const float *x, float *y, int n)", "found: void run(const float *x, float *y)"}},
		"doubles": {[]string{"k.c", relu + "void run(const double *x, double *y, int n) {}\n"},
			kernelfile.Signature, []string{"do not fit relu", "// tensortop: dtype f64", "the type float *"}},
		"sizes first": {[]string{"k.cpp", relu + "void run(int n, float *out, const float *in) {}\n"},
			kernelfile.Signature, []string{"// tensortop: call run(n, y, x)"}},
		"no run": {[]string{"k.c", relu + "void rectify(int count, const float *src, float *dst) {}\n"},
			kernelfile.Signature, []string{"no function called run", "// tensortop: call rectify(n, x, y)"}},
		"a misspelled call": {[]string{"k.c", relu + "// tensortop: call rum(x, y, n)\n" + reluBody},
			kernelfile.Signature, []string{"k.c:3:", "did you mean run?"}},
		"a missing source": {[]string{"k.c", relu + "// tensortop: source gone.c\n" + reluBody},
			kernelfile.BadDirective, []string{"k.c:3:", "gone.c"}},
		"an unknown name": {[]string{"k.c", relu + "// tensortop: require rows > 1\n" + reluBody},
			kernelfile.BadDirective, []string{"k.c:3:", `unknown name "rows"`}},
		"a grid on the CPU": {[]string{"k.c", relu + "// tensortop: grid 1\n" + reluBody},
			kernelfile.BadDirective, []string{"k.c:3:", "runs on the CPU"}},
		"no grid": {[]string{"k.cu", relu + "__global__ " + reluBody},
			kernelfile.BadDirective, []string{"// tensortop: grid ceil(n/256)"}},
		"no block": {[]string{"k.cu", relu + "// tensortop: grid n\n__global__ " + reluBody},
			kernelfile.BadDirective, []string{"k.cu:3:", "needs a block"}},
		"an offset on a device": {[]string{"k.cl", relu + "// tensortop: grid n\n// tensortop: call run(x - 1, y, n)\n__kernel " + reluBody},
			kernelfile.BadDirective, []string{"k.cl:4:", "the offset is -1"}},
		"a reference in Go": {[]string{"k.c", copyOp + "// tensortop: reference plain.go\n" + reluBody},
			kernelfile.BadDirective, []string{"a reference is a .c, .cpp or .py file"}},
		"a Python file's reference in Go": {[]string{"k.py", "# tensortop: size n = 4\n# tensortop: in x f32[n]\n# tensortop: reference plain.go\ndef run(x): return x\n"},
			kernelfile.BadDirective, []string{"or another .py file"}},
		"a broken reference": {[]string{"k.c", copyOp + "// tensortop: reference plain.c\n" + reluBody, "plain.c", "\nvoid run(const float *x, float *y, int n) { oops; }\n"},
			kernelfile.Compile, []string{"the reference did not build", "plain.c:2:"}},
		"escapes":  {[]string{"k.c", relu + "#error \x1b[2J\n" + reluBody}, kernelfile.Compile, []string{"[2J"}},
		"not text": {[]string{"k.c", "\x7fELF\x00\x00"}, kernelfile.Unreadable, []string{"not text"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := write(t, c.files...)
			mistake := mistakeIn(t, path)
			if wantAll(t, mistake.Message, c.want...); mistake.Kind != c.kind {
				t.Errorf("the kind is %s, want %s: %s", mistake.Kind, c.kind, mistake)
			}
			if strings.Contains(mistake.Message, "\x1b") || strings.Contains(mistake.Message, ".build") || c.kind == kernelfile.Compile && strings.Contains(mistake.Message, "generated call") {
				t.Errorf("the message shows more than the user's own files:\n%s", mistake)
			}
			if len(mistake.Dependencies) < len(c.files)/2 {
				t.Errorf("would watch only %v", mistake.Dependencies)
			}
		})
	}
}

func TestMistakesOnOpenCL(t *testing.T) {
	t.Parallel()
	const head = relu + "// tensortop: grid n\n"
	r := measure(t, write(t, "k.cl", head+"#if 0\n#include \"h.h\"\n#endif\n#include \"h.h\"\n__kernel void run(__global float *x) { x[0] = oops; }\n", "h.h", "#pragma once\n\n\nint broken(void) { return nope; }\n"))
	wantAll(t, r.Error, "h.h:4:", "k.cl:8:")
	r = measure(t, write(t, "k.cl", head+"__kernel void run(__global float *x, int n) {}\n"))
	wantAll(t, r.Error, "expected: __kernel void run(__global const float *x, __global float *y, int n)")
}

func TestAMissingCompilerSaysWhatToInstall(t *testing.T) {
	f := read(t, write(t, "k.c", relu+reluBody))
	for _, c := range [][3]string{{"PATH", t.TempDir(), "no C compiler was found"}, {"CC", "no-such-cc", "named by $CC"}} {
		t.Setenv("CC", "")
		t.Setenv(c[0], c[1])
		_, err := f.Build(t.Context(), kernelfile.Options{})
		var mistake *kernelfile.Error
		if !errors.As(err, &mistake) || mistake.Kind != kernelfile.NoCompiler {
			t.Fatalf("got %v", err)
		}
		wantAll(t, mistake.Message, c[2], "install")
	}
}

func TestAFileWithNoDirectivesGetsLinesThatWork(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]string{
		"gemm.c": `void init(float *p, int n) {}
			void sgemm(int M, int N, int K, float alpha, const float *A, int lda, const float *B, int ldb, float *C, int ldc) {
				for (int i = 0; i < M; i++) for (int j = 0; j < N; j++) {
					float s = 0;
					for (int p = 0; p < K; p++) s += A[i * lda + p] * B[p * ldb + j];
					C[i * ldc + j] = alpha * s;
				}
			}
			int main(void) { return 0; }`,
		"act.cpp": "namespace nn { template <class T> void relu(T *out, const T *in, long size) { for (long i = 0; i < size; i++) out[i] = in[i] > 0 ? in[i] : 0; } }",
		"axpy.c": `void twice_ref(const float *v, float *w, int count) { for (int i = 0; i < count; i++) w[i] = 2 * v[i]; }
			void twice(float *w, const float *v, int count) { for (int i = 0; i < count; i++) w[i] = v[i] + v[i]; }`,
		"k.cl": "kernel void relu(global const float *in, global float *out, int count) { int i = get_global_id(0); if (i < count) out[i] = fmax(in[i], 0); }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mistake := mistakeIn(t, write(t, name, code))
			lines := slices.DeleteFunc(strings.Split(mistake.Message, "\n"), func(line string) bool { return !strings.Contains(line, "// tensortop:") })
			if mistake.Kind != kernelfile.NoDirectives || len(lines) == 0 {
				t.Fatalf("%s: %s", mistake.Kind, mistake)
			}
			wantRight(t, write(t, name, strings.Join(lines, "\n")+"\n"+code))
		})
	}
}

func TestCrashesAreNamed(t *testing.T) {
	t.Parallel()
	const head = "#include <assert.h>\n#include <stdlib.h>\nint deep(volatile int n) { volatile char room[512]; room[0] = n; return deep(n + 1) + deep(room[0]); }\n"
	for body, want := range map[string]string{
		"*(volatile int *)16 = 1;":                      "null pointer",
		"for (volatile long i = n;; i++) y[i] = 0;":     "past the end of y",
		"for (volatile long i = 0;; i--) y[0] += x[i];": "before the start of x",
		"y[n] = 0;":       "1 element past the end of y",
		"y[0] = deep(n);": "stack overflow",
		"volatile float big[1 << 26]; big[n] = y[0] = big[1];": "stack overflow",
		"exit(7);":            "called exit(7)",
		"assert(n % 5 == 0);": "abort",
		"\n#pragma omp parallel num_threads(2)\n{ if (omp_get_thread_num()) y[0] = deep(n); }": "stack overflow",
	} {
		t.Run(body, func(t *testing.T) {
			t.Parallel()
			code := relu + head + "void run(const float *x, float *y, int n) { " + body + " }\n"
			if strings.Contains(body, "omp") {
				needOpenMP(t)
				code = "// tensortop: flags -fopenmp\n#include <omp.h>\n" + code
			}
			r := measure(t, write(t, "k.c", code))
			if wantAll(t, r.Error, want); r.Status.Measured() {
				t.Errorf("it was timed, as %s", r.Status)
			}
			if want == "null pointer" && runtime.GOOS != "darwin" {
				wantAll(t, r.Error, "crashed at k.c:6:")
			}
		})
	}
	t.Run("scratch", func(t *testing.T) {
		t.Parallel()
		r := measure(t, write(t, "k.c", relu+"// tensortop: scratch t f32[n]\n// tensortop: call f(t, n)\nvoid f(float *t, int n) { t[n] = 1; }\n"))
		wantAll(t, r.Error, "past the end of t")
	})
	t.Run("reference", func(t *testing.T) {
		t.Parallel()
		r := measure(t, write(t, "k.c", copyOp+"// tensortop: reference plain()\nvoid plain(void) { *(volatile int *)16 = 1; }\n"+reluBody))
		if wantAll(t, r.Error, "the reference crashed"); r.Status != engine.Failed {
			t.Errorf("the status is %s", r.Status)
		}
	})
}

func TestBuildsLeaveNothingBehind(t *testing.T) {
	good, bad := read(t, write(t, "k.c", relu+reluBody)), read(t, write(t, "k.c", relu+reluBody+"oops"))
	// Preprocessing this takes minutes.
	slow := "#define A(x) x x x x x x x x\n#define B(x) A(A(A(x)))\n" + strings.Repeat("B(B(A(;)))\n", 1000)
	endless := read(t, write(t, "k.c", relu+reluBody+slow))
	temp := t.TempDir()
	t.Setenv(text.TempVariable(), temp)
	if err := build(t, good, nil).Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := bad.Build(t.Context(), kernelfile.Options{}); err == nil {
		t.Error("a broken file was built")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := endless.Build(ctx, kernelfile.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cancelled build gave %v", err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("%v was left", left)
	}
	if beside, _ := os.ReadDir(filepath.Dir(good.Path)); len(beside) != 1 {
		t.Errorf("the user's folder holds %v", beside)
	}
}
