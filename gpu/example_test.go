package gpu_test

import (
	"fmt"
	"log"
	"runtime"

	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/tensor"
)

func ExampleList() {
	row := gpu.List("cude")[0]
	fmt.Println(row.Found, "-", row.Reason, "-", row.Fix)
	// Output: false - unknown GPU back end "cude" - did you mean cuda?
}

func ExampleBackend_Compile() {
	runtime.LockOSThread()
	backend, err := gpu.Open("opencl:0", 0)
	if err != nil {
		log.Fatal(err)
	}
	program, err := backend.Compile(gpu.Source{Name: "relu.cl", Entries: []string{"run"}, Text: `
		__kernel void run(__global const float *x, __global float *y) {
			y[get_global_id(0)] = fmax(x[get_global_id(0)], 0.0f);
		}`})
	if err != nil {
		log.Fatal(err)
	}
	c, _ := tensor.ParseCase("relu:1024")
	problem := &tensor.Problem{Case: c, Tensors: []*tensor.Tensor{tensor.New(tensor.F32, 1024), tensor.New(tensor.F32, 1024)}}
	kernel, err := program.Prepare(problem, nil, []gpu.Launch{{
		Entry: "run", Grid: []int{16}, Block: []int{64}, Args: []gpu.Arg{gpu.Operand(0), gpu.Operand(1)},
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kernel.Upload(tensor.In))
	fmt.Println(kernel.DeviceTime(100))
	fmt.Println(kernel.Close(), program.Close(), backend.Close())
}
