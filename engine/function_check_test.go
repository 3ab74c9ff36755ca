package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/tensor"
)

type tensors = []*tensor.Tensor

// each applies f to every element, into a new tensor of that type.
func each(dtype tensor.DType, f func(float64) float64) func(tensors) (tensors, error) {
	return func(in tensors) (tensors, error) {
		y, values := tensor.New(dtype, in[0].Shape()...), make([]float64, in[0].Len())
		in[0].Read(values, 0)
		for i, v := range values {
			values[i] = f(v)
		}
		y.Write(0, values)
		return tensors{y}, nil
	}
}

func third(v float64) float64 { return v / 3 }

func thirds(call func(tensors) (tensors, error)) (engine.Function, engine.Config) {
	x := tensor.New(tensor.F32, 4)
	x.Write(0, []float64{1, 2, 4, 5})
	config := engine.DefaultConfig()
	config.Iters, config.MinTime = 10, 0
	return engine.Function{Name: "third", Inputs: tensors{x}, Call: call, Reference: each(tensor.F64, third)}, config
}

// A function with a Reference gets times only if it is right.
func ExampleFunction_reference() {
	f, config := thirds(each(tensor.F32, func(v float64) float64 { return v * (1.0 / 3) }))
	m, err := engine.Benchmark(context.Background(), f, config)
	fmt.Println(m.Summary.Status, err)

	f.Call = each(tensor.F32, func(v float64) float64 { return v * 0.333 })
	m, err = engine.Benchmark(context.Background(), f, config)
	fmt.Println(len(m.Iterations), errors.Is(err, engine.ErrWrong))
	// Output:
	// ok <nil>
	// 0 true
}

func TestAReferenceCatchesAFunctionThatSkipsItsWork(t *testing.T) {
	right := each(tensor.F32, third)
	var kept tensors
	calls := 0
	for name, call := range map[string]func(tensors) (tensors, error){
		"remembers its first answer": func(in tensors) (_ tensors, err error) {
			if kept == nil {
				kept, err = right(in)
			}
			return kept, err
		},
		"goes wrong while it is timed": func(in tensors) (tensors, error) {
			if calls++; calls > 12 {
				return tensors{tensor.New(tensor.F32, 4)}, nil
			}
			return right(in)
		},
	} {
		f, config := thirds(call)
		if m, err := engine.Benchmark(t.Context(), f, config); !errors.Is(err, engine.ErrWrong) || m.Iterations != nil {
			t.Errorf("one that %s got %d times and %v", name, len(m.Iterations), err)
		}
	}
}

func TestAFunctionThatWorksInPlaceIsChecked(t *testing.T) {
	for divisor, wrong := range map[float32]bool{3: false, 4: true} {
		f, config := thirds(func(in tensors) (tensors, error) {
			for i := range in[0].F32() {
				in[0].F32()[i] /= divisor
			}
			return in, nil
		})
		if _, err := engine.Benchmark(t.Context(), f, config); errors.Is(err, engine.ErrWrong) != wrong || !wrong && err != nil {
			t.Errorf("dividing by %v: %v", divisor, err)
		}
	}
}

func TestABadReferenceIsNotBlamedOnTheFunction(t *testing.T) {
	for want, reference := range map[string]func(tensors) (tensors, error){
		"the Reference of third: no luck": func(tensors) (tensors, error) { return nil, errors.New("no luck") },
		"returned 0 tensors; expected 1":  func(tensors) (tensors, error) { return nil, nil },
		"returned f32[5] as output 0":     func(tensors) (tensors, error) { return each(tensor.F32, third)(tensors{tensor.New(tensor.F32, 5)}) },
	} {
		f, config := thirds(each(tensor.F32, third))
		f.Reference = reference
		if _, err := engine.Benchmark(t.Context(), f, config); err == nil || errors.Is(err, engine.ErrWrong) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
