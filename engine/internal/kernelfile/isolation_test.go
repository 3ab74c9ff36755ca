package kernelfile_test

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
)

// roundsUp writes, for each thread, whether its arithmetic rounds upwards, and then the number of threads.
const roundsUp = relu + `// tensortop: flags -fopenmp
#include <fenv.h>
#include <omp.h>
static volatile float one = 1, tiny = 1e-20f;
void run(const float *x, float *y, int n) {
	BEFORE;
#pragma omp parallel
	{
		INSIDE;
		y[omp_get_thread_num()] = one + tiny > 1;
		y[3] = omp_get_num_threads();
	}
	AFTER;
}
`

func rounding(t *testing.T, before, inside, after, more string) *kernelfile.Artifact {
	t.Helper()
	text := strings.NewReplacer("BEFORE", before, "INSIDE", inside, "AFTER", after).Replace(roundsUp)
	return build(t, read(t, write(t, "k.c", text+more)), nil)
}

// Sums with these cannot be folded at compile time.
var one, tiny, denormal = 1.0, 1e-30, math.SmallestNonzeroFloat64

func goModeIsIntact() bool { return one+tiny == one && denormal*(one+one) != 0 }

func usesLLVMOpenMP() bool {
	maps, _ := os.ReadFile("/proc/self/maps")
	return runtime.GOOS == "darwin" || strings.Contains(string(maps), "/libomp")
}

func TestEachVersionKeepsItsOwnModeAndThreads(t *testing.T) {
	needOpenMP(t)
	const once = "static _Thread_local int done; if (!done++) fesetround(FE_UPWARD)"
	plain, _ := probe(t, rounding(t, "", "", "", ""))
	for name, a := range map[string]*kernelfile.Artifact{
		"at load":           rounding(t, "", "", "", "__attribute__((constructor)) static void start(void) { fesetround(FE_UPWARD); }"),
		"on the first call": rounding(t, once, "", "omp_set_num_threads(1)", ""),
		"in its threads":    rounding(t, "", once, "", ""),
	} {
		if name == "in its threads" && usesLLVMOpenMP() {
			continue // that runtime undoes such a change by itself, at the end of the region
		}
		upward, kernel := probe(t, a)
		upward()
		for round := range 4 {
			if got := plain()[:4]; !slices.Equal(got, []float32{0, 0, 0, 3}) || !goModeIsIntact() {
				t.Errorf("a mode set %s reached Go, or the other version: %v", name, got)
			}
			if got := upward()[:4]; !slices.Equal(got, []float32{1, 1, 1, 3}) || !goModeIsIntact() {
				t.Errorf("a mode set %s was lost, or reached Go: %v", name, got)
			}
			if round == 1 {
				kernel.Rest()
			}
		}
	}
}

func TestFastMathDoesNotReachGoOrAnotherVersion(t *testing.T) {
	const body = "void run(const float *x, float *y, int n) { volatile float small = 1e-30f, factor = 1e-10f; y[0] = small * factor; }\n"
	written(t, build(t, read(t, write(t, "k.c", relu+"// tensortop: flags -ffast-math\n"+body)), nil))
	if written(t, build(t, read(t, write(t, "k.c", relu+body)), nil)) == 0 || !goModeIsIntact() {
		t.Error("denormals are flushed to zero")
	}
}

func TestTwoVersionsShareNoStatics(t *testing.T) {
	f := read(t, write(t, "k.cpp", relu+"__attribute__((visibility(\"default\"))) inline int &count() { static int n; return n; }\n"+writing("++count()")))
	if runtime.GOOS == "darwin" {
		t.Skip("the loader of macOS joins symbols that a file exports on purpose")
	}
	if first, second := written(t, build(t, f, nil)), written(t, build(t, f, nil)); first != 1 || second != 1 {
		t.Errorf("the counts are %v and %v", first, second)
	}
}

func TestOpenMPThreadsStopAtRest(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("threads are watched through /proc")
	}
	needOpenMP(t)
	call, kernel := probe(t, rounding(t, "extern int gettid(void)", "y[8 + omp_get_thread_num()] = gettid()", "", ""))
	id := int(call()[9])
	kernel.Rest()
	// GNU's runtime ends its threads, and LLVM's puts them to sleep.
	mayStay := usesLLVMOpenMP()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/stat", id))
		if err != nil || mayStay && strings.Contains(string(stat), ") S ") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the thread is still there: %s", stat)
		}
	}
}

func TestIdleOpenMPPragmasGetAWarning(t *testing.T) {
	t.Parallel()
	a := build(t, read(t, write(t, "k.c", relu+"void run(const float *x, float *y, int n) {\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) y[i] = 0; }\n")), nil)
	wantAll(t, strings.Join(a.Warnings, "\n"), "k.c:4: OpenMP pragmas are ignored", "flags -fopenmp")
	a = build(t, read(t, write(t, "k.c", relu+"#define EACH _Pragma(\"omp parallel for\")\n"+reluBody)), nil)
	wantAll(t, strings.Join(a.Warnings, "\n"), "k.c:3: OpenMP pragmas are ignored")
}

func TestACallAllocatesNothing(t *testing.T) {
	call, _ := probe(t, build(t, read(t, write(t, "k.c", relu+reluBody)), nil))
	// The race detector makes purego's pool drop one item in four, which the average rounds away.
	if allocations := testing.AllocsPerRun(100, func() { call() }); allocations != 0 {
		t.Errorf("%v allocations a call", allocations)
	}
}
