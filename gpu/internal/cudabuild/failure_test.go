package cudabuild

import (
	"strings"
	"testing"

	"github.com/tensortop/tensortop/gpu/internal/driver"
)

func TestOnlyWhatNVRTCLacksGoesToNVCC(t *testing.T) {
	r := request{Source: driver.Source{Name: "k.cu", Text: "#line 1 \"lib/own.cuh\"\n"}}
	for log, want := range map[string]bool{
		`k.cu(5): error: expected a ";"`:                                                  false,
		`lib/own.cuh(5): error: identifier "oops" is undefined`:                           false,
		"k.cu(5): error: expected a \")\"\n/cuda/mma.h(9): error: expected a declaration": false,
		`ptxas application ptx input, line 7; error   : Unknown modifier '.foo'`:          false,
		`k.cu(5): error: identifier "UINT16_MAX" is undefined`:                            true,
		`k.cu(5): error: namespace "std" has no member "is_same_v"`:                       true,
		`k.cu(1): catastrophic error: cannot open source file "elf.h"`:                    true,
		"k.cu(2): warning #177-D: unused\n/cuda/mma.h(9): error: expected a declaration":  true,
		`k.cu(5): error: annotation on lambda requires --extended-lambda nvcc flag`:       true,
		`nvrtc: error: unrecognized option --frobnicate found`:                            true,
	} {
		if got := r.beyondNVRTC(log); got != want {
			t.Errorf("got %v for %s", got, log)
		}
	}
}

func TestAMissingHeaderNamesItsPackage(t *testing.T) {
	for _, c := range [][3]string{
		{`cannot open source file "cooperative_groups.h"`, "NVRTC 12.0", "pip install nvidia-cuda-runtime-cu12 "},
		{`could not open source file "cuda/barrier" (no directories in search list)`, "NVRTC 13.0", "pip install nvidia-cuda-cccl, "},
		{`k.cu:5:10: fatal error: curand_kernel.h: No such file or directory`, "nvcc 12.4", "libcurand-dev"},
	} {
		if got := packageFor(c[0], c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s gave %q", c[0], got)
		}
	}
	if got := packageFor(`cannot open source file "mine.h"`, "NVRTC 12.0"); got != "" {
		t.Errorf("the user's own header gave %q", got)
	}
}

func TestANameFromAnAbsentLibraryNamesItsHeader(t *testing.T) {
	r := request{Source: driver.Source{HostHeaders: []string{"cuda.h", "cublas_v2.h"}}}
	for name, want := range map[string]string{"cublasHandle_t": "cublas_v2.h", "cudnnHandle_t": "", "oops": ""} {
		if got, _, _ := strings.Cut(r.absentLibrary(`k.cu(5): error: identifier "`+name+`" is undefined`), " "); got != want {
			t.Errorf("%s gave %q", name, got)
		}
	}
}
