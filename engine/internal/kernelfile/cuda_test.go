package kernelfile_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/internal/testenv"
)

const (
	oneBlock = relu + "// tensortop: grid 1\n// tensortop: block 64\n"
	// reluKernel lacks its closing brace.
	reluKernel   = "__global__ void run(const float *x, float *y, int n) { int i = threadIdx.x; if (i < n) y[i] = x[i] < 0 ? 0 : x[i]; "
	idleLauncher = "__global__ void idle() {}\nvoid run(const float *x, float *y, int n) { idle<<<1, 1>>>(); }\n"
)

// countNVCC puts a script in front of nvcc, and returns how often it has compiled CUDA C++ to PTX.
func countNVCC(t *testing.T) func() int {
	t.Helper()
	if os.Getenv("CUDACXX") == "" {
		testenv.Missing(t, "nvcc is not installed; source .ci/nvcc-install.sh")
	}
	script := write(t, "nvcc", fmt.Sprintf("#!/bin/sh\necho \"$@\" >>\"$0.log\"\nexec '%s' \"$@\"\n", os.Getenv("CUDACXX")))
	if err := os.Chmod(script, 0o700); err != nil {
		t.Fatal(err)
	}
	// NVRTC's headers are still found beside the real one.
	t.Setenv("CUDA_PATH", filepath.Dir(filepath.Dir(os.Getenv("CUDACXX"))))
	t.Setenv("CUDACXX", script)
	return func() int {
		log, _ := os.ReadFile(script + ".log") // there is none until nvcc has run
		return strings.Count(string(log), " -ptx ")
	}
}

func TestNVCCBuildsWhatNVRTCCannot(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", cudatest.Fake(t))
	builds := countNVCC(t)
	wantAll(t, measure(t, write(t, "k.cu", oneBlock+reluKernel+"oops }\n")).Error, "k.cu(5)", "oops")
	if builds() > 0 {
		t.Error("a plain mistake went to nvcc")
	}
	r := wantRight(t, write(t, "k.cu", oneBlock+`// tensortop: call scaled<float>(x, y, n, 1)
#include <type_traits>
#include "host.h"
namespace {
template <class T> __global__ void scaled(const T *x, T *y, long n, double by) {
  static_assert(std::is_same_v<T, float>);
  if (int i = threadIdx.x; i < n) y[i] = x[i] < 0 ? 0 : x[i] * by;
}
}
`, "host.h", "#include <strings.h>\n#include <torch/extension.h>\ninline void launch(torch::Tensor) {}\n"))
	wantAll(t, r.Device.Detail, "sm_90, nvcc ")
	if builds() != 1 {
		t.Errorf("nvcc built one version %d times", builds())
	}
}

func TestHostCodeIsKeptWhereItIsMissed(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	countNVCC(t)
	const helpers = `inline float shown(float v) { return v; }
#define HELPERS(T) inline T show(T v) { return shown(v); } __device__ T twice(T v) { return 2 * v; }
HELPERS(float)
`
	r := checkUnrun(t, write(t, "k.cu", oneBlock+helpers+reluKernel+"*y = twice(*y); }\n"), "")
	wantAll(t, fmt.Sprint(r.Errors, r.Warnings), "built by nvcc")
	r = checkUnrun(t, write(t, "k.cu", oneBlock+"float shown(float v) { return v; }\n"+reluKernel+"*y = shown(*y); }\n"), "")
	wantAll(t, fmt.Sprint(r.Errors), "shown is host code", "calling a __host__ function")
}

func TestCuBLASBringsItsTypes(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	countNVCC(t)
	const head = "#if 0\n#include <cublasLt.h>\n#else\n#include <cublas_v2.h>\n#endif\n"
	r := checkUnrun(t, write(t, "k.cu", oneBlock+head+reluKernel+"__nv_bfloat16 b; half h; static_assert(__LINE__ == 10); }\n"), "")
	wantAll(t, fmt.Sprint(r.Errors, r.Warnings), "built by NVRTC")
}

