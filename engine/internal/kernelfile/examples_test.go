package kernelfile_test

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

const examples = "../../../docs/examples"

func wantFlawless(t *testing.T, path string, shapes ...tensor.Shape) {
	t.Helper()
	if r := checkThoroughly(t, path, shapes...); r.Status != engine.OK || len(r.Warnings) > 0 {
		t.Errorf("%s: %v %v", r.Status, r.Errors, r.Warnings)
	}
}

func TestExamples(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(examples + "/*.*")
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return !kernelfile.Recognises(path) || strings.HasSuffix(path, "_plain.c") || strings.Contains(filepath.Ext(path), "cu") || filepath.Ext(path) == ".metal" || filepath.Ext(path) == ".py"
	})
	if len(paths) < 8 {
		t.Fatalf("found only %v", paths)
	}
	if testing.Short() {
		paths = []string{examples + "/with_main.c"}
	}
	smaller := map[string][]tensor.Shape{
		"embedding.c": {{64, 512, 256}}, "int8_gemv.c": {{64, 1024}}, "prefix_sum.h": {{8, 4096}}, "sgemm_template.cpp": {{64, 64, 64}},
		"softmax.cl": {{8, 1024}}, "sum_atomic.cl": {{50000}}, "sum_two_pass.cl": {{50000}}, "with_main.c": {{5000, 31}}, "sgemm.c": {{96, 96, 96}},
	}
	if testenv.Exhaustive() {
		clear(smaller)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			wantFlawless(t, path, smaller[filepath.Base(path)]...)
		})
	}
	t.Run("openmp", func(t *testing.T) {
		t.Parallel()
		needOpenMP(t)
		wantFlawless(t, examples+"/openmp/sgemm.c", smaller["sgemm.c"]...)
	})
}

// starterOps lists one op for each body that a starter can have.
func starterOps() []string {
	if testing.Short() {
		return []string{"matmul"}
	}
	ops := []string{kernelfile.Custom}
	for _, op := range tensor.Ops() {
		if !strings.HasSuffix(op.Name, "-0") && !strings.HasSuffix(op.Name, "-2") {
			ops = append(ops, op.Name)
		}
	}
	return ops
}

// sampled reports whether the i-th starter gets a test that is slow. Every body is also tried in C.
func sampled(i, oneIn int) bool { return testenv.Exhaustive() || i%oneIn == 0 }

func smallShape(op string) tensor.Shape {
	switch op {
	case kernelfile.Custom, "transpose":
		return tensor.Shape{19, 23}
	case "bmm", "attention", "attention-causal":
		return tensor.Shape{2, 3, 5, 7}
	}
	return tensor.Shape{17, 19, 23}
}

func writeStarter(t *testing.T, op, name string) string {
	t.Helper()
	text, err := kernelfile.Starter(op, name)
	if err != nil {
		t.Fatal(err)
	}
	return write(t, name, text)
}

// The languages of the C family share each op's body, so C alone meets the ragged shapes and edge values.
func TestStarters(t *testing.T) {
	t.Parallel()
	for i, op := range starterOps() {
		t.Run(op, func(t *testing.T) {
			t.Parallel()
			if sampled(i, 7) {
				wantFlawless(t, writeStarter(t, op, "k.c"))
				wantChecked(t, writeStarter(t, op, "k.cpp"))
			} else {
				wantFlawless(t, writeStarter(t, op, "k.c"), smallShape(op))
			}
			// TestGoStarters runs every body. These take what the others lack: a seed, integers, and a reference.
			if op == "rand-uniform" || op == "reduce-argmin-1" || op == kernelfile.Custom {
				wantChecked(t, writeStarter(t, op, "k.go"))
			}
			// PoCL is slow to compile, and TestTypedStarters runs the same body of each op that has other types.
			if builtin, err := tensor.LookupOp(op); err != nil || op == "matmul" || len(builtin.DTypes()) == 1 {
				wantChecked(t, writeStarter(t, op, "k.cl"))
			}
		})
	}
}

