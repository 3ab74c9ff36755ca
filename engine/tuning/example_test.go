package tuning_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
)

func ExampleCompare() {
	comparisons, err := tuning.Compare(context.Background(), "HEAD:mm.c", "mm.c", tuning.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range comparisons {
		fmt.Println(c.Case, c.Verdict, c.Ratio, c.Regression())
	}
}

func ExampleTune() {
	ranking, err := tuning.Tune(context.Background(), "mm.c", tuning.DefaultOptions(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ranking.Best)
}

func ExampleWatch() {
	session, err := tuning.Watch([]string{"mm.c"}, tuning.DefaultOptions(), tuning.Audience{
		Verdict: func(v tuning.Version, c engine.Comparison) { fmt.Println(v.Number, c.Verdict, c.Error) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	log.Print(<-session.Panicked())
}

func ExampleDemo() {
	session := tuning.Demo(nil)
	defer session.Close()
	caption, _ := session.Advance()
	fmt.Println(caption)
	fmt.Println(session.Diff(1)[0].Text)
	// Output:
	// Start from the textbook triple loop.
	// func naive(a, b, c []float32, m, k, n int) {
}