func TestCUDAIsLaunchedAsItsCodeAsks(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", cudatest.Fake(t))
	const readsGridBarrier = `int at; asm volatile("mov.u32 %0, %%envreg1;" : "=r"(at)); if (at) *y = at; }`
	for _, c := range []struct{ lines, end, detail, failure string }{
		{"flags -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 -O3 -Xcompiler -Wall -std c++14", "}", " for sm_80", ""},
		{"flags -arch=sm_100a", "}", "", "for sm_100a, which a card of sm_90 cannot run"},
		{"flags -arch=native", readsGridBarrier, "sm_90, NVRTC ", ""},
		{"grid 1000\n// tensortop: call run(x, y, n)", readsGridBarrier, "", "synchronises its grid"},
	} {
		r := measure(t, write(t, "k.cu", oneBlock+"// tensortop: "+c.lines+"\n"+reluKernel+c.end+"\n"))
		if (r.Status == engine.OK) != (c.failure == "") {
			t.Errorf("with %s it is %s: %s", c.lines, r.Status, r.Error)
		}
		wantAll(t, r.Device.Detail, c.detail)
		wantAll(t, r.Error, c.failure)
	}
}

func TestCUDAIsCheckedWithNoCard(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	builds := countNVCC(t)
	const call, wgmma = "// tensortop: call run(x, y, n)\n", `asm volatile("wgmma.fence.sync.aligned;"); }`
	kernelWith := func(attribute string) string { return strings.Replace(reluKernel, "run", attribute+" run", 1) + "}" }
	cases := map[string]struct {
		text, arch string
		status     engine.Status
		words      string
	}{
		"default":    {reluKernel + "}", "", engine.Unchecked, "for sm_90, and not run: back end cuda is absent"},
		"own":        {"// tensortop: flags -arch sm_75\n" + reluKernel + "}", "", engine.Unchecked, "for sm_75, and not run"},
		"named":      {"// tensortop: flags -arch sm_75\n" + reluKernel + "}", "sm_86", engine.Unchecked, "for sm_86, and not run"},
		"wgmma":      {reluKernel + wgmma, "", engine.Unchecked, "for sm_90a,"},
		"too old":    {reluKernel + wgmma, "sm_80", engine.Failed, "not supported on .target 'sm_80'"},
		"libcu++":    {"#include <cuda/barrier>\n" + reluKernel + "}", "", engine.Unchecked, "built by NVRTC"},
		"call":       {"// tensortop: call run(x, y)\n" + reluKernel + "}", "", engine.Failed, "takes 3 arguments, not 2"},
		"grid":       {"// tensortop: grid 1, 70000\n" + call + reluKernel + "}", "", engine.Failed, "at most 65535"},
		"empty grid": {"// tensortop: grid n / (n + 1)\n" + call + reluKernel + "}", "", engine.Failed, "the grid is [0] at relu:"},
		"empty tail": {call + "// tensortop: grid n % 1\n" + call + reluKernel + "}", "", engine.Unchecked, "and not run"},
		"shared":     {"// tensortop: shared 100 << 10\n" + call + reluKernel + "}", "sm_86", engine.Failed, "a block may have 99"},
		"bounds":     {kernelWith("__launch_bounds__(32)"), "", engine.Failed, "allow 32"},
		"cluster":    {kernelWith("__cluster_dims__(2, 1, 1)"), "", engine.Failed, "no multiple of the kernel's clusters"},
		"tensor map": {"#include <cuda.h>\n__global__ void run(const __grid_constant__ CUtensorMap x, float *y, int n) {}", "", engine.Failed, "cuTensorMapEncodeTiled"},
	}
	t.Run("NVRTC", func(t *testing.T) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := checkUnrun(t, write(t, "k.cu", oneBlock+c.text+"\n"), c.arch)
				if r.Status != c.status || r.Passed > 0 {
					t.Errorf("got %+v", r)
				}
				wantAll(t, fmt.Sprint(r.Errors, r.Warnings), c.words)
			})
		}
	})
	if builds() > 0 {
		t.Error("nvcc was needed")
	}
	r := checkUnrun(t, write(t, "k.cu", relu+"__global__ void fence() { "+wgmma+"\nvoid run(const float *x, float *y, int n) { fence<<<1, 128>>>(); }\n"), "")
	wantAll(t, fmt.Sprint(r.Errors, r.Warnings), "built by nvcc", "for sm_90a,")

	config := engine.DefaultConfig()
	config.Backends = []string{"cuda"}
	_, _, err := engine.OpenKernelFileToCheck(t.Context(), write(t, "k.cu", oneBlock+reluKernel+"}\n"), nil, config, "")
	wantAll(t, fmt.Sprint(err), "cuda is absent")
}

