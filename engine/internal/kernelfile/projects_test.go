package kernelfile_test

import (
	"fmt"
	"testing"

	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/internal/testenv"
)

func TestAHeaderThatItsOwnHeadersIncludeIsBuiltOnce(t *testing.T) {
	const all = "#pragma once\n#define BASE 2\n#include \"k.h\"\n"
	head := relu + "// tensortop: tune MORE = 1\n#pragma once\n#define MORE 9\n"
	for _, compiler := range []string{"gcc", "clang"} {
		t.Setenv("CC", testenv.Program(t, compiler))
		for _, way := range []string{"#include \"all.h\"\n", "// tensortop: flags -include all.h\n"} {
			path := write(t, "k.h", head+way+writing("BASE + MORE"), "all.h", all)
			if got := written(t, build(t, read(t, path), nil)); got != 3 {
				t.Errorf("%s, by %q: got %v", compiler, way, got)
			}
		}
	}
}

func TestAReferenceInCIsSparedAForcedCPPHeader(t *testing.T) {
	t.Parallel()
	head := directives("size n = 8; in x f32[n]; out y f32[n]; reference plain.c; flags -include all.h -include two.h")
	const body = "void run(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = TWO * x[i]; }\n"
	wantRight(t, write(t, "k.cpp", head+body, "plain.c", body, "all.h", "namespace lib {}\n", "two.h", "#define TWO 2\n"))
}

func TestAFunctionThatTheCompilerDoesNotSee(t *testing.T) {
	t.Parallel()
	const call, function = "// tensortop: call fast(x, y, n)\n", "void fast(const float *x, float *y, int n) {}\n"
	wantAll(t, mistakeIn(t, write(t, "k.c", relu+call+"#ifdef HAVE_IT\n"+function+"#endif\n")).Message, "does not see fast", "flags -DNAME")
	wantAll(t, mistakeIn(t, write(t, "k.cpp", relu+call+"namespace lib {\n"+function+"}\n")).Message, "call lib::fast")
}

func TestAGoResultIsConvertedToItsBuffer(t *testing.T) {
	t.Parallel()
	wantRight(t, write(t, "k.go", directives("op reduce-argmin-1; shape 1x40x1; require outer * inner == 1; call y[0] = least(x)")+
		"package k\nimport \"slices\"\nfunc least(x []float32) int { return slices.Index(x, slices.Min(x)) }\n"))
}

func TestOpenCLThatIsWrittenForCPPToInclude(t *testing.T) {
	t.Parallel()
	text := relu + directives("flags -include common.opencl; tune FLOOR = 0; grid n") + `R"cl(
#define FLOOR 5
real lifted(real v) { return fmax(v, FLOOR); }
)cl" // in two parts
R"(kernel void run(global const real *x, global real *y, int n) { y[get_global_id(0)] = lifted(x[get_global_id(0)]); })"`
	path := write(t, "k.opencl", text, "common.opencl", "R\"(\ntypedef float real;\n)\"\n")
	wantRight(t, path)
	if got := read(t, path).Text; got != text {
		t.Errorf("the text to store is %q", got)
	}
}

func TestADeviceCallTakesNullAndLimits(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", cudatest.Fake(t))
	const body = "const float *x, GLOBAL float *y, GLOBAL int *bias, int least) { y[ID] = bias || least != -2147483647 - 1 ? 9 : x[ID] < 0 ? 0 : x[ID]; }\n"
	wantRight(t, write(t, "k.cu", relu+directives("flags -DGLOBAL= -DID=threadIdx.x; grid 1; block n; call run(x, y, nullptr, INT_MIN)")+"__global__ void run("+body))
	wantRight(t, write(t, "k.cl", relu+directives("flags -DGLOBAL=global -DID=get_global_id(0); grid n; call run(x, y, (int *)NULL, INT_MIN)")+"kernel void run(global "+body))
}

func TestAVendoredHostLibraryIsKeptWhole(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	countNVCC(t)
	const library = `#define OPEN namespace lib {
#define CLOSE }
OPEN
inline int first() { return 1; }
CLOSE
const int scale = 2;
`
	kernel := oneBlock + "#include \"lib.h\"\n" + reluKernel + "*y *= scale; }\n"
	r := checkUnrun(t, write(t, "k.cu", kernel, "lib.h", library), "")
	wantAll(t, fmt.Sprint(r.Errors, r.Warnings), "built by nvcc")
	r = checkUnrun(t, write(t, "k.cu", kernel, "lib.h", library+"int broken = oops;\n"), "")
	wantAll(t, fmt.Sprint(r.Errors), "the host code of lib.h was set aside", "oops")
}

func TestInstancesOfAHostTemplateAreSetAsideWithIt(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", cudatest.Fake(t))
	const code = `template <class T> void launch(const T *x, T *y, int n);
template <> void launch<double>(const double *x, double *y, int n) { elsewhere(x); }
template <class T> __global__ void lift(const T *x, T *y, int n) { y[threadIdx.x] = max(x[threadIdx.x], T(0)); }
template __global__ void lift<float>(const float *x, float *y, int n);
template <class T> void launch(const T *x, T *y, int n) { lift<<<1, n>>>(x, y, n); }
extern template void launch<int>(const int *x, int *y, int n);
template void launch<float>(const float *x, float *y, int n);
`
	r := wantRight(t, write(t, "k.cu", relu+directives("grid 1; block n; call lift<float>(x, y, n)")+code))
	wantAll(t, r.Device.Detail, "NVRTC")
	wantAll(t, measure(t, write(t, "k.cu", relu+directives("grid 1; block n; call lift(x, y, n)")+code)).Error, "as in lift<float>(...)")
}

func TestASetupKeepsAPlanInScratch(t *testing.T) {
	t.Parallel()
	wantRight(t, write(t, "k.cpp", relu+directives("scratch p i64[1]; setup p[0] = (long long)make(n); call use((plan *)p[0], x, y)")+`struct plan { int n; };
plan *make(int n) { return new plan{n}; }
void use(plan *p, const float *x, float *y) { for (int i = 0; i < p->n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }
`))
}

func TestAGoKernelReturnsASlice(t *testing.T) {
	t.Parallel()
	const code = `package k
func lift(x []complex64) (y []complex64) {
	for _, v := range x { y = append(y, complex(max(real(v), 0), max(imag(v), 0))) }
	return y
}
`
	wantRight(t, write(t, "k.go", directives("op relu; shape 40; require n % 2 == 0; call y = lift(x)")+code))
	wantAll(t, measure(t, write(t, "k.go", directives("op relu; shape 40; call y = lift(nil)")+code)).Error, "not the size of y")
}
