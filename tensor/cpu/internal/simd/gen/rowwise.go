package main

import (
	"math"

	"github.com/tensortop/tensortop/tensor/cpu/internal/simd/gen/vec"
)

const layernormEpsilon = 1e-5 // as in package tensor

// rowWidth is the registers in each step of a pass over a row.
const rowWidth = 4

// row is one row of the input and of the output. Each method is a pass over it.
type row struct {
	f            *vec.Func
	y, x, length vec.Int
}

// rowwise defines each op whole, for rows that fit a cache, and its passes one
// by one, for longer rows that are cut into segments.
func rowwise(file *vec.File) {
	file.Define("softmax(y, x []float32, rows, length int)", func(f *vec.Func) {
		everyRow(f, func(r row) {
			total := r.exponentials(r.peak())
			row{f, r.y, r.y, r.length}.rescale(nil, f.Do(vec.Div, f.Const(1), total))
		})
	})
	file.Define("layernorm(y, x []float32, rows, length int)", func(f *vec.Func) {
		count := f.Do(vec.IntToFloat, f.Splat(f.Arg("length")))
		everyRow(f, func(r row) {
			mean := f.Do(vec.Div, sumsOfRows(f, f.Copy(r.x))[0], count)
			variance := f.Do(vec.Add, f.Do(vec.Div, r.deviations(mean), count), f.Const(layernormEpsilon))
			r.rescale(mean, f.Do(vec.Div, f.Const(1), f.Do(vec.Sqrt, variance)))
		})
	})
	input := func(f *vec.Func) row { return row{f: f, x: f.Base("x"), length: f.Len("x")} }
	both := func(f *vec.Func) row { return row{f, f.Base("y"), f.Base("x"), f.Len("x")} }
	file.Define("peak(x []float32) float32", func(f *vec.Func) { f.Result(input(f).peak()) })
	file.Define("exponentials(y, x []float32, peak float32) float32", func(f *vec.Func) {
		f.Result(both(f).exponentials(f.ArgVector("peak")))
	})
	file.Define("deviations(x []float32, mean float32) float32", func(f *vec.Func) {
		f.Result(input(f).deviations(f.ArgVector("mean")))
	})
	file.Define("rescale(y, x []float32, centre, scale float32)", func(f *vec.Func) {
		both(f).rescale(f.ArgVector("centre"), f.ArgVector("scale"))
	})
}

func everyRow(f *vec.Func, body func(row)) {
	r, stride := row{f, f.Base("y"), f.Base("x"), f.Arg("length")}, f.Stride("length")
	f.Loop(f.Arg("rows"), 1, func() {
		body(r)
		f.Step(stride, r.y, r.x)
	})
}

func (r row) read(body func(s vec.Span, x vec.Vec)) {
	x := r.f.Copy(r.x)
	r.f.Sweep(r.f.Copy(r.length), rowWidth, []vec.Int{x}, func(s vec.Span) { body(s, s.Load(x)) })
}

func (r row) write(body func(s vec.Span, x vec.Vec) vec.Vec) {
	y, x := r.f.Copy(r.y), r.f.Copy(r.x)
	r.f.Sweep(r.f.Copy(r.length), rowWidth, []vec.Int{y, x}, func(s vec.Span) { s.Store(y, body(s, s.Load(x))) })
}

// peak is finite where the row is all -Inf, so that a masked segment adds nothing.
func (r row) peak() vec.Vec {
	f, lowest := r.f, r.f.Const(-math.MaxFloat32)
	peak := f.Hold(lowest, rowWidth)
	r.read(func(s vec.Span, x vec.Vec) { f.Set(peak[:s.Width], vec.Max, s.Pad(x, lowest), peak[:s.Width]) })
	return f.Reduce(vec.Max, peak)
}

// exponentials writes e^(x - peak), and returns their sum.
func (r row) exponentials(peak vec.Vec) vec.Vec {
	f := r.f
	total := f.Hold(f.Const(0), 1)
	r.write(func(s vec.Span, x vec.Vec) vec.Vec {
		// At the bound the exponent field of 2^n is zero, and so is the result.
		gap := f.Do(vec.Max, f.Const(-88), f.Do(vec.Sub, x, peak))
		rounded := f.Do(vec.MulAdd, gap, f.Const(math.Log2E), f.Const(rounder))
		fraction := f.Do(vec.MulAdd, gap, f.Const(math.Log2E), f.Do(vec.Sub, f.Const(rounder), rounded))
		// 2^fraction on [-½, ½], to 1e-7.
		power := f.Polynomial(fraction, 1, 0.693146978, 0.24022242, 0.0555073376, 0.00967151798, 0.00132647423)
		power = s.Pad(f.Do(vec.Mul, power, f.Shift(vec.Left, rounded, mantissaBits)), f.Const(0))
		f.Set(total, vec.Add, total, f.Fold(vec.Add, power))
		return power
	})
	return f.Reduce(vec.Add, total)
}

// deviations returns the sum of (x - mean)².
func (r row) deviations(mean vec.Vec) vec.Vec {
	f := r.f
	total := f.Hold(f.Const(0), rowWidth)
	r.read(func(s vec.Span, x vec.Vec) {
		d := s.Pad(f.Do(vec.Sub, x, mean), f.Const(0))
		f.Set(total[:s.Width], vec.MulAdd, d, d, total[:s.Width])
	})
	return f.Reduce(vec.Add, total)
}

// rescale writes (x - centre)·scale. The centre may be nil.
func (r row) rescale(centre, scale vec.Vec) {
	r.write(func(_ vec.Span, x vec.Vec) vec.Vec {
		if centre != nil {
			x = r.f.Do(vec.Sub, x, centre)
		}
		return r.f.Do(vec.Mul, x, scale)
	})
}
