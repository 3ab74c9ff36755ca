package engine

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

// counting returns a function of one megabyte in and half a megabyte out, which reports each call's number.
func counting(onCall func(n int) error) Function {
	calls, out := 0, []*tensor.Tensor{tensor.New(tensor.F32, 512, 256)}
	return Function{Name: "half", FLOPs: 1e6, Inputs: []*tensor.Tensor{tensor.New(tensor.F32, 512, 512)},
		Call: func(in []*tensor.Tensor) ([]*tensor.Tensor, error) {
			calls++
			copy(out[0].F32(), in[0].F32())
			return out, onCall(calls)
		}}
}

func exactlyIters(iters int) Config {
	config := DefaultConfig()
	config.Iters, config.MinTime, config.Calls = iters, 0, 1
	return config
}

func TestBenchmarkRecordsEachIteration(t *testing.T) {
	var calls int
	m, err := Benchmark(t.Context(), counting(func(n int) error { calls = n; return nil }), exactlyIters(20))
	if err != nil || calls != 25 || len(m.Iterations) != 20 || m.Summary.SampleCount != 20 || m.Summary.Status != Unchecked {
		t.Fatalf("%d calls, %d records, %+v, %v", calls, len(m.Iterations), m.Summary, err)
	}
	var times []float64
	for _, it := range m.Iterations {
		times = append(times, it.MS)
		shapes := [][]tensor.Shape{it.InputShapes, it.OutputShapes}
		if it.Name != "half" || !reflect.DeepEqual(shapes, [][]tensor.Shape{{{512, 512}}, {{512, 256}}}) || *it.FLOPs != 1e6 || it.Memory.AllocatedMB != 1.5 {
			t.Fatalf("record %+v", it)
		}
	}
	if want, _ := NewLatency(times); m.Summary.Latency.P50MS != want.P50MS || m.Summary.Latency.MaxMS != want.MaxMS {
		t.Errorf("summary %+v, but the records give %+v", m.Summary.Latency, want)
	}
	data, err := json.Marshal(m.Iterations)
	var back []Iteration
	if err = errors.Join(err, json.Unmarshal(data, &back)); err != nil || !reflect.DeepEqual(back, m.Iterations) {
		t.Errorf("the records did not round-trip: %v", err)
	}
}

func TestBenchmarkFollowsOutputsThatChange(t *testing.T) {
	size := 0
	shrinking := Function{Name: "shrink", Call: func([]*tensor.Tensor) ([]*tensor.Tensor, error) {
		size++
		return []*tensor.Tensor{tensor.New(tensor.F32, megabyte/4/size)}, nil
	}}
	config := exactlyIters(2)
	config.Warmup = 0
	m, err := Benchmark(t.Context(), shrinking, config)
	if err != nil {
		t.Fatal(err)
	}
	first, second := m.Iterations[0], m.Iterations[1]
	if first.OutputShapes[0][0] != 2*second.OutputShapes[0][0] || first.Memory.AllocatedMB != 1 || second.Memory.AllocatedMB != 0.5 || second.Memory.PeakMB != 1 || second.FLOPs != nil {
		t.Errorf("%+v %+v, then %+v %+v", first, first.Memory, second, second.Memory)
	}
}

func TestBenchmarkWithoutDetail(t *testing.T) {
	config := exactlyIters(3)
	config.Detailed = false
	m, err := Benchmark(t.Context(), counting(func(int) error { return nil }), config)
	if err != nil || m.Iterations[0].Memory != nil || m.Iterations[0].FLOPs != nil || m.Summary.Memory != nil {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestBenchmarkStopsAtAnError(t *testing.T) {
	broken := errors.New("broken")
	for _, failAt := range []int{1, 9} {
		var calls int
		m, err := Benchmark(t.Context(), counting(func(n int) error {
			if calls = n; n == failAt {
				return broken
			}
			return nil
		}), exactlyIters(100))
		if !errors.Is(err, broken) || calls != failAt || m.Summary.Latency != nil {
			t.Errorf("failing at call %d: %d calls, %v", failAt, calls, err)
		}
	}
}

func TestBenchmarkKeepsWhatCameBeforeTheContextEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := counting(func(n int) error {
		if n == 8 {
			cancel()
		}
		return nil
	})
	if m, err := Benchmark(ctx, f, exactlyIters(100)); !errors.Is(err, context.Canceled) || len(m.Iterations) != 3 {
		t.Errorf("%d records, %v", len(m.Iterations), err)
	}
	if _, err := Profile(ctx, f, DefaultConfig()); !errors.Is(err, context.Canceled) {
		t.Errorf("Profile after the end: %v", err)
	}
}

func TestBenchmarkEndsAtMaxTime(t *testing.T) {
	config := exactlyIters(math.MaxInt)
	config.Warmup, config.MaxTime = math.MaxInt, 30*time.Millisecond
	m, err := Benchmark(t.Context(), counting(func(int) error { return nil }), config)
	if err != nil || len(m.Iterations) == 0 || len(m.Summary.Warnings) != 2 {
		t.Errorf("%d records, warnings %q, %v", len(m.Iterations), m.Summary.Warnings, err)
	}
}

func TestProfileMakesOneCall(t *testing.T) {
	var calls int
	it, err := Profile(t.Context(), counting(func(n int) error { calls = n; return nil }), DefaultConfig())
	if err != nil || calls != 1 || it.Calls != 1 || it.Memory.AllocatedMB != 1.5 {
		t.Errorf("%d calls, %+v, %v", calls, it, err)
	}
}

func TestABadFunctionIsBadInput(t *testing.T) {
	for want, spoil := range map[string]func(*Function){
		"no Name": func(f *Function) { f.Name = "" },
		"no Call": func(f *Function) { f.Call = nil },
		"input 1": func(f *Function) { f.Inputs = append(f.Inputs, nil) },
		"NaN":     func(f *Function) { f.FLOPs = math.NaN() },
	} {
		f := counting(func(int) error { return nil })
		spoil(&f)
		_, benchErr := Benchmark(t.Context(), f, DefaultConfig())
		_, enterErr := f.Contender()
		for _, err := range []error{benchErr, enterErr} {
			if _, ok := errors.AsType[*InputError](err); !ok || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q, got %v", want, err)
			}
		}
	}
}

func TestAContenderThatWorksInPlaceAlwaysGetsItsInput(t *testing.T) {
	x := tensor.New(tensor.F32, 3)
	copy(x.F32(), []float32{1, 2, 3})
	c, err := Function{Name: "double", Inputs: []*tensor.Tensor{x}, Call: func(in []*tensor.Tensor) ([]*tensor.Tensor, error) {
		if !slices.Equal(in[0].F32(), []float32{1, 2, 3}) {
			return nil, errors.New("an output was fed back in")
		}
		in[0].F32()[0] *= 2
		return nil, nil
	}}.Contender()
	if err != nil {
		t.Fatal(err)
	}
	if r := mustRun(t, []Job{jobOf(c)}, quickConfig())[0]; r.Status != Unchecked || r.Case() != "double:3" || x.F32()[0] != 1 {
		t.Errorf("%s is %s (%s), and the caller's input is %v", r.Case(), r.Status, r.Error, x.F32())
	}
}
