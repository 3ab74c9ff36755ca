package tuned

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/cpuinfo"
	"github.com/tensortop/tensortop/tensor/cpu/internal/simd"
)

// newBackend has small caches, so that small cases are cut as large ones are.
func newBackend(t *testing.T, kernels *simd.Kernels, threads int) *Backend {
	b := New(tensor.Device{Threads: threads}, kernels, []cpuinfo.Cache{{Level: 1, Bytes: 32 << 10, Count: 64}, {Level: 2, Bytes: 256 << 10, Count: 64}})
	t.Cleanup(b.pool.Close)
	return b
}

// try checks a case with its buffers against a protected page at either end.
func try(t *testing.T, b *Backend, written string, edge *tensor.Edge) {
	t.Helper()
	fences := []check.Fence{check.FenceAfter, check.FenceBefore}
	if testing.Short() {
		fences = fences[:1]
	}
	for _, fence := range fences {
		trial := check.Trial{Case: backendtest.Case(written), Edge: edge, Fence: fence}
		if err := trial.Run(b, check.Setup{Seed: 1}, check.Rules{}); err != nil {
			t.Errorf("%s, %s kernels, %d threads: %v", trial, b.kernels.Name, b.pool.Threads(), err)
		}
	}
}

// onEverySet runs a test on each set of assembly that this CPU has, or on the portable kernels if it has none.
func onEverySet(t *testing.T, test func(t *testing.T, kernels *simd.Kernels)) {
	all := simd.All()
	for _, kernels := range all[:max(1, len(all)-1)] {
		t.Run(kernels.Name, func(t *testing.T) { test(t, kernels) })
	}
}

func TestEveryOp(t *testing.T) {
	limits := backendtest.Limits{Shapes: 6, Elements: 1 << 18, Trial: 1 << 20}
	forms := simd.All()
	switch {
	case testing.Short():
		limits, forms = backendtest.Limits{Shapes: 2, Elements: 1 << 13, Trial: 1 << 15}, forms[:1]
	case !testenv.Exhaustive():
		limits = backendtest.Limits{Shapes: 4, Elements: 1 << 15, Trial: 1 << 17}
	}
	for _, kernels := range forms {
		b := newBackend(t, kernels, 3)
		for _, op := range tensor.Ops() {
			backendtest.Op(t, b, op, limits)
		}
		for _, op := range backendtest.Ops(tensor.F16, tensor.BF16) {
			backendtest.Op(t, b, op, backendtest.Limits{Shapes: limits.Shapes / 2, Elements: limits.Elements / 4, Trial: limits.Trial / 8})
		}
	}
}

func TestEveryPathOfTheDrivers(t *testing.T) {
	backends := []*Backend{newBackend(t, simd.Best(), 64)}
	if !testing.Short() {
		backends = append(backends, newBackend(t, simd.Best(), 1))
		for i, kernels := range simd.All() {
			backends = append(backends, newBackend(t, kernels, 2+3*(i%2)))
		}
	}
	for i, b := range backends {
		for j, written := range []string{
			"matmul:131x67x197", "matmul:31x1100x75", "matmul:9x9x1100", // packed: whole depth, in steps, wide
			"matmul:5x70x300", "matmul:1x20x4200", "matmul:6x300x16", // in place
			"matmul:50x1100x1", "matmul:70x1100x3", "matmul:301x33x4", // dotted
			"matmul:7x5000x9", "matmul:2x9000x2", // cut along the depth
			"reduce-sum-1:3x70001", "reduce-sum-1:9x2048", "reduce-sum-0:40001x3", "reduce-sum-1:2x600x64",
			"reduce-sum-0:1100x257", "reduce-sum-0:9x9000",
			"reduce-argmin-1:2x70001", "reduce-argmin-0:30001x3", "reduce-argmin-1:2x600x130", "reduce-argmin-0:9x9000",
			"softmax:2x32769", "layernorm:2x32769", "softmax:300x130", "layernorm:300x130",
			"gelu:50001", "relu:50001", "rmsnorm:2x32769", "rmsnorm:300x130",
			"matmul:1100x9x70", "matmul:1x9000x9", // more sums than a buffer holds; one row, cut along the depth
			"bmm:20x9x33x17", "bmm:2x7x5000x9", "bmm:3x40x70x2", "bmm:2x1x70x300",
			"transpose:200x131", "transpose:3x9000", "transpose:9000x9",
			"attention:1x2x150x24", "attention:1x1x530x3", "attention:1x1x40x1100", // in pieces; several blocks of keys
			"attention-causal:1x2x150x24", "attention-causal:1x1x530x3", "attention-causal:1x1x40x1100",
		} {
			// The first back end takes every case, and the others take turns.
			if !testenv.Exhaustive() && i > 0 && j%(len(backends)-1) != i-1 {
				continue
			}
			try(t, b, written, nil)
			try(t, b, written+[]string{":bf16", ":f16"}[i%2], nil)
		}
		try(t, b, "rand-normal:50001", nil)
	}
}

