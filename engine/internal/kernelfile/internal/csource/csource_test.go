package csource_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
)

const sample = `#include <a.h> // why
#define NAME "b.h"
#include NAME
#define TILE (4 * \
  4)
#define MAX(a, b) a
#if X
#define EITHER 1
#else
#define EITHER 2
#endif
const char *s = "/* no */ }", *raw = R"x(// no)" })x";
static constexpr int A = 1'000, B = A / 2;
typedef float row[B];
namespace outer { extern "C" {
struct __align__(8) pair { int f() { return '}'; } };
template <typename T, int N = (1 > 0)>
__global__ void __launch_bounds__(256) kernel_of(const T *__restrict__ in, float out[][N], unsigned int, std::map<int, int> m = {}) noexcept {}
} }
bool operator==(pair a, pair b) { return true; }
int (*pointer)(int) = f(1);
float declared(void);
`

func TestWhatIsFound(t *testing.T) {
	u := csource.Scan(sample)
	var functions, includes []string
	for _, f := range u.Functions() {
		functions = append(functions, fmt.Sprintf("%s%s:%d %t", f.Scope, f.Name, f.Line, f.Defined))
	}
	for _, include := range u.Includes() {
		includes = append(includes, fmt.Sprint(include.Path, " ", include.Quoted))
	}
	kernel := u.Functions()[0]
	constants := u.Constants()
	for _, c := range [][2]any{
		{len(u.Comments), 1},
		{includes, "[a.h false b.h true]"},
		{functions, "[outer::kernel_of:18 true ==:20 true declared:22 false]"},
		{kernel.Kernel, true},
		{kernel.Template[1], csource.Parameter{Name: "N", Type: "int", Optional: true, Default: "(1 > 0)"}},
		{kernel.Parameters, []csource.Parameter{
			{Name: "in", Type: "T", Depth: 1, Const: true}, {Name: "out", Type: "float", Depth: 2, Rows: true},
			{Type: "unsigned int"}, {Name: "m", Type: "map", Optional: true, Default: "{}"},
		}},
		{[]string{constants["TILE"], constants["B"], constants["row"], constants["MAX"], constants["EITHER"]}, "[(4 * 4) A / 2 float [B]  ]"},
	} {
		if got, want := fmt.Sprint(c[0]), fmt.Sprint(c[1]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSet(t *testing.T) {
	for _, c := range []struct {
		text, want string
		declared   bool
	}{
		{"#define T 1 // one\nint a[T], b = c * T;", "#define T 9 // one\nint a[T], b = c * T;", false},
		{"#define T(x) x\n#define TT 1\nint f() { return T; }", "#define T(x) x\n#define TT 1\nint f() { return T; }", false},
		{"const int A = 1, T = f(2,\n3), B = T;", "const int A = 1, T = 9\n, B = T;", true},
		{"template <int T = 4> void f() { g<T>(); }", "template <int T = 9> void f() { g<T>(); }", true},
		{"template <class U, int T> void f();", "template <class U, int T> void f();", true},
	} {
		edits, declared := csource.Scan(c.text).Set("T", "9")
		if got := csource.Apply(c.text, edits); got != c.want || declared != c.declared {
			t.Errorf("%q became %q, declared %t", c.text, got, declared)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{sample, "template<", "operator", "f(", "#", "}{", "R\"(", "namespace a {", "typedef[;"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u := csource.Scan(text)
		u.Includes()
		u.Constants()
		u.Pragmas()
		csource.Reachable([]*csource.Unit{u}, []string{"f"}, func(csource.Declaration) bool { return true })
		edits, _ := u.Set("TILE", "1")
		for _, d := range u.Declarations() {
			edits = append(edits, d.Erase()...)
		}
		if edited := csource.Apply(text, edits); strings.Count(edited, "\n") != strings.Count(text, "\n") {
			t.Errorf("lines moved in %q", edited)
		}
	})
}

func TestANoBreakSpaceIsNoPartOfAName(t *testing.T) {
	functions := csource.Scan("\u00a0void\u00a0relu(float *x) {}").Functions()
	if len(functions) != 1 || functions[0].Name != "relu" {
		t.Errorf("got %+v, want relu", functions)
	}
}