func TestAPathStaysTextForNVCC(t *testing.T) {
	countNVCC(t)
	library := filepath.Dir(writeIn(t, filepath.Join(t.TempDir(), "a,b $c"), "outside.h", "#define ZERO 0\n"))
	kernel := oneBlock + "// tensortop: flags --nvcc \"-I" + library + "\"\n#include <outside.h>\n" + reluKernel + "*y = ZERO; }\n"
	r := checkUnrun(t, write(t, "k.cu", kernel), "sm_80")
	wantAll(t, fmt.Sprint(r.Errors, r.Warnings), "built by nvcc")

	odd := filepath.Join(t.TempDir(), "a`b")
	r = checkUnrun(t, writeIn(t, odd, "k.cu", oneBlock+"// tensortop: flags --nvcc -I.\n"+reluKernel+"}\n"), "sm_80")
	wantAll(t, fmt.Sprint(r.Errors), "nvcc cannot take a path with ` in it", odd)
	_, _, err := engine.OpenKernelFileToCheck(t.Context(), writeIn(t, odd, "k.cu", relu+idleLauncher), nil, engine.DefaultConfig(), "sm_80")
	wantAll(t, fmt.Sprint(err), "nvcc cannot take a path with ` in it", odd)
}

func TestAHostFunctionIsBuiltByTheNVCCOfAnEnvironment(t *testing.T) {
	environment := t.TempDir()
	nvcc := writeIn(t, environment, "bin/nvcc", "#!/bin/sh\necho I am the one; exit 1\n")
	if err := os.Chmod(nvcc, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"CUDACXX": "", "CUDA_HOME": "", "CUDA_PATH": "", "VIRTUAL_ENV": environment} {
		t.Setenv(name, value)
	}
	if _, err := exec.LookPath("nvcc"); err == nil {
		t.Skip("the nvcc on PATH comes first")
	}
	_, _, err := engine.OpenKernelFileToCheck(t.Context(), write(t, "k.cu", relu+idleLauncher), nil, engine.DefaultConfig(), "sm_80")
	wantAll(t, fmt.Sprint(err), "I am the one")
}

func checkUnrun(t *testing.T, path, arch string) (result engine.CheckResult) {
	t.Helper()
	jobs, built, err := engine.OpenKernelFileToCheck(t.Context(), path, nil, engine.DefaultConfig(), arch)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = built.Close() }()
	if err := engine.Check(t.Context(), jobs, engine.DefaultConfig(), func(r engine.CheckResult) { result = r }); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAHostFunctionThatCallsTheDriverIsLinkedToIt(t *testing.T) {
	if testing.Short() {
		t.Skip("nvcc takes seconds")
	}
	t.Parallel()
	stubs := filepath.Join(cudatest.SDK(t), "lib", "stubs")
	a := build(t, read(t, write(t, "k.cu", relu+"// tensortop: flags \"-L"+stubs+"\" --gpu-architecture sm_80\n#include <cuda.h>\n"+
		"void run(const float *x, float *y, int n) { CUtensorMap map; cuTensorMapReplaceAddress(&map, y); }\n")), nil)
	library, err := elf.Open(a.Library)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = library.Close() }()
	needed, err := library.ImportedLibraries()
	wantAll(t, fmt.Sprint(needed, err), "libcuda.so.1")
}
