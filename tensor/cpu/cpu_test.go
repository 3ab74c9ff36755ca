package cpu_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
	"github.com/tensortop/tensortop/tensor/cpu/internal/blas"
)

// backendTypes lists the types of the back ends that have every op, float32 first.
var backendTypes = map[string][]tensor.DType{
	"cpu": {tensor.F32, tensor.F16, tensor.BF16},
	"go":  {tensor.F32, tensor.F16, tensor.BF16, tensor.F64, tensor.TF32},
}

func open(t testing.TB, name string, threads int) tensor.Backend {
	t.Helper()
	backend, err := cpu.Open(name, threads)
	if err != nil && name == blas.System().Backend {
		testenv.Missing(t, "%v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := backend.Close(); err != nil {
			t.Error(err)
		}
	})
	return backend
}

func prepare(t testing.TB, backend tensor.Backend, written string) tensor.Kernel {
	t.Helper()
	kernel, err := backend.Prepare(backendtest.Problem(written))
	if err != nil {
		t.Fatal(err)
	}
	return kernel
}

func TestAZeroCaseIsUnsupported(t *testing.T) {
	for _, name := range []string{"cpu", "go", "gonum"} {
		if err := open(t, name, 1).Supports(tensor.Case{}); !errors.Is(err, tensor.ErrUnsupported) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEveryOpMatchesTheReference(t *testing.T) {
	limits := backendtest.Limits{Shapes: 8, Elements: 1 << 18}
	switch {
	case testing.Short():
		limits = backendtest.Limits{Shapes: 1, Elements: 1 << 12, Trial: 1 << 14}
	case !testenv.Exhaustive():
		limits = backendtest.Limits{Shapes: 4, Elements: 1 << 15, Trial: 1 << 18}
	}
	for name, dtypes := range backendTypes {
		t.Run(name, func(t *testing.T) {
			backend := open(t, name, 0)
			for _, op := range backendtest.Ops(tensor.F32) {
				backendtest.Op(t, backend, op, limits)
			}
			for _, op := range backendtest.Ops(dtypes[1:]...) {
				backendtest.Op(t, backend, op, backendtest.Limits{Shapes: 1, Elements: limits.Elements / 4, Trial: limits.Elements / 4})
			}
		})
	}
}

func TestLibrariesOfferProductsAlone(t *testing.T) {
	for _, name := range []string{"gonum", blas.System().Backend} {
		t.Run(name, func(t *testing.T) {
			backend := open(t, name, 2)
			for _, written := range []string{"matmul", "matmul:f64", "bmm", "bmm:f64"} {
				backendtest.Op(t, backend, backendtest.Case(written).Op, backendtest.Limits{Shapes: 8, Elements: 1 << 20})
			}
			if _, err := backend.Prepare(backendtest.Problem("relu:8")); !errors.Is(err, tensor.ErrUnsupported) {
				t.Errorf("relu: got %v, want unsupported", err)
			}
		})
	}
}

func TestOtherTypesAreRefusedWithAReason(t *testing.T) {
	mixed, err := backendtest.Case("matmul:8").As(tensor.F16, tensor.F16, tensor.F32)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range []struct {
		backend string
		c       tensor.Case
		want    string
	}{
		{"cpu", backendtest.Case("relu:f64"), "cpu has no relu in f64, only in f32, f16, bf16"},
		{"cpu", backendtest.Case("matmul:tf32"), "no matmul in tf32"},
		{"gonum", backendtest.Case("bmm:bf16"), "gonum has no bmm in bf16, only in f32, f64"},
		{"go", mixed, "mixed types"},
		{"cpu", mixed, "mixed types"},
	} {
		if err := open(t, row.backend, 1).Supports(row.c); !errors.Is(err, tensor.ErrUnsupported) || !strings.Contains(err.Error(), row.want) {
			t.Errorf("%s on %s: got %v, want %q", row.c, row.backend, err, row.want)
		}
	}
}

func TestTF32RoundsItsFactorsToTenBits(t *testing.T) {
	p := backendtest.Problem("matmul:3x1x1:tf32")
	copy(p.Tensors[0].F32(), []float32{1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-11 + 0x1p-20})
	p.Tensors[1].F32()[0] = 1 + 0x1p-10 + 0x1p-13
	backendtest.Run(t, open(t, "go", 1), p)
	const b = 1 + 0x1p-10
	if got, want := p.Tensors[2].F32(), []float32{b, (1 + 0x1p-9) * b, b * b}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLayernormOfEqualValuesIsZero(t *testing.T) {
	for name, dtypes := range backendTypes {
		backend := open(t, name, 2)
		for _, op := range []string{"layernorm:2x7", "layernorm:4x768", "layernorm:1x32767", "layernorm:1x300001"} {
			for _, dtype := range dtypes[:min(4, len(dtypes))] {
				for _, value := range []float64{0.1, 98765.4, -1e-3 / 3, 7.7e18, 3e38} {
					if math.IsInf(dtype.Round(value), 0) {
						continue
					}
					p := backendtest.Problem(op + dtype.Suffix())
					p.Tensors[0].Write(0, slices.Repeat([]float64{value}, p.Shape.Len()))
					backendtest.Run(t, backend, p)
					if got := floats.Norm(valuesOf(p.Tensors[1]), 1); got != 0 {
						t.Errorf("%s of %v on %s: the magnitudes add up to %v", p.Case, value, name, got)
					}
				}
			}
		}
	}
}

func TestNormsOfValuesWhoseSquaresOverflow(t *testing.T) {
	tuned, plain, random := open(t, "cpu", 2), open(t, "go", 1), rand.New(rand.NewPCG(1, 2))
	for _, written := range []string{"layernorm:4x768", "layernorm:1x40001", "rmsnorm:4x768", "rmsnorm:1x40001", "layernorm:4x768:bf16", "rmsnorm:1x40001:bf16"} {
		for _, draw := range []func() float64{
			func() float64 { return 1e19 * random.NormFloat64() },
			func() float64 { return []float64{3e38, 3e38, 3e38, -3e38}[random.IntN(4)] },
		} {
			p := backendtest.Problem(written)
			fill(p.Tensors[0], draw)
			fill(p.Tensors[1], random.Float64) // the weights, or else the output
			y := p.Tensors[len(p.Tensors)-1]
			backendtest.Run(t, plain, p)
			want := valuesOf(y)
			backendtest.Run(t, tuned, p)
			largest := floats.Norm(want, math.Inf(1))
			if largest < 0.5 || !floats.EqualApprox(valuesOf(y), want, max(1e-5, 2*p.DType().Roundoff())) {
				t.Errorf("%s: got %v, want %v", p.Case, valuesOf(y)[:4], want[:4])
			}
		}
	}
}

func fill(x *tensor.Tensor, draw func() float64) {
	values := make([]float64, x.Len())
	for i := range values {
		values[i] = draw()
	}
	x.Write(0, values)
}

func valuesOf(x *tensor.Tensor) []float64 {
	values := make([]float64, x.Len())
	x.Read(values, 0)
	return values
}

func TestSystemLibraryRefusesSizesPastInt32(t *testing.T) {
	err := open(t, blas.System().Backend, 1).Supports(backendtest.Case("matmul:1x3e9x1"))
	if !errors.Is(err, tensor.ErrUnsupported) || !strings.Contains(err.Error(), "2^31") {
		t.Errorf("got %v, want a refusal that names the limit", err)
	}
}

func TestGonumHoldsItsThreadCountOnlyDuringATurn(t *testing.T) {
	usual := runtime.GOMAXPROCS(0)
	kernel := prepare(t, open(t, "gonum", usual+1), "matmul:8")
	if err := kernel.Run(2); err != nil {
		t.Fatal(err)
	}
	during := runtime.GOMAXPROCS(0)
	kernel.Rest()
	if after := runtime.GOMAXPROCS(0); during != usual+1 || after != usual {
		t.Errorf("GOMAXPROCS went %d, %d, %d", usual, during, after)
	}
}

func TestCallsAllocateNothing(t *testing.T) {
	cases := []string{"matmul:70x40x90", "matmul:2x3000x40", "matmul:90x64x3", "reduce-sum-0:300x500", "softmax:1x40000", "layernorm:1x40000"}
	for _, op := range backendtest.Ops(tensor.F32, tensor.BF16) {
		c, err := tensor.NewCase(op, op.Ragged[len(op.Ragged)-2])
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c.String())
	}
	cases = append(cases, "matmul:1x70x300:f16", "reduce-argmin-1:1x70000:f16", "rmsnorm:1x40000:f16", "attention:1x2x100x16", "gelu:70000")
	for _, name := range []string{"cpu", "go"} {
		backend := open(t, name, 2)
		for _, written := range cases {
			kernel := prepare(t, backend, written)
			if count := testing.AllocsPerRun(4, func() { _ = kernel.Run(1) }); count != 0 {
				t.Errorf("%s on %s allocates %v times a call", written, name, count)
			}
			kernel.Rest()
		}
	}
}

func TestPrepareRefusesTensorsThatDoNotFitTheCase(t *testing.T) {
	short, missing, mistyped := backendtest.Problem("relu:100"), backendtest.Problem("relu:100"), backendtest.Problem("relu:100")
	short.Tensors[1] = tensor.New(tensor.F32, 99)
	missing.Tensors = missing.Tensors[:1]
	mistyped.Tensors[0] = tensor.New(tensor.I32, 100)
	for _, p := range []*tensor.Problem{short, missing, mistyped} {
		if _, err := open(t, "cpu", 1).Prepare(p); err == nil {
			t.Errorf("%v was accepted", p.Tensors)
		}
	}
}

func TestOpenExplainsBadArguments(t *testing.T) {
	for _, c := range []struct {
		name    string
		threads int
		want    string
	}{{"gonun", 0, "did you mean gonum"}, {"cpu", -1, "expected 1 to"}, {"cpu", 1 << 30, "expected 1 to"}} {
		if _, err := cpu.Open(c.name, c.threads); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Open(%q, %d): got %v, want %q", c.name, c.threads, err, c.want)
		}
	}
}

func TestListAgreesWithDescribe(t *testing.T) {
	rows := cpu.List(3)
	if len(rows) != 4 || rows[0].Device != cpu.Describe(3) || rows[0].Device.Threads != 3 || rows[1].Device.Threads != 1 {
		t.Errorf("got %+v", rows)
	}
	for _, row := range rows {
		if row.Found && row.Device.Name == "" || !row.Found && (row.Reason == "" || row.Fix == "") {
			t.Errorf("incomplete row %+v", row)
		}
	}
}
