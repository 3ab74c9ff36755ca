package kernelfile_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor/cpu"
)

// GOMAXPROCS may be more than the CPUs that there are.
func TestOpenMPTakesAsManyThreadsAsTheCPUBackEnd(t *testing.T) {
	needOpenMP(t)
	a := rounding(t, "", "", "", "")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU() + 1))
	backend, err := a.Open(kernelfile.Target{})
	if err != nil {
		t.Fatal(err)
	}
	if got := backend.Device().Threads; got > runtime.NumCPU() || got != cpu.Describe(0).Threads {
		t.Errorf("%d threads on %d CPUs", got, runtime.NumCPU())
	}
}

// The host starts LLVM's team through that runtime's own entry point, which is the only one on Windows.
func TestLLVMsOpenMPTakesTheThreadCountAndTheMode(t *testing.T) {
	t.Setenv("CC", testenv.Program(t, "clang"))
	needOpenMP(t)
	path := write(t, "k.c", relu+`// tensortop: flags -fopenmp
		#include <fenv.h>
		#include <omp.h>
		__attribute__((constructor)) static void start(void) { fesetround(FE_UPWARD); }
		void run(const float *x, float *y, int n) {
			int upward = 0;
			#pragma omp parallel reduction(+ : upward)
			upward += fegetround() == FE_UPWARD;
			for (int i = 0; i < n; i++) y[i] = upward == 3 && x[i] > 0 ? x[i] : 0;
		}`)
	config := engine.DefaultConfig()
	config.Iters, config.MinTime, config.Warmup, config.Threads = 2, 0, 0, 3
	results, err := engine.Run(t.Context(), jobsOf(t, path, nil)[:1], config, nil)
	if err != nil || results[0].Status != engine.OK || !strings.Contains(results[0].Device.Detail, "OpenMP") {
		t.Errorf("got %+v, %v", results, err)
	}
}
