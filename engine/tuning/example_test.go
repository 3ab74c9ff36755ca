package tuning_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/tensor"
)

// Either name may also be a revision, as in "HEAD:mm.c".
func ExampleCompare() {
	const folder = "../../docs/tutorial/"
	comparisons, err := tuning.Compare(context.Background(), folder+"1-naive.c", folder+"3-reordered.c", tuning.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range comparisons {
		fmt.Println(c.Case, c.Verdict, c.Regression())
	}
	// Output: matmul:256x256x256 faster false
}

// With no Reference, the new function must give what the old one does.
func ExampleCompareFunctions() {
	x := tensor.New(tensor.F32, 4096)
	for i := range x.F32() {
		x.F32()[i] = float32(i) / 4096
	}
	function := func(name string, cube func(float32) float32) engine.Function {
		y := tensor.New(tensor.F32, x.Len())
		return engine.Function{Name: name, Inputs: []*tensor.Tensor{x}, Call: func(in []*tensor.Tensor) ([]*tensor.Tensor, error) {
			out := y.F32()
			for i, v := range in[0].F32() {
				out[i] = cube(v)
			}
			return []*tensor.Tensor{y}, nil
		}}
	}
	old := function("power", func(v float32) float32 { return float32(math.Pow(float64(v), 3)) })
	newer := function("product", func(v float32) float32 { return v * v * v })
	options := tuning.DefaultOptions()
	options.Config.MinTime = 0 // stop as soon as it is sure
	c, err := tuning.CompareFunctions(context.Background(), old, newer, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.New, "is", c.Verdict, "than", c.Old)
	// Output: product is faster than power
}

func ExampleTune() {
	ranking, err := tuning.Tune(context.Background(), "testdata/loops.c", tuning.DefaultOptions(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ranking.Best, "beats", ranking.Default)
	// Output: BY_ROWS=1 beats BY_ROWS=0
}

// A first version has nothing to race. Each later save would get a verdict such as faster.
func ExampleWatch() {
	verdicts := make(chan string, 1)
	session, err := tuning.Watch([]string{"testdata/loops.c"}, tuning.DefaultOptions(), tuning.Audience{
		Verdict: func(v tuning.Version, c engine.Comparison) { verdicts <- fmt.Sprint("v", v.Number, " ", c.Verdict) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	fmt.Println(<-verdicts)
	// Output: v1 incomparable
}

func ExampleDemo() {
	session := tuning.Demo(nil)
	defer session.Close()
	caption, _ := session.Advance()
	fmt.Println(caption)
	fmt.Println(session.Diff(1)[0].Text)
	// Output:
	// Start from the textbook triple loop.
	// // tensortop: op matmul
}