func TestEveryTail(t *testing.T) {
	onEverySet(t, func(t *testing.T, kernels *simd.Kernels) {
		b := newBackend(t, kernels, 1)
		for n := 1; n <= 73; n++ {
			if n > 17 && (testing.Short() && n%8 != 1 || !testenv.Exhaustive() && n%8 != 1 && n%8 != 7) {
				continue
			}
			for _, pattern := range []string{
				"tanh:%d", "rand-uniform:%d", "softmax:2x%d", "layernorm:2x%d", "matmul:%dx9x%[1]d", "matmul:5x1%dx2",
				"reduce-sum-1:5x%d", "reduce-sum-0:%dx%[1]d", "reduce-argmin-1:3x%d", "reduce-argmin-0:11x%d",
				"rmsnorm:2x%d", "transpose:%dx17", "transpose:9x%d:f16", "attention-causal:1x1x%dx%[1]d",
				"transpose:17x%d", "layernorm:2x%d:f16", "layernorm:2x%d:bf16", "rmsnorm:2x%d:f16", "rmsnorm:2x%d:bf16", "gelu:%d",
				"relu:%d:f16", "relu:%d:bf16", "silu:%d:f16", "silu:%d:bf16", "matmul:1x5x%d:f16", "matmul:1x5x%d:bf16", "matmul:2x5x%d:f16", "matmul:2x5x%d:bf16",
			} {
				try(t, b, fmt.Sprintf(pattern, n), nil)
			}
		}
	})
}

func TestArgminTakesTheFirstOfTiesAndNaNs(t *testing.T) {
	onEverySet(t, func(t *testing.T, kernels *simd.Kernels) {
		b, random := newBackend(t, kernels, 4), rand.New(rand.NewPCG(1, 2))
		inf := float32(math.Inf(1))
		for _, written := range []string{"reduce-argmin-1:300x75", "reduce-argmin-1:1x100000", "reduce-argmin-0:75x300", "reduce-argmin-0:9000x5"} {
			for _, rare := range []float32{float32(math.NaN()), -inf, -1} {
				c := backendtest.Case(written)
				values := make([]float32, c.Shape.Len())
				for i := range values {
					values[i] = []float32{0, float32(math.Copysign(0, -1)), 1, inf}[random.IntN(4)]
					if random.IntN(c.Size("len")) < 2 {
						values[i] = rare
					}
				}
				try(t, b, written, &tensor.Edge{Name: fmt.Sprint("ties and ", rare), Values: values})
			}
		}
	})
}

func TestLongRowsWithAwkwardSegments(t *testing.T) {
	onEverySet(t, func(t *testing.T, kernels *simd.Kernels) {
		b := newBackend(t, kernels, 2)
		for _, filler := range []float32{float32(math.Inf(-1)), float32(math.NaN()), 1000} {
			values := append(slices.Repeat([]float32{filler}, 3*segmentLength), 998, 999, 1001)
			try(t, b, "softmax:1x40000", &tensor.Edge{Name: fmt.Sprint(filler), Values: values})
			try(t, b, "layernorm:1x40000", &tensor.Edge{Name: fmt.Sprint(filler), Values: values})
		}
	})
}

// Under the mask, a NaN in the last value reaches the last position alone.
func TestCausalAttentionIgnoresLaterValues(t *testing.T) {
	onEverySet(t, func(t *testing.T, kernels *simd.Kernels) {
		p := backendtest.Problem("attention-causal:1x1x12x4")
		p.Tensors[2].F32()[11*4] = float32(math.NaN())
		backendtest.Run(t, newBackend(t, kernels, 1), p)
		if first := slices.IndexFunc(p.Tensors[3].F32(), func(v float32) bool { return v != 0 }); first != 11*4 {
			t.Errorf("the first output that is not zero is %d", first)
		}
	})
}

func TestAttentionScratchDoesNotGrowWithTheSequence(t *testing.T) {
	b := newBackend(t, simd.Best(), 2)
	harness, err := new(check.Pool).NewHarness(backendtest.Case("attention:1x1x100000x64:bf16"), check.Setup{})
	if err != nil {
		t.Fatal(err)
	}
	defer harness.Close()
	if kernel, err := b.Prepare(harness.Problem); err != nil {
		t.Error(err)
	} else if kernel.Reserved() > 1<<20 {
		t.Errorf("it reserves %d bytes", kernel.Reserved())
	}
}

