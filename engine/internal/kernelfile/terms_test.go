package kernelfile

import (
	"os"
	"strings"
	"testing"
)

// termsAfter edits the files by the pairs of old and new text, and names the terms of the first file that changed.
func termsAfter(t *testing.T, files [][2]string, pairs ...string) string {
	t.Helper()
	var sides []Terms
	edited := false
	for _, edit := range []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer(pairs...)} {
		for _, file := range files {
			content := edit.Replace(file[1])
			edited = edited || content != file[1]
			if err := os.WriteFile(file[0], []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		f, err := Read(t.Context(), files[0][0])
		terms := TermsOf(f, err)
		if terms == nil {
			t.Fatal(err)
		}
		sides = append(sides, terms)
	}
	if !edited {
		t.Fatalf("%q edits nothing", pairs)
	}
	var names []string
	for _, change := range ChangedTerms(sides[0], sides[1]) {
		names = append(names, change.What)
	}
	return strings.Join(names, ", ")
}

func TestChangedTerms(t *testing.T) {
	builtin := [][2]string{{"k.c", `// tensortop: op matmul
// tensortop: shape 64 8x16x8
// tensortop: require m % TILE == 0
#define TILE 8
#define UNROLL 2
void run(const void *a, const void *b, void *c, int m, int k, int n) {}
`}}
	own := [][2]string{{"k.c", `// tensortop: size n = N
// tensortop: in x f32[n] -5..5
// tensortop: out y f32[n]
// tensortop: flags -DBIAS=1 -DFAST=1
// tensortop: reference plain(x, y, n)
// tensortop: call sum(x, y, n)
#include "k.h"
#define N 4096
#if 1
void plain(const float *x, float *y, int n) { float sum = BIAS; y[0] = sum + twice(x[0]); /* note */ }
#endif
void sum(const float *x, float *y, int n) { y[0] = quick(x[0]) + FAST; }
`}, {"k.h", "#define TWO 2.0f\nfloat twice(float v) { return TWO * v; }\nfloat quick(float v) { return v + v; }\n"}}
	mixed := [][2]string{{"k.c", "// tensortop: op matmul\n// tensortop: dtype f64, f64, f32\nvoid run(void *a, void *b, void *c, int m, int k, int n) {}\n"}}
	cpp := [][2]string{{"k.cpp", `// tensortop: size rows = 4, cols = 8
// tensortop: out y f32[rows, cols]
// tensortop: reference plain(y)
struct Pair { float v; float first(); };
struct Wide { float w; };
float Pair::first() { return 1; }
float operator*(const Pair &a, float s) { return a.v * s; }
float operator*(Wide b, float s) { return b.w * s; }
void plain(float *y) { Pair p{}; y[0] = p.first() + p * 2.0f; }
void run(float *y, int rows, int cols) {}
`}}
	packed := [][2]string{{"k.c", `// tensortop: op relu
// tensortop: scratch t f32[n]
// tensortop: setup pack(x, t, n)
// tensortop: call finish(t, y, n)
void pack(const float *x, float *t, int n) { t[0] = x[0]; }
void finish(const float *t, float *y, int n) { y[0] = t[0] * 2; }
`}}
	python := [][2]string{{"k.py", `# tensortop: size n = 64
# tensortop: in x f32[n]
# tensortop: call softmax(x)
# tensortop: reference plain(x)
import torch
import helpers
EPS = 1e-6
BLOCK = 64
def plain(x):
    return torch.softmax(x, -1) + helpers.bias() + EPS
def softmax(x):
    return x * BLOCK
if __name__ == "__main__":
    EPS = 5
`}, {"helpers.py", "def bias():\n    return 0\ndef other():\n    return 7\n"}}
	golang := [][2]string{{"k.go", `// tensortop: size n = length
// tensortop: in x f32[n]
// tensortop: out y f32[n]
// tensortop: reference plain(x, y, n)
package k
const length, unroll = 64, 4
func Run(x, y []float32, n int) { y[0] = x[0] * unroll }
func plain(x, y []float32, n int) { scale := scale(x[0]); i := 0; y[i] = scale + table[i] } // note
var table [4]float32
var tiles [4]int
func init() { table[1] = 5 }
func init() { i := 0; i = 1; tiles[i] = 6 }
`}, {"scale.go", "package k\nconst (\n\tfactor = 2\n\tother = 7\n)\nfunc scale(v float32) float32 { return factor * v }\n"}, {"go.mod", "module k\n"}}
	goWithC := [][2]string{
		{"g.go", "// tensortop: size n = 4\n// tensortop: out y f32[n]\n// tensortop: reference plain.c\npackage g\nfunc Run(y []float32, n int) { y[0] = 3 }\n"},
		{"plain.c", "void run(float *y, int n) { y[0] = 1; }\n"},
	}
	problem := [][2]string{{"k.py", "ROWS = 16\nclass Model:\n    scale = 1\nclass ModelNew:\n    tile = 2\ndef get_inputs():\n    return [ROWS]\ndef get_init_inputs():\n    return []\n"}}
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		files      [][2]string
		old, newer string
		want       string
	}{
		{builtin, "64 8x16x8", "8x16x8 64x64x64", ""},
		{builtin, "m % TILE == 0", "m%TILE==0 // a remark", ""},
		{builtin, "UNROLL 2", "UNROLL 4", ""},
		{builtin, "op matmul", "op matmul:f32", ""},
		{builtin, "64 8x16x8", "64", "shape"},
		{builtin, "TILE 8", "TILE 64", "require"},
		{builtin, "op matmul", "op matmul:tf32", "dtype"},
		{builtin, "#define UNROLL", "// tensortop: clear\n// tensortop: tolerance 1e-2\n#define UNROLL", "clear, tolerance"},
		{builtin, "op matmul", "op matmul\n// tensortop: dtype f32, f32, f32", ""},
		{mixed, "f64, f64, f32", "f64, f32, f32", "dtype"},
		{cpp, "return 1", "return 2", "reference code"},
		{cpp, "a.v * s", "a.v + s", "reference code"},
		{cpp, "b.w * s", "b.w + s", ""},
		{cpp, "rows = 4, cols = 8", "cols = 8, rows = 4", "size"},
		{own, "// tensortop: size", "// tensortop: op renamed\n// tensortop: size", "op"},
		{own, "in x f32[n] -5..5\n// tensortop: out y f32[n]", "out y f32[n]\n// tensortop: in x f32[n] -5..5", "buffers"},
		{own, "// tensortop: size", "// tensortop: undef TWO\n// tensortop: size", "reference code"},
		{own, "// tensortop: size", "// tensortop: undef FAST\n// tensortop: size", ""},
		{own, "-DFAST=1", "-DFAST=1 -U BIAS", "reference code"},
		{own, "#define N", "#undef TWO\n#define N", "reference code"},
		{own, "v + v", "2 * v", ""},
		{own, "quick(x[0]) + FAST", "0", ""},
		{own, "FAST=1", "FAST=2", ""},
		{own, "/* note */", "\n", ""},
		{own, "-5..5", "0..1", "in x"},
		{own, "N 4096", "N 8", "size"},
		{own, "y f32[n]", "y f32[1]", "out y"},
		{own, "// tensortop: reference plain(x, y, n)\n", "", "reference"},
		{own, "TWO 2.0f", "TWO 2.1f", "reference code"},
		{own, "BIAS=1", "BIAS=0", "reference code"},
		{own, "#if 1", "#if 0", "reference code"},
		{own, "twice(x[0])", "quick(x[0])", "reference code"},
		{own, "// tensortop: call sum", "// tensortop: tolerance 0.5\n// tensortop: source gone.c\n// tensortop: call sum", "tolerance"},
		{packed, "* 2", "* 3", ""},
		{packed, "t f32[n]", "t f32[2 * n]", ""},
		{packed, "t f32[n]", "t f32[n] = 0", "scratch t"},
		{packed, "setup pack", "call pack", "setup"},
		{packed, "= x[0]", "= x[0] * 2", "setup code"},
		{python, "x * BLOCK", "x + BLOCK", ""},
		{python, "import torch\n", "import torch, math\n", ""},
		{python, "return 7", "return 8", ""},
		{python, "EPS = 5", "EPS = 6", ""},
		{python, "    return", "  return", ""},
		{python, "EPS = 1e-6", "EPS = 1e-2", "reference code"},
		{python, "BLOCK = 64", "BLOCK = 64\nEPS *= 100", "reference code"},
		{python, "return 0", "return 1", "reference code"},
		{golang, "* unroll", "+ unroll", ""},
		{golang, "other = 7", "other = 8", ""},
		{golang, "] = 6", "] = 7", ""},
		{golang, "] = 5", "] = 7", "reference code"},
		{golang, "// note", "", ""},
		{golang, "factor = 2", "factor = 3", "reference code"},
		{golang, "= 64, 4", "= 8, 4", "size"},
		{goWithC, "= 3", "= 5", ""},
		{goWithC, "= 1", "= 2", "reference code"},
		{problem, "tile = 2", "tile = 4", ""},
		{problem, "ROWS = 16", "ROWS = 1", "reference code"},
		{problem, "scale = 1", "scale = 0", "reference code"},
	} {
		if got := termsAfter(t, c.files, c.old, c.newer); got != c.want {
			t.Errorf("%q to %q changes %q, want %q", c.old, c.newer, got, c.want)
		}
	}
}
