package check_test

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

type matrices struct {
	a, b, c []float32
	m, k, n int
}

// naive is the triple loop in float32, over the first terms and cols.
func (x matrices) naive(terms, cols int) {
	for i := range x.m {
		for j := range cols {
			var sum float32
			for l := range terms {
				sum += x.a[i*x.k+l] * x.b[l*x.n+j]
			}
			x.c[i*x.n+j] = sum
		}
	}
}

func (x matrices) right() { x.naive(x.k, x.n) }

func matmul(kernel func(matrices)) backendtest.Func {
	return func(p *tensor.Problem) error {
		kernel(matrices{p.Tensors[0].F32(), p.Tensors[1].F32(), p.Tensors[2].F32(), p.Size("m"), p.Size("k"), p.Size("n")})
		return nil
	}
}

// after is a right matmul, and then a mistake.
func after(mistake func(matrices)) backendtest.Func {
	return matmul(func(x matrices) { x.right(); mistake(x) })
}

func each(value func(i int, x float32) float32) backendtest.Func {
	return func(p *tensor.Problem) error {
		for i, x := range p.Tensors[0].F32() {
			p.Tensors[len(p.Tensors)-1].F32()[i] = value(i, x)
		}
		return nil
	}
}

func judge(name string, kernel backendtest.Func, rules check.Rules) error {
	return check.Trial{Case: backendtest.Case(name)}.Run(kernel, check.Setup{Seed: 1}, rules)
}

