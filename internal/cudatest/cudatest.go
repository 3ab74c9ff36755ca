// Package cudatest gives tests a CUDA driver without a card. It is compiled
// against NVIDIA's headers and interprets the real PTX, so it checks host code
// and results, and says nothing of speed. It never ships. Start with [Fake].
//
// In a kernel that uses cp.async or ldmatrix, it also faults on shared memory that is
// used before its copy was waited for, or by two warps with no barrier between them.
//
// These variables steer it, as does CUDA_VISIBLE_DEVICES:
//
//	FAKE_CUDA_FAIL               cuMemAlloc_v2=2@5 returns 2 from that function's fifth call on
//	FAKE_CUDA_CARDS              the number of cards (1)
//	FAKE_CUDA_UNITS              multiprocessors on each (2)
//	FAKE_CUDA_MEMORY             bytes on each (4 GiB)
//	FAKE_CUDA_SLICES             NVML reports the memory of this many, as it may under MIG (1)
//	FAKE_CUDA_VERSION            the driver's version (13000)
//	FAKE_CUDA_CAPABILITY         the compute capability (90)
//	FAKE_CUDA_THROTTLE           NVML's mask of reasons (idle)
//	FAKE_CUDA_LAUNCH_GAP_NS      device time that passes whenever work finds the stream empty (0)
//	FAKE_CUDA_PINNED_ONLY        1 refuses copies of memory that is not pinned
//	FAKE_CUDA_NO_BANK_CONFLICTS  1 makes one a fault, in a kernel that uses cp.async or ldmatrix
package cudatest

import (
	"embed"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/tensortop/tensortop/internal/testenv"
)

//go:embed fake
var sources embed.FS

var buildOnce = sync.OnceValues(build)

func sdk() string { return os.Getenv("TENSORTOP_TEST_CUDA_SDK") }

// SDK returns the folder that holds NVIDIA's include and lib/stubs.
func SDK(t testing.TB) string {
	t.Helper()
	if sdk() == "" || runtime.GOOS != "linux" {
		testenv.Missing(t, "the CUDA headers are not installed; on Linux, source .ci/gpu-install.sh")
	}
	return sdk()
}

// Fake returns a value of LD_LIBRARY_PATH under which a new process finds the
// fake driver, cuBLAS and NVML. It runs some hundred million instructions a second.
func Fake(t testing.TB) string {
	t.Helper()
	SDK(t)
	testenv.Program(t, "g++")
	dir, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Stub returns a value of LD_LIBRARY_PATH under which a new process finds NVIDIA's stub libraries.
func Stub(t testing.TB) string {
	t.Helper()
	stubs, dir := filepath.Join(SDK(t), "lib", "stubs"), t.TempDir()
	for _, name := range []string{"libcuda.so", "libnvidia-ml.so"} {
		if err := os.Symlink(filepath.Join(stubs, name), filepath.Join(dir, name+".1")); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// build keeps its result beside the headers.
func build() (string, error) {
	flags := []string{"-O1", "-ftree-vectorize", "-frounding-math", "-ffp-contract=off", "-fno-semantic-interposition"}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI2 {
		// Only with the last does GCC clear the vectors' upper halves, which otherwise slow the maths library.
		flags = append(flags, "-mavx2", "-mfma", "-mbmi", "-mbmi2", "-fexpensive-optimizations")
	}
	return testenv.Library{
		Sources: sources, Settings: strings.Join(flags, " "), Names: []string{"libcuda.so.1", "libcublas.so.13", "libnvidia-ml.so.1"},
		// As one unit, the files read the standard headers once. The last has macros with short names.
		Arguments: append(flags, "-isystem", filepath.Join(sdk(), "include"), "-include", "parse.cpp", "-include", "common.cpp", "-include", "run.cpp",
			"-include", "cublas.cpp", "-include", "nvml.cpp", "-include", "libcuda.cpp", "decode.cpp"),
	}.Build(filepath.Join(sdk(), "fake"))
}
