package gpu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

var everyType = []tensor.DType{tensor.F32, tensor.F16, tensor.BF16}

// everyPath returns small cases that, on a device of one or of eight
// multiprocessors, reach every build of every kernel and its later passes.
func everyPath(dtypes ...tensor.DType) (cases []string) {
	for _, dtype := range dtypes {
		for _, written := range []string{
			"matmul:5x36x8", "matmul:33x7x9", "matmul:60x12x124", "matmul:61x9x127", "matmul:3x516x4", "matmul:3x515x3",
			"matmul:1x300x264", "bmm:2x1x300x33", "bmm:2x3x516x4", "bmm:2x33x7x9", "bmm:2x60x12x124", "bmm:2x61x9x127",
			"relu:4099", "sigmoid:4099", "tanh:4099", "gelu:4099", "gelu-tanh:4099", "silu:4099",
			"softmax:5x104", "softmax:3x67", "softmax:1x8208", "layernorm:5x104", "layernorm:3x67", "layernorm:1x4201",
			"rmsnorm:5x104", "rmsnorm:3x67", "rmsnorm:1x8208", "transpose:72x136", "transpose:37x67",
			"attention:1x2x5x7", "attention-causal:1x1x67x8", "attention:1x1x33x68",
			"reduce-sum-1:3x20x64", "reduce-sum-1:2x300x33", "reduce-sum-1:70x64", "reduce-sum-full:131072",
			"reduce-argmin-1:2x300x160", "reduce-argmin-1:2x300x33", "reduce-argmin-1:70x64", "reduce-argmin-0:70000",
		} {
			cases = append(cases, written+dtype.Suffix())
		}
		if dtype == tensor.F32 {
			cases = append(cases, "matmul:124x20x128", "matmul:127x9x125", "rand-uniform:2051", "rand-normal:2051")
		}
	}
	return cases
}

// everySource returns a case for each source and each way of loading and storing
// 16 bits, for the drivers that take too long to build every kernel in every type.
func everySource() []string {
	return []string{
		"bmm:2x3x516x4:f16", "matmul:33x7x9:bf16", "matmul:1x300x264:bf16", "silu:4099:f16", "silu:4099:bf16",
		"softmax:5x104:bf16", "layernorm:3x67:f16", "rmsnorm:1x8208:f16", "transpose:72x136:bf16", "transpose:37x67:f16",
		"attention-causal:1x1x67x8:f16", "reduce-sum-1:2x300x33:bf16", "reduce-argmin-1:70x64:f16",
	}
}

// oneIn returns every nth of the cases, or all in an exhaustive run.
func oneIn(n int, cases []string) (kept []string) {
	for i, written := range cases {
		if i%n == 0 || testenv.Exhaustive() {
			kept = append(kept, written)
		}
	}
	return kept
}

// oneOfEachFamily returns the first op of each family, or all in an exhaustive run.
func oneOfEachFamily(ops []*tensor.Op) (kept []*tensor.Op) {
	for _, op := range ops {
		if testenv.Exhaustive() || !slices.ContainsFunc(kept, func(other *tensor.Op) bool { return other.Family == op.Family }) {
			kept = append(kept, op)
		}
	}
	return kept
}

// checkEveryPath judges each case under an NVIDIA card's tuning, and fails if a kernel of those types was left out.
func checkEveryPath(t *testing.T, b *Backend, judge func(tensor.Case) error, dtypes ...tensor.DType) {
	t.Helper()
	for _, written := range everyPath(dtypes...) {
		var plans []string
		for _, tuning := range []kernels.Tuning{kernels.ForNVIDIA(1), kernels.ForNVIDIA(8), kernels.ForNVIDIA(1).WithCapability(b.Capability())} {
			b.info.Tuning = tuning
			c := backendtest.Case(written)
			plan, err := b.plan(c)
			must(t, err)
			if slices.Contains(plans, fmt.Sprint(plan.Steps)) {
				continue
			}
			plans = append(plans, fmt.Sprint(plan.Steps))
			if err := judge(c); err != nil {
				t.Errorf("%s with %s: %v", written, plan.Steps[0].Module.Name, err)
			}
		}
	}
	for _, module := range kernels.Embedded(kernels.SM50, b.Capability()) {
		dtype, err := tensor.ParseDType(module.Name[strings.LastIndex(module.Name, "-")+1:])
		if err != nil {
			dtype = tensor.F32
		}
		testedApart := slices.Contains([]string{"hold", "probe", "copy"}, module.Name) || strings.HasPrefix(module.Name, "mma-")
		if b.modules[module] == nil && !testedApart && slices.Contains(dtypes, dtype) {
			t.Errorf("no case ran %s", module.Name)
		}
	}
}

func fullCheck(b *Backend) func(tensor.Case) error {
	return func(c tensor.Case) error { return check.Trial{Case: c}.Run(b, check.Setup{Seed: 1}, check.Rules{}) }
}

func checkCases(t *testing.T, judge func(tensor.Case) error, cases []string) {
	t.Helper()
	for _, written := range cases {
		if err := judge(backendtest.Case(written)); err != nil {
			t.Errorf("%s: %v", written, err)
		}
	}
}

func checkOps(t *testing.T, b *Backend, limits backendtest.Limits, ops []*tensor.Op) {
	t.Helper()
	for _, op := range ops {
		backendtest.Op(t, b, op, limits)
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("compiles every kernel")
	}
}

func TestOpsOnPoCL(t *testing.T) {
	skipIfShort(t)
	withPoCL(t, func(b *Backend) {
		checkOps(t, b, backendtest.Limits{Shapes: 8, Elements: 1 << 18}, oneOfEachFamily(tensor.Ops()))
		checkCases(t, fullCheck(b), oneIn(4, everySource()))
	})
}

