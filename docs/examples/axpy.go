//go:build ignore

// An op of one's own, with a reference in the same file and a constant to tune.
//
// tensortop: size n = 1e5
// tensortop: in x f32[n]
// tensortop: inout y f32[n]
// tensortop: reference plain(2, x, y)
// tensortop: call unrolled(2, x, y)
// tensortop: tune byFours = true, false
package main

const byFours = true

func plain(a float32, x, y []float32) {
	for i := range x {
		y[i] += a * x[i]
	}
}

func unrolled(a float32, x, y []float32) {
	// With both lengths in the condition, the loop needs no bounds checks.
	for ; byFours && len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		y[0] += a * x[0]
		y[1] += a * x[1]
		y[2] += a * x[2]
		y[3] += a * x[3]
	}
	plain(a, x, y)
}