func TestWrongKernelsAreNamed(t *testing.T) {
	var remembered []float32
	accumulates := matmul(func(x matrices) {
		before := slices.Clone(x.c)
		x.right()
		for i := range before {
			x.c[i] += before[i]
		}
	})
	for _, c := range []struct {
		name, shape string
		kernel      backendtest.Func
		want        string
	}{
		{"empty", "8", matmul(func(matrices) {}), "output never written: c[0, 0] was never written"},
		{"short of a column", "9x5x7", matmul(func(x matrices) { x.naive(x.k, x.n-1) }), "last column never written: c[0, 6] was never written"},
		{"short of a column, screened", "160", matmul(func(x matrices) { x.naive(x.k, x.n-1) }), "160 of 25600 wrong"},
		{"short of two rows", "9x5x7", matmul(func(x matrices) { x.m -= 2; x.right() }), "last 2 rows never written"},
		{"short of a term", "4x4096x4", matmul(func(x matrices) { x.naive(x.k-1, x.n) }), "16 wrong"},
		{"zeros", "160", matmul(func(x matrices) { clear(x.c) }), "output all zeros"},
		{"one element, screened", "160", after(func(x matrices) { x.c[5000] += 0.001 }), "c[31, 40] is"},
		{"swapped columns, screened", "160", after(func(x matrices) { x.c[0], x.c[1] = x.c[1], x.c[0] }), "2 of 25600 wrong"},
		{"zeroes its input", "8", after(func(x matrices) { clear(x.a) }), "changed its input a"},
		{"writes past the end", "8", after(func(x matrices) { *(*float32)(unsafe.Add(unsafe.Pointer(&x.c[63]), 4)) = 1 }), "1 element past the end of c"},
		{"writes before the start", "8", after(func(x matrices) { *(*float32)(unsafe.Add(unsafe.Pointer(&x.c[0]), -8)) = 1 }), "2 elements before the start of c"},
		{"accumulates", "8", accumulates, "right if the output starts at zero: add `clear`"},
		{"doubles", "8", after(func(x matrices) {
			for i := range x.c {
				x.c[i] *= 2
			}
		}), "scaled by 2"},
		{"transposes", "6x5x9", after(func(x matrices) {
			for i, v := range slices.Clone(x.c) {
				x.c[i%x.n*x.m+i/x.n] = v
			}
		}), "transposed"},
		{"remembers", "8", matmul(func(x matrices) {
			if remembered == nil {
				x.right()
				remembered = slices.Clone(x.c)
			}
			copy(x.c, remembered)
		}), "on a second input"},
	} {
		if err := judge("matmul:"+c.shape, c.kernel, check.Rules{}); !check.IsWrong(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
	if err := judge("matmul:8", accumulates, check.Rules{Clear: true}); err != nil {
		t.Errorf("with clear: %v", err)
	}
}

func TestAnOccasionalFaultGetsNoAdvice(t *testing.T) {
	for name, fault := range map[string]func(matrices){
		"skips a column":  func(x matrices) { x.naive(x.k, x.n-1) },
		"is a little off": func(x matrices) { x.right(); x.c[3] += 1e-3 },
	} {
		// The first call is faulty, and then one other, so that some directive seems to decide.
		for other := 1; other < 12; other++ {
			call := -1
			err := judge("matmul:8", matmul(func(x matrices) {
				if call++; call == 0 || call == other {
					fault(x)
				} else {
					x.right()
				}
			}), check.Rules{})
			if !check.IsWrong(err) || strings.Contains(err.Error(), "add `") {
				t.Errorf("%s, on calls 0 and %d: got %v", name, other, err)
			}
		}
	}
}

func TestStateLeftByACallIsNotBlamedOnOtherInputs(t *testing.T) {
	var stale float32
	err := judge("matmul:8", after(func(x matrices) { x.c[0] += stale; stale++ }), check.Rules{})
	wantWrong(t, "a stale sum", err, "wrong on a later call")
}

func TestHonestFloat32Passes(t *testing.T) {
	for _, shape := range []string{"8x4096x8", "32x4096x32", "130"} {
		if err := judge("matmul:"+shape, matmul(matrices.right), check.Rules{}); err != nil {
			t.Errorf("%s: %v", shape, err)
		}
	}
}

func sumOf(skip int) backendtest.Func {
	return func(p *tensor.Problem) error {
		var sum float32
		for _, v := range p.Tensors[0].F32()[skip:] {
			sum += v
		}
		p.Tensors[1].F32()[0] = sum
		return nil
	}
}

func TestOneDroppedTermInMillionsShows(t *testing.T) {
	if err := judge("reduce-sum-full:4e6", sumOf(0), check.Rules{}); err != nil {
		t.Errorf("a running sum: %v", err)
	}
	if err := judge("reduce-sum-full:4e6", sumOf(1), check.Rules{}); !check.IsWrong(err) {
		t.Errorf("got %v", err)
	}
}

func TestARunningSumFailsOnTwentyMillionOnes(t *testing.T) {
	for _, trial := range check.Trials(backendtest.Case("reduce-sum-full:1")) {
		err := trial.Run(sumOf(0), check.Setup{}, check.Rules{})
		if long := trial.Case.Shape.Len() == 20_000_000; long != (err != nil) || long && !strings.Contains(err.Error(), "is 16777216, wanted 20000000") {
			t.Errorf("%s: got %v", trial, err)
		}
	}
}

func TestTolerance(t *testing.T) {
	rough := each(func(_ int, x float32) float32 { return float32(math.Tanh(float64(x)) * 1.0002) })
	if err := judge("tanh:1000", rough, check.Rules{}); err == nil || !strings.Contains(err.Error(), "add `tolerance 5e-4`") {
		t.Errorf("without a tolerance: %v", err)
	}
	if err := judge("tanh:1000", rough, check.Rules{Tolerance: 1e-3}); err != nil {
		t.Errorf("with one: %v", err)
	}
}

func TestANormWithAnotherEpsilonIsToldTheOps(t *testing.T) {
	for op, want := range map[string]string{"rmsnorm": "epsilon is 1e-6", "layernorm": "epsilon is 1e-5"} {
		norm := func(p *tensor.Problem) error {
			x, y := p.Tensors[0].F32(), p.Tensors[len(p.Tensors)-1].F32()
			var mean, squares float64
			for _, v := range x {
				mean, squares = mean+float64(v)/float64(len(x)), squares+float64(v*v)/float64(len(x))
			}
			for i, v := range x {
				y[i] = float32((float64(v) - mean) / math.Sqrt(squares-mean*mean+1e-3))
				if op == "rmsnorm" {
					y[i] = v / float32(math.Sqrt(squares+1e-3)) * p.Tensors[1].F32()[i]
				}
			}
			return nil
		}
		if err := judge(op+":1x64", norm, check.Rules{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", op, err)
		}
	}
}

func TestZerosAreRightOnlyWhereTheTruthUnderflows(t *testing.T) {
	tiny := check.Setup{Inputs: []func(*tensor.Tensor){func(x *tensor.Tensor) {
		for i := range x.F32() {
			x.F32()[i] = -10 - float32(i)/10
		}
	}}}
	trial := check.Trial{Case: backendtest.Case("gelu:100")}
	gelu := each(func(_ int, x float32) float32 { return x / 2 * (1 + float32(math.Erf(float64(x)/math.Sqrt2))) })
	if err := trial.Run(gelu, tiny, check.Rules{}); err != nil {
		t.Errorf("gelu: %v", err)
	}
	zeros := each(func(int, float32) float32 { return 0 })
	if err := trial.Run(zeros, tiny, check.Rules{}); !check.IsWrong(err) {
		t.Errorf("zeros for any input: got %v", err)
	}
	if err := trial.Run(zeros, check.Setup{}, check.Rules{Tolerance: 1}); !check.IsWrong(err) {
		t.Errorf("zeros within a tolerance: got %v", err)
	}
}

func TestRandomNumbersFromAnyGenerator(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var last float32
	for _, c := range []struct {
		op, want string
		value    func(int, float32) float32
	}{
		{"rand-uniform", "", func(int, float32) float32 { return random.Float32() }},
		{"rand-normal", "", func(int, float32) float32 { return float32(100 + 15*random.NormFloat64()) }},
		{"rand-normal", "wrong distribution", func(int, float32) float32 { return float32(100 + 12*random.NormFloat64()) }},
		{"rand-uniform", "out of range", func(_ int, _ float32) float32 { return min(random.Float32()*1.001, 1) }},
		{"rand-uniform", "wrong distribution", func(int, float32) float32 { return 0.5 }},
		{"rand-uniform", "from y[50000] on repeat those from y[0]", func(i int, _ float32) float32 {
			return rand.New(rand.NewPCG(1, uint64(i%50000))).Float32()
		}},
		{"rand-uniform", "not independent", func(i int, _ float32) float32 {
			if i%2 == 0 {
				last = random.Float32()
			}
			return last
		}},
	} {
		err := judge(c.op+":1e5", each(c.value), check.Rules{AnyStream: true})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.op, err, c.want)
		}
	}
}

func harness(t *testing.T, pool *check.Pool, name string, setup check.Setup) *check.Harness {
	t.Helper()
	r, err := pool.NewHarness(backendtest.Case(name), setup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func TestRecheckLeavesTheUsersDataAlone(t *testing.T) {
	given := func(x *tensor.Tensor) { copy(x.F32(), []float32{1, 2, float32(math.Inf(1)), 4}) }
	r := harness(t, new(check.Pool), "reduce-sum-full:4", check.Setup{Inputs: []func(*tensor.Tensor){given}})
	kernel, _ := sumOf(0).Prepare(r.Problem)
	for _, step := range []func(tensor.Kernel, check.Rules) error{r.Check, r.Recheck} {
		if err := step(kernel, check.Rules{}); err != nil || r.Tensors[0].F32()[3] != 4 || r.Tensors[0].F32()[0] != 1 {
			t.Errorf("got %v on %v", err, r.Tensors[0].F32())
		}
	}
}

func TestRigsShareInputsAndGiveMemoryBack(t *testing.T) {
	var pool check.Pool
	sum, argmin := harness(t, &pool, "reduce-sum-0:64x1024", check.Setup{}), harness(t, &pool, "reduce-argmin-1:64x1024", check.Setup{})
	const want = 4 * (64*1024 + 1024 + 64)
	if allocated, _, _ := pool.Usage(); allocated != want || sum.Tensors[0] != argmin.Tensors[0] {
		t.Errorf("allocated %d bytes, want %d", allocated, want)
	}
	x, y := uintptr(unsafe.Pointer(&sum.Tensors[0].Bytes()[0])), uintptr(unsafe.Pointer(&sum.Tensors[1].Bytes()[0]))
	if x%64 != 0 || y%64 != 0 || x%4096 == y%4096 {
		t.Errorf("buffers at %x and %x are not aligned and staggered", x, y)
	}
	sum.Close()
	argmin.Close()
	if allocated, reserved, peak := pool.Usage(); allocated != 0 || reserved != 0 || peak != want {
		t.Errorf("after closing: %d allocated, %d reserved, peak %d", allocated, reserved, peak)
	}
}

var sink byte

func TestAFenceFaultsOnAStrayRead(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for fence, offset := range map[check.Fence]int{check.FenceAfter: 28, check.FenceBefore: -1} {
		start := unsafe.Pointer(&harness(t, new(check.Pool), "relu:7", check.Setup{Fence: fence}).Tensors[0].Bytes()[0])
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("reading byte %d of 28 did not fault", offset)
				}
			}()
			sink = *(*byte)(unsafe.Add(start, offset))
		}()
	}
}
