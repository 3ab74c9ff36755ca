package gpu

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/metaltest"
	"github.com/tensortop/tensortop/tensor"
)

// withFakeMetal runs body where the stand-in for Metal loads.
func withFakeMetal(t *testing.T, body func(), variables ...string) {
	t.Helper()
	isolated(t, func() []string { return append(variables, "LD_LIBRARY_PATH="+metaltest.Fake(t)) }, body)
}

// A build takes Clang a fifth of a second, so the ops take the two 16-bit types in turn. Only elements.h tells those apart.
func TestOpsOnMetal(t *testing.T) {
	skipIfShort(t)
	withFakeMetal(t, func() {
		b := open(t, "metal:0")
		var ops []*tensor.Op
		narrow := [...][]*tensor.Op{backendtest.Ops(tensor.F16), backendtest.Ops(tensor.BF16)}
		for i := range narrow[0] {
			if family := narrow[0][i].Family; family != tensor.Sum && family != tensor.Argmin {
				ops = append(ops, narrow[i%2][i])
			}
		}
		checkOps(t, b, backendtest.Limits{Shapes: 1, Elements: 1 << 10, Trial: 1 << 11}, slices.Concat(oneOfEachFamily(tensor.Ops()), oneOfEachFamily(ops)))
		// One core takes the larger tiles, and eight the smaller and the later passes.
		for _, cores := range []int{1, 8} {
			b.info.Tuning = kernels.ForGPU(cores, 256)
			checkCases(t, oneRun(b), oneIn(4, everyPath(tensor.F32)))
		}
		checkCases(t, fullCheck(b), everySource())
		checkCases(t, fullCheck(b), []string{"rand-uniform:1x256x256", "rand-normal:1x256x256"})
	})
}

func TestMetalPutsEveryCallInOneCommandBuffer(t *testing.T) {
	withFakeMetal(t, func() {
		b := open(t, "metal:0")
		const dispatch = "dispatchThreadgroups:threadsPerThreadgroup:"
		selectors := []string{"commandBuffer", "commit", "waitUntilCompleted", "setComputePipelineState:", dispatch}
		for written, want := range map[string][]int{"rand-uniform:2051": {1, 1, 1, 1, 20}, "matmul:3x516x4": {1, 1, 1, 40, 40}, "relu:0": {0, 0, 0, 0, 0}} {
			k := prepared(t, b, newHarness(t, new(check.Pool), written))
			got := make([]int, len(selectors))
			for i, selector := range selectors {
				got[i] = -metaltest.Sent(t, selector)
			}
			_, err := k.DeviceTime(20)
			must(t, err)
			for i, selector := range selectors {
				got[i] += metaltest.Sent(t, selector)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s sent %v %v times, want %v", written, selectors, got, want)
			}
		}
	})
}

func TestMetalsTimeAndMemory(t *testing.T) {
	withFakeMetal(t, func() {
		b := open(t, "metal:0")
		if got, want := b.Device(), (tensor.Device{Name: "Test Apple GPU", Kind: tensor.GPU, Detail: "Metal", Memory: 4 << 30, Unified: true}); got != want || b.info.Tuning.Units() != 2 {
			t.Errorf("the device is %+v, with %d cores", got, b.info.Tuning.Units())
		}
		harness := newHarness(t, new(check.Pool), "relu:2000")
		k := prepared(t, b, harness)
		if took, err := k.DeviceTime(3); err != nil || took <= 0 {
			t.Errorf("DeviceTime = %v, %v", took, err)
		}
		if got := b.Telemetry(); *got.MemoryUsed != k.Reserved() || *got.MemoryTotal != 4<<30 {
			t.Errorf("%d of %d bytes are in use, want %d", *got.MemoryUsed, *got.MemoryTotal, k.Reserved())
		}
		allocations := testing.AllocsPerRun(10, func() { must(t, errors.Join(k.Upload(tensor.In), k.Run(2), k.Download(tensor.Out))) })
		if allocations > 0 && !raceDetector {
			t.Errorf("the timed loop makes %v allocations", allocations)
		}
		wantError(t, b.Supports(backendtest.Case("relu:1e9")), "one buffer needs 3.73 GiB")
		if _, err := b.device.Alloc(2<<30, 0); !errors.Is(err, tensor.ErrOutOfMemory) {
			t.Errorf("too large a buffer: got %v", err)
		}

		b.info.Cache = 64 << 10
		must(t, k.Evict())
		must(t, harness.Recheck(k, check.Rules{}))
		plan, _ := b.info.Tuning.Copy(1 << 16)
		arithmetic, _ := b.info.Tuning.Arithmetic(1)
		for _, probe := range []kernels.Plan{plan, arithmetic} {
			if took, err := (roofTrials{b, func() {}}).bestTime(probe, 0); err != nil || took <= 0 {
				t.Errorf("%s took %v, %v", probe.Steps[0].Entry, took, err)
			}
		}

		must(t, os.Setenv("FAKE_METAL_BROKEN", "clock"))
		if _, err := k.DeviceTime(1); !errors.Is(err, tensor.ErrNoDeviceTime) {
			t.Errorf("with no clock: got %v", err)
		}
		for code, want := range map[string]error{"1": tensor.ErrDeviceLost, "2": tensor.ErrDeviceLost, "3": tensor.ErrDeviceLost, "8": tensor.ErrOutOfMemory} {
			must(t, os.Setenv("FAKE_METAL_ERROR", code))
			if err := k.Run(1); !errors.Is(err, want) || !strings.Contains(err.Error(), "Injected Error") {
				t.Errorf("error %s: got %v", code, err)
			}
		}
	})
}

