package cpu_test

import (
	"fmt"
	"log"

	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

func ExampleOpen() {
	backend, err := cpu.Open("cpu", 0)
	if err != nil {
		log.Fatal(err)
	}
	c, err := tensor.ParseCase("relu:4")
	if err != nil {
		log.Fatal(err)
	}
	x, y := tensor.New(tensor.F32, 4), tensor.New(tensor.F32, 4)
	kernel, err := backend.Prepare(&tensor.Problem{Case: c, Tensors: []*tensor.Tensor{x, y}})
	if err != nil {
		log.Fatal(err)
	}
	copy(x.F32(), []float32{-2, -1, 1, 2})
	fmt.Println(kernel.Run(1), y.F32())
	fmt.Println(kernel.Close(), backend.Close())
	// Output:
	// <nil> [0 0 1 2]
	// <nil> <nil>
}

func ExampleDescribe() {
	device := cpu.Describe(4)
	fmt.Println(device.Kind, device.Threads)
	// Output: cpu 4
}

func ExampleList() {
	for _, row := range cpu.List(0)[:3] {
		fmt.Println(row.Backend, row.Found)
	}
	// Output:
	// cpu true
	// go true
	// gonum true
}
