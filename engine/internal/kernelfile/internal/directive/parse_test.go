package directive_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/customop"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/split"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/suggest"
	"github.com/tensortop/tensortop/tensor"
)

// comments writes directives, which are joined by "; ", one to a line.
func comments(directives string) string {
	return "// tensortop: " + strings.ReplaceAll(directives, "; ", "\n// tensortop: ") + "\n"
}

func parse(text string) (*directive.Spec, error) { return cdirective.Parse("k.c", csource.Scan(text)) }

func mustParse(t *testing.T, text string) *directive.Spec {
	t.Helper()
	spec, err := parse(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return spec
}

func TestEveryWayOfWritingReadsTheSame(t *testing.T) {
	want, _ := json.Marshal(mustParse(t, comments("op matmul; shape 2x3x4 8; tune T = 1, 2")))
	for _, text := range []string{
		"/* tensortop: op matmul */\n/** tensortop: shape 2x3x4 8 **/\n#define T 1 // tensortop: tune T=1,2",
		"/* tensortop: op matmul\n * tensortop: shape 2 x 3 x 4\t8\n\ttensortop: tune T = 1 2 */",
		"///TENSORTOP:OP MatMul\n//!  TensorTop : Shape: [2, 3, 4], [8] // two\n//\u00a0tensortop:\u00a0tune T = {1, 2};",
		"// tensortop: op = matmul:2×3×4\n// tensortop: shape 8  # a cube\n// tensortop: tune T = [1, 2,]\n// // tensortop: clear\nchar *s = \"// tensortop: clear\";",
	} {
		if got, _ := json.Marshal(mustParse(t, text)); string(got) != string(want) {
			t.Errorf("%q reads as\n%s, want\n%s", text, got, want)
		}
	}
	if _, err := parse("// tensortop is a profiler\n// see tensortop: op matmul"); !errors.Is(err, directive.ErrNone) {
		t.Errorf("prose gave %v", err)
	}
	if spec := mustParse(t, comments("op relu")+"// tensortop flags -O1\n// tensortop tune k.c"); !strings.Contains(fmt.Sprint(spec.Warnings), "k.c:2: this is no directive without its colon") {
		t.Errorf("the warnings are %v", spec.Warnings)
	}
}

func TestTheSyntaxDecidesWhatIsARemark(t *testing.T) {
	accept := func(string) error { return nil }
	hashes := directive.Syntax{Remark: regexp.MustCompile(`#.*`), Tokens: lex.Tokens, CheckCall: accept, CheckFlag: accept}
	lines := []directive.Line{{Text: " tensortop: op relu", Number: 1}, {Text: " tensortop: call x[:n // 2].relu() #half", Number: 2}}
	spec, err := directive.Parse("k", slices.Values(lines), hashes)
	if err != nil || spec.Calls[0].Text != "x[:n // 2].relu()" {
		t.Errorf("got %+v, %v", spec, err)
	}
	spec = mustParse(t, comments("size n = 4/* rows */, m = 2; out y f32[n]; flops 2 * n// each; shared 4// bytes; block dim3(4, 2)"))
	if got := fmt.Sprint(len(spec.Sizes), spec.FLOPs, spec.Calls[0].Shared, spec.Calls[0].Block); got != "2 {2 * n 3} {4 4} [{4 5} {2 5}]" {
		t.Errorf("with C's comments: %s", got)
	}
}

func TestLaunchLinesApplyToTheCallsBelow(t *testing.T) {
	for directives, want := range map[string]string{
		"grid n; block 16x8; call f(x); grid (1, 2); shared 4; call g(y)": "f(x) [n] [16 8] ; g(y) [1 2] [16 8] 4; ",
		"call f(x); grid min(n, 4)":                                       "f(x) [min(n, 4)] [] ; ",
		"grid (n + 1) / (2)":                                              "run(x, y, n) [(n + 1) / (2)] [] ; ",
	} {
		got := ""
		for _, call := range mustParse(t, comments("op relu; "+directives)).Calls {
			got += fmt.Sprintf("%s %s %s %s; ", call.Text, texts(call.Grid), texts(call.Block), call.Shared.Text)
		}
		if got != want {
			t.Errorf("%s: got %q", directives, got)
		}
	}
}

func texts(lines []directive.Line) (all []string) {
	for _, line := range lines {
		all = append(all, line.Text)
	}
	return all
}

func TestFlagsAreWordsNotShell(t *testing.T) {
	spec := mustParse(t, comments(`op relu; flags -DA="b c" '-I my dir'; flags -DHOME=$HOME *.c`))
	if got := fmt.Sprintf("%q", spec.Flags); got != `["-DA=b c" "-I my dir" "-DHOME=$HOME" "*.c"]` {
		t.Error(got)
	}
}

func TestALibrarysPathMayHaveSpaces(t *testing.T) {
	if got := mustParse(t, comments(`op relu; library "my build/libk.so"`)).Library; got != (directive.Line{Text: "my build/libk.so", Number: 2}) {
		t.Error(got)
	}
}

func layOut(text string) (tensor.Case, error) {
	spec, err := parse(text)
	if err != nil || !spec.Custom() {
		return tensor.Case{}, err
	}
	op, err := customop.New(spec)
	if err != nil {
		return tensor.Case{}, err
	}
	return tensor.NewCase(op, nil)
}

func TestAnOpOfOnesOwn(t *testing.T) {
	c, err := layOut(comments("op Gather; size rows = 4k, cols = 1 << 3; size all = rows * cols; in x f32[rows][cols] -5..0.5; in i I32[all] 1..rows; in j int[2]; inout y float[]; flops 2.5 * all"))
	const want = "gather:4000x8 [{x 1 f32 4000x8 -5 0.5} {i 1 i32 32000 1 4000} {j 1 i32 2 0 8} {y 3 f32  -1 1}] [{rows 4000} {cols 8} {all 32000}] 80000"
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(c, c.Operands, c.Sizes, c.FLOPs); got != want {
		t.Errorf("got %s", got)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const own = "size n = 4; out y f32[n]; "
	for directives, want := range map[string]string{
		"op relu; shap 4":                              `2: unknown directive "shap"; did you mean shape?`,
		"op rellu":                                     "1: unknown op",
		"shape 4":                                      "1: the op is not given",
		"op relu; op tanh":                             "2: op is already given on line 1",
		"op relu; shape":                               "2: shape needs a value",
		"op matmul; shape 4x4":                         "2: matmul:4x4: expected MxKxN",
		"op relu; shape 1,000":                         "2: shape \"1,000\": the comma is ambiguous",
		"op relu; shape 64, 128":                       "2: the comma is ambiguous",
		"op relu; flags -o k.c":                        "2: remove -o",
		"op relu; flags $(pkg-config x)":               "2: flags never pass through a shell",
		"op relu; flags \"-O2":                         "2: a \" is never closed",
		"op relu; grid 1, 2, 3, 4":                     "2: a launch has 1 to 3 dimensions",
		"op relu; grid ceil(n/":                        "2: in \"ceil(n/\"",
		"op relu; call f<<<1, 2>>>(x)":                 "2: leave out <<<",
		"op relu; call f(x,, y)":                       "2: cannot read",
		"op relu; call f(x); call g(x); grid 1":        "4: no call follows",
		"op relu; library a.so b.so":                   "2: library takes one path",
		"op relu; clear y":                             "2: clear takes no value",
		"op relu; tolerance 2":                         "2: tolerance \"2\" is out of range",
		"op relu; tolerance nan":                       "2: tolerance",
		"op relu; tune T = 1, 1":                       "2: T = 1 is listed twice",
		"op relu; tune T = 1, U = 2":                   "2: give each tuned name",
		"op relu; tune n = 1":                          "2: the name n is already in use",
		"op relu; scratch t f63[n]":                    "2: unknown type",
		"op relu; out y f32[4]":                        "2: relu is a built-in op",
		"op relu; scratch t tf32[n]":                   "2: tf32 is a way to multiply",
		"op relu; dtype f17":                           "2: unknown type",
		"op relu; dtype ,":                             "2: cannot read",
		"op relu; dtype tf32":                          "2: relu has no tf32 form",
		"op relu; dtype f16, f16, f32":                 "2: relu takes one type, or one for each of its 2 buffers",
		"op relu:f16; dtype bf16":                      "2: the type is already given on line 1",
		own + "dtype f16":                              "3: dtype is for a built-in op",
		own + "in x i8[n] 0..200":                      "3: 200 does not fit i8",
		own + "in x u8[n] -1..1":                       "3: -1 does not fit u8",
		own + "in x e4m3[n] 0..500":                    "3: 500 does not fit e4m3",
		"out y f32[4]":                                 "1: an op of your own needs a size line",
		"size n = 4; in x f32[n]":                      "2: the op has no output",
		"size n = 1.000; out y f32[n]":                 "1: shape \"1.000\": the point is ambiguous",
		"size n = -1; out y f32[n]":                    "1: in \"-1\": -1 is negative",
		own + "out z f32[n] 0..1":                      "3: only an input takes a range",
		own + "in x f32[m]":                            `3: in "m": unknown name "m"; expected n`,
		own + "in x f32[n / 3.0]":                      "3: in \"n / 3.0\": 1.3333333333333333 is not a whole number",
		own + "in x f32[n] 1..1":                       "3: the range of x, 1..1, is empty",
		own + "in x i32[n] 0..1e10":                    "3: 10000000000 does not fit i32",
		own + "in x f32[1e9, 1e9]":                     "3: x: 1e+18 elements overflow",
		own + "flops -n":                               "3: flops comes to -4",
		"op relu" + strings.Repeat("; clear", 1000):    "257: a file has at most 256 directives",
		"op relu; flags " + strings.Repeat("x", 1<<20): "2: a directive has at most 4096 characters",
		"op relu" + strings.Repeat("; tune T = 1, 2, 3, 4, 5, 6, 7, 8, 9", 30): "5: the tune lines make 6561 combinations",
		"op relu" + strings.Repeat("; scratch t f32[1]", 40):                   "34: a file has at most 32 buffers",
	} {
		if _, err := layOut(comments(directives)); !strings.Contains(fmt.Sprint(err), "k.c:"+want) {
			t.Errorf("%.50s gave %v, want %s", directives, err, want)
		}
	}
}

func TestAConstantDefinedByItselfIsAnError(t *testing.T) {
	spec := &directive.Spec{Constants: map[string]string{"A": "B + B", "B": "A + A"}}
	if _, err := spec.Scope(nil).Value(directive.Line{Text: "A"}); !strings.Contains(fmt.Sprint(err), "defined by itself") {
		t.Error(err)
	}
}

// FuzzFile puts a file through everything that reads its text.
func FuzzFile(f *testing.F) {
	f.Add(comments("op matmul:8; shape 2x3x4; grid ceil(n/4); block 4; scratch t f32[n]; require n > 1; tune T = 1, 2; call f<T>(a, 1.0f)"))
	f.Add(comments("size n = 4, m = n * 2; in x f32[n, m] -1..n; out y i32[]; reference g(x, y); flops n; flags -I 'a b'; source a.c"))
	f.Add("template <int T> __global__ void gemm(int M, const float *A, float *B, float *C) {}\nvoid plain(float *x, int) {}\nnamespace a { using b = c; }")
	f.Fuzz(func(t *testing.T, text string) {
		unit := csource.Scan(text)
		suggest.Directives(suggest.File{Name: "k.cu", Unit: unit, Functions: unit.Functions(), OnDevice: true})
		split.ForCUDA([]*csource.Unit{unit}, []string{"gemm"}, "")
		split.ForHost([]*csource.Unit{unit}, []string{"plain"})
		_, _ = layOut(text)
		spec, err := parse(text)
		if err != nil {
			if !errors.Is(err, directive.ErrNone) && !strings.HasPrefix(err.Error(), "k.c:") {
				t.Errorf("no line in %q", err)
			}
			return
		}
		for _, call := range spec.Calls {
			if _, ok := cdirective.SplitCall(call.Text); !ok {
				t.Errorf("%q was taken for a call", call.Text)
			}
		}
	})
}

func TestTypes(t *testing.T) {
	for text, want := range map[string]string{
		"op matmul; dtype bf16":               "[bf16 bf16 bf16]",
		"DTYPE: half, FP16 float; op matmul":  "[f16 f16 f32]",
		"op matmul:8:tf32":                    "[f32 f32 f32]",
		"op reduce-argmin-1:f64":              "[f64 i32]",
		"op reduce-argmin-1; dtype bf16, i64": "[bf16 i64]",
	} {
		var got []tensor.DType
		for _, b := range mustParse(t, comments(text)).Arguments().Operands {
			got = append(got, b.DType)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s gave %v, want %s", text, got, want)
		}
	}
	c, err := layOut(comments("size n = 4; in a i8[n]; in b u8[n]; in c e4m3[n]; in d int64[n]; inout e bf16[n] 1..2"))
	const want = "[{a 1 i8 4 -128 128} {b 1 u8 4 0 256} {c 1 e4m3 4 -1 1} {d 1 i64 4 0 4} {e 3 bf16 4 1 2}]"
	if got := fmt.Sprint(c.Operands); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
