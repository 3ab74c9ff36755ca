package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/internal/testenv"
)

// softmaxFrom is a softmax whose search for each row's maximum is given.
func softmaxFrom(search string) string {
	return `// tensortop: op softmax
// tensortop: shape 8x64
#include <math.h>
void run(const float* x, float* y, int rows, int cols) {
  for (; rows--; x += cols, y += cols) {
    float top = 0, sum = 0;
    ` + search + `
    for (int j = 0; j < cols; j++) sum += y[j] = expf(x[j] - top);
    for (int j = 0; j < cols; j++) y[j] /= sum;
  }
}`
}

const rowMaximum = "for (int j = 0; j < cols; j++) top = fmaxf(top, x[j]);"

func layernormWith(variance string) string {
	return `// tensortop: op layernorm
// tensortop: shape 4x768
#include <math.h>
void run(const float* x, float* y, int rows, int cols) {
  for (; rows--; x += cols, y += cols) {
    float mean = 0, v = 0;
    for (int j = 0; j < cols; j++) mean += x[j];
    mean /= cols;
    ` + variance + `
    for (int j = 0; j < cols; j++) y[j] = (x[j] - mean) / sqrtf(v + 1e-5f);
  }
}`
}

func matmulWith(directive, stride string) string {
	return fmt.Sprintf(`// tensortop: op matmul
// tensortop: shape 32
%s
void run(const float* a, const float* b, float* c, int m, int k, int n) {
  for (int i = 0; i < m * n; i++) {
    c[i] = 0;
    for (int l = 0; l < k; l++) c[i] += a[i / n * %s + l] * b[l * n + i %% n];
  }
}`, directive, stride)
}

var briefly = []string{"--min-time", "0", "--iters", "3"}

func TestCaveatsSayWhereAKernelFails(t *testing.T) {
	testenv.Program(t, "cc")
	inSandbox(t)
	const eights = "// tensortop: require m % 8 == 0 && k % 8 == 0 && n % 8 == 0"
	for _, c := range []struct{ name, source, want string }{
		{"plain-softmax", softmaxFrom("top = x[0]; " + rowMaximum), ""},
		{"no-maximum", softmaxFrom(""), "wrong for inputs above 8"},
		{"maximum-from-zero", softmaxFrom(rowMaximum), "wrong for inputs that are all near -"},
		{"crash", softmaxFrom("top = x[0]; " + rowMaximum + " if (top > 50) __builtin_trap();"), "crashes for inputs as large as 100"},
		{"two-pass", layernormWith("for (int j = 0; j < cols; j++) v += (x[j] - mean) * (x[j] - mean) / cols;"), ""},
		{"one-pass", layernormWith("for (int j = 0; j < cols; j++) v += x[j] * x[j]; v = v / cols - mean * mean;"), "wrong for inputs that are all near"},
		{"plain-matmul", matmulWith("", "k"), ""},
		{"square-only", matmulWith(eights, "n"), "wrong at other shapes, such as 32x16x8"},
		{"square-by-rule", matmulWith("// tensortop: require k == n", "n"), ""},
	} {
		writeFile(t, c.name+".c", c.source)
		tensortop(t, append([]string{"run", c.name + ".c", "--save", c.name + ".json"}, briefly...)...).expect(exitOK, c.want)
		data, err := os.ReadFile(c.name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		saved, err := runs.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		r := saved.Results[0]
		if r.Status != engine.OK || r.Accuracy == nil || r.Accuracy.RMS == 0 || len(r.Caveats) != min(len(c.want), 1) || !strings.HasPrefix(strings.Join(r.Caveats, ""), c.want) {
			t.Errorf("%s: %s, with accuracy %v and caveats %q; want %q", c.name, r.Status, r.Accuracy, r.Caveats, c.want)
		}
	}
	const line = "wrong for inputs above 8"
	for _, format := range []string{"json", "csv", "markdown", "bench"} {
		if o := tensortop(t, append([]string{"run", "no-maximum.c", "--strict", "--format", format}, briefly...)...).expect(exitFailed); !strings.Contains(o.stdout, line) {
			t.Errorf("%s lacks the caveat:\n%s", format, o.stdout)
		}
	}
	tensortop(t, "check", "no-maximum.c").expect(exitOK, "caveat: "+line)
	tensortop(t, "check", "no-maximum.c", "--strict").expect(exitFailed)
	tensortop(t, "check", "plain-softmax.c", "--strict").expect(exitOK)
}