func TestWhyMetalIsAbsent(t *testing.T) {
	for variable, reason := range map[string]string{
		"DEVICES=none":    "Metal found no GPU",
		"DEVICES=radeon":  "Test Radeon has memory of its own",
		"MACOS=12":        "macOS 13 or later",
		"BROKEN=barriers": "Test Apple GPU failed Metal's self-test: its result 0 is",
		"BROKEN=compiler": "failed Metal's self-test: program_source:1:1: error: this compiler is too old",
		"ERROR=1":         "failed Metal's self-test: the device faulted",
	} {
		t.Run(variable, func(t *testing.T) {
			withFakeMetal(t, func() { wantAbsent(t, "metal", reason, "opencl", false) }, "FAKE_METAL_"+variable)
		})
	}
}

func TestMetalOnOtherMacs(t *testing.T) {
	for _, mac := range []struct {
		variable, name string
		cores          int
		newest         string
	}{
		{"DEVICES=headless", "Test Apple GPU", 2, "320"},
		{"DEVICES=radeon+intel", "Test Intel GPU", 0, "320"},
		{"MACOS=13", "Test Apple GPU", 2, "300"},
		{"MACOS=26", "Test Apple GPU", 2, "400"},
	} {
		t.Run(strings.ReplaceAll(mac.variable, "+", "-"), func(t *testing.T) {
			withFakeMetal(t, func() {
				if rows := List("metal"); len(rows) != 1 || rows[0].Device.Name != mac.name {
					t.Fatalf("got %+v", rows)
				}
				b := open(t, "metal")
				call, err := prepared(t, b, newHarness(t, new(check.Pool), "relu:8")).(*kernel).Inspect(nil)
				if err != nil || call.Units != mac.cores || call.Kernels[0].MostThreads != 256 {
					t.Errorf("got %+v, %v", call, err)
				}
				compiled(t, b, Source{Text: "#if __METAL_VERSION__ != " + mac.newest + " || defined(__FAST_MATH__)\n#error\n#endif"})
			}, "FAKE_METAL_"+mac.variable)
		})
	}
}

const metalKernels = `#include <metal_stdlib>
using namespace metal;
#warning a warning
kernel void scale(device float *t [[buffer(7)]], constant long &n [[buffer(0)]], device const float *x [[buffer(2)]],
                  constant half &by [[buffer(3)]], uint i [[thread_position_in_grid]]) {
  if (i < n) t[i] = x[i] * by;
}
template <int by> [[kernel]] void run(device const float *t, threadgroup float *own, device float *y,
                                      uint2 at [[thread_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  own[lane] = t[20 * at.y + at.x] * by;
  y[20 * at.y + at.x] = max(own[lane], FLOOR);
}
`