// No user runs these builds on a CPU, and PoCL makes them three times as fast unoptimised.
func TestOpsOnPoCLWithGPUParameters(t *testing.T) {
	skipIfShort(t)
	withPoCL(t, func(b *Backend) {
		if testenv.Exhaustive() {
			checkEveryPath(t, b, fullCheck(b), tensor.F32)
			return
		}
		b.info.Tuning = kernels.ForNVIDIA(8)
		checkCases(t, fullCheck(b), oneIn(9, everyPath(tensor.F32)))
	}, "POCL_MAX_WORK_GROUP_SIZE=256", "POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable")
}

func TestOpsAsEmbeddedPTX(t *testing.T) {
	limits := backendtest.Limits{Shapes: 2, Elements: 1 << 12, Trial: 1 << 14}
	if testenv.Exhaustive() {
		limits = backendtest.Limits{Shapes: 8, Elements: 1 << 17}
	}
	withFakeCUDA(t, func() {
		b := open(t, "cuda:0")
		checkOps(t, b, limits, tensor.Ops())
		checkOps(t, b, backendtest.Limits{Shapes: 2, Elements: 1 << 12, Trial: 1 << 13}, backendtest.Ops(tensor.F16, tensor.BF16))
		checkEveryPath(t, b, fullCheck(b), everyType...)
	}, "FAKE_CUDA_UNITS=132", "FAKE_CUDA_PINNED_ONLY=1")
}

// withOclgrind fails if the simulator sees a race, a stray access or a misuse of the API.
func withOclgrind(t *testing.T, body func(*Backend), verdict func(log string)) {
	t.Helper()
	var log string
	isolated(t, func() []string {
		const library = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
		if _, err := os.Stat(library); err != nil {
			testenv.Missing(t, "Oclgrind is not installed: %v", err)
		}
		dir := t.TempDir()
		log = filepath.Join(dir, "log")
		must(t, os.WriteFile(filepath.Join(dir, "oclgrind.icd"), []byte(library), 0o600))
		return []string{"OCL_ICD_VENDORS=" + dir, "OCLGRIND_LOG=" + log, "OCLGRIND_DATA_RACES=1", "OCLGRIND_UNIFORM_WRITES=1", "OCLGRIND_MAX_ERRORS=3", "OCLGRIND_NUM_THREADS=1"}
	}, func() {
		b := open(t, "opencl:0")
		// Without guards, the simulator sees the first byte out of bounds.
		b.guard = 0
		body(b)
	})
	if log != "" {
		text, err := os.ReadFile(log)
		must(t, err)
		verdict(string(text))
	}
}

// oneRun is a check that an interpreter can afford.
func oneRun(b *Backend) func(tensor.Case) error {
	return func(c tensor.Case) error {
		harness, err := new(check.Pool).NewHarness(c, check.Setup{Seed: 1})
		if err != nil {
			return err
		}
		defer harness.Close()
		k, err := b.Prepare(harness.Problem)
		if err != nil {
			return err
		}
		return errors.Join(harness.Replay(k, check.Rules{}), k.Close())
	}
}

func TestOpsUnderOclgrind(t *testing.T) {
	skipIfShort(t)
	for name, body := range map[string]func(*testing.T, *Backend){
		"gpu": func(t *testing.T, b *Backend) {
			if testenv.Exhaustive() {
				checkEveryPath(t, b, oneRun(b), tensor.F32)
			}
			b.info.Tuning = kernels.ForNVIDIA(1)
			checkCases(t, oneRun(b), everySource())
		},
		"CPU": func(t *testing.T, b *Backend) {
			checkCases(t, oneRun(b), oneIn(9, append(everyPath(tensor.F32), everySource()...)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withOclgrind(t, func(b *Backend) { body(t, b) }, func(log string) {
				if log != "" {
					t.Errorf("Oclgrind says:\n%s", log)
				}
			})
		})
	}
}

func TestVendorLibraries(t *testing.T) {
	onlyProducts := func(t *testing.T, b *Backend, limits backendtest.Limits, dtypes ...tensor.DType) {
		for _, op := range backendtest.Ops(dtypes...) {
			if op.Family == tensor.Matmul || op.Family == tensor.Batched {
				backendtest.Op(t, b, op, limits)
			}
		}
		wantUnsupported(t, b.Supports(backendtest.Case("relu")), "has only bmm, matmul")
		took, err := prepared(t, b, newHarness(t, new(check.Pool), "matmul:40x30x20")).DeviceTime(3)
		if err != nil || took <= 0 {
			t.Errorf("DeviceTime = %v, %v", took, err)
		}
	}
	t.Run("cublas", func(t *testing.T) {
		withFakeCUDA(t, func() {
			onlyProducts(t, open(t, "cublas:0"), backendtest.Limits{Shapes: 5, Elements: 1 << 16}, tensor.F32, tensor.F16, tensor.BF16, tensor.F64, tensor.TF32)
		})
	})
	t.Run("clblast", func(t *testing.T) {
		skipIfShort(t)
		withPoCL(t, func(*Backend) {
			if row := List("clblast")[0]; !row.Found {
				testenv.Missing(t, "%s", row.Reason)
			}
			b := open(t, "clblast:"+poclIndex(t))
			onlyProducts(t, b, backendtest.Limits{Shapes: 2, Elements: 1 << 12}, tensor.F32)
			wantUnsupported(t, b.Supports(backendtest.Case("matmul:8:f16")), "takes f32, not f16")
		}, "POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable")
	})
}