// TestCUDA builds with the real NVRTC, and runs on a driver that interprets its PTX.
func TestCUDA(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", cudatest.Fake(t))
	shapes := map[string]tensor.Shape{"sgemm_template.cuh": {64, 16, 32}, "hgemm.cu": {18, 20, 22}, "softmax.cu": {3, 201}, "with_main.cu": {37, 50}}
	paths, _ := filepath.Glob(examples + "/*.cu*")
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == filepath.FromSlash(hostFunction) }) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			if name := filepath.Base(path); testenv.Exhaustive() || name == "softmax.cu" {
				wantRight(t, path, shapes[name])
			} else {
				wantChecked(t, path, shapes[name])
			}
		})
	}
	for i, op := range starterOps() {
		if !sampled(i, 4) {
			continue
		}
		t.Run(op, func(t *testing.T) {
			t.Parallel()
			wantChecked(t, writeStarter(t, op, "k.cu"), smallShape(op))
		})
	}
	t.Run("mistakes", func(t *testing.T) {
		t.Parallel()
		const head = relu + "// tensortop: grid 1\n// tensortop: block n\n#include <cstdio>\nint main() {\n}\n"
		wantAll(t, measure(t, write(t, "k.cu", head+"__global__ void run(float *y) { oops; }\n")).Error, "k.cu(8)", "oops")
		wantAll(t, measure(t, write(t, "k.cu", head+"__global__ void run(float *y) {}\n")).Error, "expected: __global__ void run(const float *x, float *y, int n)")
	})
}

const hostFunction = examples + "/host_function.cu"

// The CUDA runtime that nvcc links in needs a real driver, so this is as far as a host function goes without a card.
func TestAHostFunctionIsBuiltByNVCC(t *testing.T) {
	if testing.Short() {
		t.Skip("nvcc takes seconds")
	}
	t.Parallel()
	a := build(t, read(t, hostFunction), nil)
	if !slices.ContainsFunc(slices.Collect(maps.Values(a.Usages)), func(u gpucode.Usage) bool { return u.Registers > 0 }) {
		t.Error("nvcc's count of registers was not read")
	}
	wantAll(t, strings.Join(a.Warnings, "\n"), "its time includes its own launches and syncs")
	// Loading comes before the device is looked at, so this shows that the library has its entry point.
	if _, err := a.Open(kernelfile.Target{}); !errors.Is(err, tensor.ErrUnsupported) {
		t.Errorf("opening it with no device gave %v", err)
	}
}

func TestStarterTakesAnyAxisOrShape(t *testing.T) {
	for op, want := range map[string]string{"reduce-sum-4": "shape 1x1x64x128x64", "MatMul:8": "shape 8x8x8"} {
		text, err := kernelfile.Starter(op, "k.h")
		if err != nil {
			t.Fatal(err)
		}
		wantAll(t, text, want)
	}
	_, err := kernelfile.Starter("matmull", "k.c")
	wantAll(t, fmt.Sprint(err), "did you mean matmul", "custom")
	_, err = kernelfile.Starter("custom:f16", "k.c")
	wantAll(t, fmt.Sprint(err), "custom takes no shape or type")
	_, err = kernelfile.Starter("matmul", "k.rs")
	wantAll(t, fmt.Sprint(err), "no starter", "tensortop: library")
	_, err = kernelfile.Starter("matmul", "k.f90")
	wantAll(t, fmt.Sprint(err), `".f90"`, ".cl")
}

func ExampleStarter() {
	text, _ := kernelfile.Starter("relu:1000", "relu.cl")
	fmt.Print(text)
	// Output:
	// // tensortop: op relu
	// // tensortop: shape 1000
	// // tensortop: grid ceil(n / 64)
	// // tensortop: block 64
	//
	// // y is max(x, 0), element by element.
	// __kernel void run(__global const float *x, __global float *y, int n) {
	//     int i = get_global_id(0);
	//     if (i < n) {
	//         float v = x[i];
	//         y[i] = v < 0 ? 0 : v;
	//     }
	// }
}