func TestUsersMetalKernels(t *testing.T) {
	withFakeMetal(t, func() {
		b := open(t, "metal:0")
		// A comment in Latin-1 is no UTF-8.
		program := compiled(t, b, Source{Name: "two.metal", Text: metalKernels + "// \xe9\n", Flags: []string{"-O3", "-DFLOOR=1.0f - 1"}, Entries: []string{"scale", "run<2>"}})
		if got := program.Entries[0].Types; !slices.Equal(got, []string{"long*", "float*", "half*", "float*"}) || !strings.HasPrefix(program.Log, "two.metal:3:2: warning") {
			t.Errorf("scale takes %v, and the log is %q", got, program.Log)
		}
		harness, scratch := newHarness(t, new(check.Pool), "relu:100"), []Scratch{{"t", 408}}
		scale := func(args ...Arg) Launch { return Launch{Entry: "scale", Grid: []int{4}, Block: []int{32}, Args: args} }
		first := scale(Int(100), Operand(0), Double(0.5), ScratchBuffer(0).Offset(8))
		// With no block the grid counts threads, so this kernel needs no test of its bounds.
		run := func(rows, sharedBytes int) Launch {
			return Launch{Entry: "run<2>", Grid: []int{20, rows}, SharedBytes: sharedBytes, Args: []Arg{ScratchBuffer(0).Offset(8), Operand(1)}}
		}
		must(t, judge(t, program, harness, scratch, first, run(5, 1030)))
		wantError(t, judge(t, program, harness, scratch, first, run(15, 1030)), "past the end of y", "200 outside its 100 elements")
		for words, bad := range map[string]Launch{
			"takes 4 arguments, not 1":                   scale(Int(1)),
			"takes a buffer as argument 4, not a number": scale(Int(1), Operand(0), Int(1), Int(1)),
			"needs a size of shared memory":              run(5, 0),
			"of threadgroup memory is too much":          run(5, 32769),
			"2048 threads is too large":                  {Entry: "scale", Grid: []int{1}, Block: []int{32, 64}, Args: first.Args},
		} {
			wantError(t, judge(t, program, harness, scratch, bad), words)
		}

		compiled(t, b, Source{Text: "#if __METAL_VERSION__ != 310 || !__FAST_MATH__\n#error\n#endif", Flags: []string{"-std=metal3.1", "-ffast-math"}})
		// Metal's library has an N of its own.
		const kernel = "kernel void f(device float *y) { threadgroup float s[N]; y[0] = s[0]; }\n#include <metal_stdlib>"
		const instance = `template <int n> kernel void f() {}
			template [[host_name("one")]] [[kernel]] decltype(f<1>) f<1>;`
		for words, source := range map[string]Source{
			"cannot be given -std=metal4.0":                       {Flags: []string{"-std=metal4.0"}},
			"bad.metal:1:54: error: use of undeclared identifier": {Name: "bad.metal", Text: kernel},
			"no kernel named g; its functions are f":              {Text: kernel, Defines: []string{"N=1"}, Entries: []string{"f", "g"}},
			"f: Threadgroup memory size (32772) exceeds":          {Text: kernel, Defines: []string{"N=8193"}, Entries: []string{"f"}},
			"call it by its host_name":                            {Text: instance, Entries: []string{"f<1>"}},
			"f uses function constants":                           {Text: "constant int N [[function_constant(0)]];\nkernel void f() {}", Entries: []string{"f"}},
		} {
			_, err := b.Compile(source)
			wantError(t, err, words)
			if _, refused := errors.AsType[*CompileError](err); !refused {
				t.Errorf("%v is a %T", err, err)
			}
		}
	})
}

// Each of these builds as CUDA or as OpenCL, so only the stand-in's compiler can keep it out of the shared sources.
func TestTheStandInKnowsMetalsLanguage(t *testing.T) {
	withFakeMetal(t, func() {
		b := open(t, "metal:0")
		for text, words := range map[string]string{
			"void f(float *p) {}":                                                                "explicit address space",
			"void f(device float *p) { thread float *q = p; }":                                   "cannot initialize",
			"void f(device float *p) { *(threadgroup float *)p = 0; }":                           "address space",
			"void f() { double x; }":                                                             "double",
			"void f() { long long x; }":                                                          "long long",
			"float f(float x) { return metal::erf(x); }":                                         "erf",
			"float f(float x) { return exp(x); }":                                                "exp",
			"void f() { int thread = 0; }":                                                       "error",
			"void f() { int half = 0; }":                                                         "error",
			"void f() { int device = 0, constant = 0, kernel = 0; }":                             "error",
			"float quad(float x) { return x; }":                                                  "redefinition of 'quad'",
			"int counter;":                                                                       "constant address space",
			"void f() { threadgroup float s[4]; }":                                               "non-kernel function",
			"kernel void f(int n) {}":                                                            "invalid type for input declaration n",
			"kernel void f(constant int &n) { n = 1; }":                                          "read-only",
			"kernel void f(device int *p [[buffer(31)]]) {}":                                     "index 31",
			"kernel void f(int i [[thread_position_in_grid]]) {}":                                "not valid for attribute",
			"kernel void f(uint i [[thread_position_in_work_group]]) {}":                         "unknown attribute",
			"kernel void f(uint i [[threads_per_grid]], uint2 j [[thread_position_in_grid]]) {}": "all scalar types",
		} {
			_, err := b.Compile(Source{Text: "#include <metal_stdlib>\n" + text})
			if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), text, ""), words) {
				t.Errorf("%s: got %v, want %q", text, err, words)
			}
		}
	})
}
