package tuning

import (
	"errors"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/tensor"
)

// scaling multiplies by a factor, into y, and does so that many times.
func scaling(factor float32, times int, y *tensor.Tensor) engine.Function {
	x := tensor.New(tensor.F32, 512)
	for i := range x.F32() {
		x.F32()[i] = float32(i)
	}
	return engine.Function{Name: "scale", Inputs: []*tensor.Tensor{x}, Call: func(in []*tensor.Tensor) ([]*tensor.Tensor, error) {
		from, to := in[0].F32(), y.F32()
		for range times {
			for i := range to {
				to[i] = factor * from[i]
			}
		}
		return []*tensor.Tensor{y}, nil
	}}
}

func TestTwoFunctionsAreCheckedAndRaced(t *testing.T) {
	y := tensor.New(tensor.F32, 512) // shared, so that one could pass on what the other left there
	with := func(f engine.Function, reference engine.Function) engine.Function {
		f.Reference = reference.Call
		return f
	}
	double, calls := scaling(2, 1, tensor.New(tensor.F32, 512)), 0
	panicking := scaling(2, 1, y)
	panicking.Call = func(in []*tensor.Tensor) ([]*tensor.Tensor, error) {
		if calls++; calls > 1 {
			panic("too soon")
		}
		return double.Call(in)
	}
	for name, c := range map[string]struct {
		old, newer    engine.Function
		verdict, says string
	}{
		"slower, on old inputs": {scaling(2, 1, y), engine.Function{Name: "new", Call: scaling(2, 50, y).Call}, "slower", ""},
		"unlike the old one":    {scaling(2, 1, y), scaling(3, 1, y), "wrong", ""},
		"idle":                  {scaling(2, 1, y), scaling(2, 0, y), "wrong", ""},
		"alike, but both wrong": {with(scaling(3, 1, y), double), scaling(3, 1, y), "wrong", ""},
		"the old one wrong":     {scaling(3, 1, y), with(scaling(2, 1, y), double), "wrong", "old scale"},
		"panicking":             {scaling(2, 1, y), panicking, "failed", "too soon"},
	} {
		got, err := CompareFunctions(t.Context(), c.old, c.newer, brief())
		if err != nil || string(got.Verdict) != c.verdict || !strings.Contains(got.Error, c.says) {
			t.Errorf("%s: got %s, %q and %v", name, got.Verdict, got.Error, err)
		}
	}
	_, err := CompareFunctions(t.Context(), double, scaling(2, 1, tensor.New(tensor.F32, 8)), brief())
	if !errors.As(err, new(*engine.InputError)) || !strings.Contains(err.Error(), "f32[8]") {
		t.Errorf("unlike outputs gave %v", err)
	}
}
