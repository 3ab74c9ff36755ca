package ui_test

import (
	"context"
	"log"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/themes"
	"github.com/tensortop/tensortop/ui"
)

// This is the whole of a main function.
func ExampleShow() {
	engine.ServeWorker()
	sort := engine.Function{
		Name:   "sort",
		Inputs: []*tensor.Tensor{tensor.New(tensor.F32, 100_000)},
		Call: func(inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
			slices.Sort(inputs[0].F32())
			return inputs, nil
		},
	}
	if err := ui.Show(context.Background(), engine.DefaultConfig(), sort); err != nil {
		log.Print(err)
	}
}

func ExampleRun() {
	engine.ServeWorker()
	matmul, err := tensor.ParseCase("matmul:512")
	if err != nil {
		log.Fatal(err)
	}
	monitor, err := engine.NewMonitor([]tensor.Case{matmul}, engine.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	defer monitor.Close()
	if err := ui.Run(context.Background(), monitor, ui.Options{Theme: new(themes.Default(false))}); err != nil {
		log.Print(err)
	}
}
