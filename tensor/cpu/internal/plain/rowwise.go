package plain

import (
	"math"
	"slices"

	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/host"
)

func rowwise(apply func(y, x []float32, rows, length int)) host.Planner {
	return func(p *tensor.Problem) host.Plan {
		x, y, rows, cols := p.Tensors[0].F32(), p.Tensors[1].F32(), p.Size("rows"), p.Size("cols")
		return host.Plan{Call: func() { apply(y, x, rows, cols) }}
	}
}

// Softmax works on rows that follow one another.
func Softmax(y, x []float32, rows, length int) {
	for r := range rows {
		y, x := y[r*length:][:length], x[r*length:][:length]
		scale := 1 / Exponentials(y, x, Peak(x))
		for i := range y {
			y[i] *= scale
		}
	}
}

// Peak returns the largest element.
func Peak(x []float32) float32 { return slices.Max(x) }

// Exponentials sets y to e^(x - peak), and returns its sum.
func Exponentials(y, x []float32, peak float32) float32 {
	var total float64
	for i, v := range x {
		y[i] = float32(math.Exp(float64(v - peak)))
		total += float64(y[i])
	}
	return float32(total)
}

// Layernorm works on rows that follow one another.
func Layernorm(y, x []float32, rows, length int) {
	for r := range rows {
		y, x := y[r*length:][:length], x[r*length:][:length]
		mean := Sum(x) / float64(length)
		scale := 1 / math.Sqrt(Deviations(x, mean)/float64(length)+tensor.LayernormEpsilon)
		for i, v := range x {
			y[i] = float32((float64(v) - mean) * scale)
		}
	}
}

// Deviations returns the sum of (x - mean)².
func Deviations(x []float32, mean float64) (total float64) {
	for _, v := range x {
		total += (float64(v) - mean) * (float64(v) - mean)
	}
	return total
}
