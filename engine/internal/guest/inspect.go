package guest

import (
	"encoding/json"

	"github.com/tensortop/tensortop/internal/gpucode"
)

// Trace is where the time of some calls went.
type Trace struct {
	// Calls is how many the events cover.
	Calls  int     `json:"calls"`
	Events []Event `json:"events,omitempty"`
	// LineNS is the host's time on each line of the kernel's own file, with what that calls. It is taken only on the CPU.
	LineNS map[int]int64 `json:"line_ns,omitempty"`
	// LaunchMS is [Kernel.LaunchMS].
	LaunchMS float64 `json:"launch_ms,omitempty"`
	// Missing says why PyTorch's profiler gave no events.
	Missing string `json:"missing,omitempty"`
}

// Event is a span in a trace of PyTorch's profiler, under that format's own names. Times are in microseconds.
type Event struct {
	Category string  `json:"cat"`
	Name     string  `json:"name"`
	Start    float64 `json:"ts"`
	Duration float64 `json:"dur"`
	Args     struct {
		// Correlation is shared by a kernel and the call of the driver that launched it.
		Correlation int64 `json:"correlation,omitempty"`
		Grid        []int `json:"grid,omitempty"`
		Block       []int `json:"block,omitempty"`
		Registers   int   `json:"registers per thread,omitempty"`
		SharedBytes int   `json:"shared memory,omitempty"`
	} `json:"args"`
}

// The names of the spans that profiling.py adds: one around each call, and one at the start of each line, with its number.
const (
	CallSpan = "tensortop call"
	LineSpan = "tensortop line "
)

// inspection is the part of a reply that describes a call's launches.
type inspection struct {
	Units      int `json:"units"`
	Capability int `json:"capability"`
	Compiled   []struct {
		gpucode.Kernel
		Code []byte `json:"code"`
		PTX  string `json:"ptx"`
	} `json:"compiled"`
	Trace
}

// Inspect describes the Triton kernels that a call launches, and traces where its time goes. It makes calls,
// and only one after each reset, unless that is nil. PyTorch's profiler may leave later launches
// slower, so this is for a guest that times nothing more.
func (k *Kernel) Inspect(reset func() error) (gpucode.Call, *Trace, error) {
	var found inspection
	for _, part := range []string{"list_launches", "time_lines", "profile"} {
		if err := k.inspect(part, reset, &found); err != nil {
			return gpucode.Call{}, nil, err
		}
	}
	call := gpucode.Call{Units: found.Units, Capability: found.Capability}
	for _, compiled := range found.Compiled {
		if len(compiled.Code) > 0 {
			call.Cubins = append(call.Cubins, compiled.Code)
			compiled.Cubin, compiled.ArrayBytes = len(call.Cubins), gpucode.ArrayBytes(compiled.PTX, compiled.Symbol)
		}
		call.Kernels = append(call.Kernels, compiled.Kernel)
	}
	found.LaunchMS = k.LaunchMS()
	return call, &found.Trace, nil
}

// inspect adds what one function of profiling.py finds.
func (k *Kernel) inspect(part string, reset func() error, found *inspection) error {
	if reset != nil {
		if err := reset(); err != nil {
			return err
		}
	}
	answer, err := k.call(request{"verb": "inspect", "part": part, "repeatable": reset == nil})
	if err != nil {
		return err
	}
	return json.Unmarshal(answer.Inspection, found)
}

// RunProfiled makes one call, with no held stream, as the range that a profiler of the guest should look at.
func (k *Kernel) RunProfiled() error {
	_, err := k.call(request{"verb": "run_profiled"})
	return err
}

// StartGoProfile has a Go guest take that many samples a second. stop returns them in pprof's format.
func (k *Kernel) StartGoProfile(rate int) (stop func() ([]byte, error), err error) {
	_, err = k.ask(request{"verb": "start_profile", "rate": rate})
	return func() ([]byte, error) {
		answer, err := k.ask(request{"verb": "stop_profile"})
		return answer.Profile, err
	}, err
}

// CountAllocations makes calls in a Go guest, and returns what they took from the heap.
func (k *Kernel) CountAllocations(calls int) (objects, bytes uint64, err error) {
	answer, err := k.call(request{"verb": "count_allocations", "calls": calls})
	return answer.Allocations, answer.AllocatedBytes, err
}
