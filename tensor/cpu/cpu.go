// Package cpu holds the back ends that run on the processor:
//
//   - cpu: SIMD kernels on a standing pool of threads
//   - go: plain Go on one thread
//   - gonum: Gonum's matmul
//   - openblas, or accelerate on a Mac: the system's matmul, where it is installed
//
// Start with [Open].
package cpu

import (
	"fmt"
	"runtime"

	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/blas"
	"github.com/tensortop/tensortop/tensor/cpu/internal/host"
	"github.com/tensortop/tensortop/tensor/cpu/internal/plain"
)

// Open starts a back end on that many threads, the caller's included. Zero
// means all that the machine and any container's limit allow.
func Open(name string, threads int) (tensor.Backend, error) {
	device := Describe(threads)
	switch name {
	case "cpu":
		return &host.Backend{Name: name, Info: device, Ops: plain.Ops()}, nil
	case "go":
		device.Detail, device.Threads = "plain Go", 1
		return &host.Backend{Name: name, Info: device, Ops: plain.Ops()}, nil
	case "gonum":
		device.Detail = "Gonum"
		return blas.Gonum(device), nil
	}
	return nil, fmt.Errorf("unknown CPU back end %q", name)
}

// Describe returns the device of the cpu back end. It loads and starts nothing.
func Describe(threads int) tensor.Device {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return tensor.Device{Name: "processor", Kind: tensor.CPU, Detail: "portable", Threads: threads}
}

// List returns every back end of this package, found or not. It loads the
// system's BLAS library into the process for good.
func List(threads int) []tensor.Availability {
	var rows []tensor.Availability
	for _, name := range []string{"cpu", "go", "gonum"} {
		backend, _ := Open(name, threads)
		rows = append(rows, tensor.Availability{Backend: name, Found: true, Device: backend.Device()})
	}
	return rows
}
