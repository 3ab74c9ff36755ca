package kernelfile_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/tensor"
)

const examples = "../../../docs/examples"

// prove checks a file on every trial or, if it needs a card, compiles it.
func prove(t *testing.T, path string) {
	t.Helper()
	f := read(t, path)
	if f.Language != kernelfile.CUDA {
		if r := checkThoroughly(t, path); r.Status != engine.OK || len(r.Warnings) > 0 {
			t.Errorf("%s: %v %v", r.Status, r.Errors, r.Warnings)
		}
		return
	}
	a := build(t, f, nil)
	if a.Source == nil {
		if a.Resources.Registers == 0 {
			t.Error("nvcc's count of registers was not read")
		}
		wantAll(t, strings.Join(a.Warnings, "\n"), "its time includes its own launches and syncs")
		return
	}
	built, err := compileCUDA(t, a)
	if err != nil || built.Log != "" {
		t.Fatalf("%v %+v", err, built)
	}
}

func TestExamples(t *testing.T) {
	paths, _ := filepath.Glob(examples + "/*.*")
	paths = slices.DeleteFunc(paths, func(path string) bool { return !kernelfile.Recognises(path) || strings.HasSuffix(path, "_plain.c") })
	if len(paths) < 12 {
		t.Fatalf("found only %v", paths)
	}
	if testing.Short() {
		paths = []string{examples + "/with_main.c", examples + "/sum_two_pass.cl"}
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			prove(t, path)
		})
	}
	t.Run("openmp", func(t *testing.T) {
		t.Parallel()
		needOpenMP(t)
		prove(t, examples+"/openmp/sgemm.c")
	})
}

func TestStarters(t *testing.T) {
	ops := []string{kernelfile.Custom}
	for _, op := range tensor.Ops() {
		// Reductions along any axis are one kernel.
		if !strings.HasSuffix(op.Name, "-0") && !strings.HasSuffix(op.Name, "-2") {
			ops = append(ops, op.Name)
		}
	}
	if testing.Short() {
		ops = []string{"matmul"}
	}
	for _, op := range ops {
		for _, extension := range []string{".c", ".cpp", ".cl", ".cu"} {
			t.Run(op+extension, func(t *testing.T) {
				t.Parallel()
				text, err := kernelfile.Starter(op, "k"+extension)
				if err != nil {
					t.Fatal(err)
				}
				// C++ has the bodies that C has, so one shape will do for it.
				if path := write(t, "k"+extension, text); extension == ".cpp" {
					wantRight(t, path)
				} else {
					prove(t, path)
				}
			})
		}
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
	_, err = kernelfile.Starter("matmul", "k.py")
	wantAll(t, fmt.Sprint(err), `".py"`, ".cl")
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