// compute runs a case on inputs from next, and returns the first input and the output.
func compute(t *testing.T, b *Backend, written string, next func() float32) (x, y []float32) {
	p := backendtest.Problem(written)
	x, y = p.Tensors[0].F32(), p.Tensors[len(p.Tensors)-1].F32()
	for i := range x {
		x[i] = next()
	}
	backendtest.Run(t, b, p)
	return x, y
}

func TestAnswersDoNotDependOnTheThreadCount(t *testing.T) {
	onEverySet(t, func(t *testing.T, kernels *simd.Kernels) {
		for _, written := range []string{"reduce-sum-full:200001", "reduce-sum-0:300x700", "reduce-sum-0:9000x7", "rand-normal:50001", "softmax:1x50001"} {
			_, want := compute(t, newBackend(t, kernels, 1), written, rand.New(rand.NewPCG(1, 2)).Float32)
			if _, got := compute(t, newBackend(t, kernels, 7), written, rand.New(rand.NewPCG(1, 2)).Float32); !slices.Equal(got, want) {
				t.Errorf("%s differs between 1 and 7 threads", written)
			}
		}
	})
}

// pairwise is the usual form, with short runs at the leaves added in order.
func pairwise(x []float32, count, stride int) (sum float32) {
	if count > 16 {
		return pairwise(x, count/2, stride) + pairwise(x[count/2*stride:], count-count/2, stride)
	}
	for i := range count {
		sum += x[i*stride]
	}
	return sum
}

// Terms of one sign are the hard case. The errors are compared as root mean squares over many sums.
func TestLongSumsAreAsAccurateAsPairwise(t *testing.T) {
	onEverySet(t, func(t *testing.T, kernels *simd.Kernels) {
		if testing.Short() {
			t.Skip("long")
		}
		b := newBackend(t, kernels, 2)
		for _, written := range []string{"reduce-sum-1:200x100003", "reduce-sum-0:50003x300", "reduce-sum-1:20x100003x10"} {
			c := backendtest.Case(written)
			length, inner := c.Size("len"), c.Size("inner")
			x, y := compute(t, b, written, rand.New(rand.NewPCG(1, 2)).Float32)
			var ours, theirs float64
			for i, got := range y {
				terms, exact := x[i/inner*length*inner+i%inner:], 0.0
				for j := range length {
					exact += float64(terms[j*inner])
				}
				ours, theirs = math.Hypot(ours, float64(got)-exact), math.Hypot(theirs, float64(pairwise(terms, length, inner))-exact)
			}
			if t.Logf("%s: %.2f times the error of pairwise", written, ours/theirs); ours > theirs {
				t.Fail()
			}
		}
	})
}

// The names come last, and a panel's foot in 80 columns holds 76 characters.
func TestTheRoofsNoteFitsANarrowScreen(t *testing.T) {
	for _, units := range [][]string{{"AMX", "AVX512-FP16"}, {"Apple's matrix unit", "16-bit NEON"}, {"SME", "SVE", "16-bit NEON"}} {
		if note := roofNote(units); len(note) > 76 {
			t.Errorf("%q has %d characters", note, len(note))
		}
	}
}

func TestEveryThreadHasAShareOfTheSmallestCache(t *testing.T) {
	data := make([]float32, 1<<20)
	for _, threads := range []int{1, 100, 4096} {
		for round := range rounds {
			if got := len(partFor(data, 16<<10, round, threads)); got < threads*shareUnit {
				t.Errorf("%d threads get %d elements in round %d", threads, got, round)
			}
		}
	}
}

func TestRoofCoversEveryLevel(t *testing.T) {
	if testing.Short() {
		t.Skip("long")
	}
	roof, err := newBackend(t, simd.Best(), 2).MeasureRoof()
	if err != nil || !(roof.GFLOPS > 0) || !(roof.Peaks[tensor.F64] > 0) || len(roof.Levels) != 3 {
		t.Fatalf("got %+v, %v", roof, err)
	}
	for i, want := range []tensor.MemoryLevel{{Name: "L1", Capacity: 64 << 10}, {Name: "L2", Capacity: 512 << 10}, {Name: "memory"}} {
		if got := roof.Levels[i]; got.Name != want.Name || got.Capacity != want.Capacity || !(got.GBPerSec > 0) || math.IsInf(got.GBPerSec, 0) {
			t.Errorf("level %d is %+v", i, got)
		}
	}
}
