// Package sampling is the worker's part of explaining a kernel on the CPU: it calls
// the kernel under a timer, or under the CPU's counters. Start with [Take].
package sampling

import (
	"errors"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

// leastRun is how long a run of calls should take, to outweigh the work between runs.
const leastRun = 2 * time.Millisecond

// MostSamples is how many a profile of foreign code can hold.
const MostSamples = 1 << 14

// Options say how to profile.
type Options struct {
	// Period is the time between two samples of a thread.
	Period time.Duration `json:"period_ns,omitempty"`
	// Flush has the CPU take subnormal numbers for zero.
	Flush bool `json:"flush,omitempty"`
	// Count reads the CPU's counters, and takes no samples. Without counters it makes no call.
	Count bool `json:"count,omitempty"`
}

// Profile is what was seen of some calls.
type Profile struct {
	Calls   int      `json:"calls"`
	Samples []Sample `json:"samples,omitempty"`
	// Libraries are the paths that frames refer to. The first is the kernel's own.
	Libraries []string `json:"libraries,omitempty"`
	Usage     Usage    `json:"usage"`
	// Elapsed is the time of the calls in a Go guest.
	Elapsed time.Duration `json:"elapsed_ns,omitempty"`
	// Counts has the events that the CPU could count.
	Counts map[Event]float64 `json:"counts,omitempty"`
}

// Sample is one interruption of a thread.
type Sample struct {
	// Frames come innermost first.
	Frames []Frame `json:"frames"`
	Thread int     `json:"thread"`
	// Run numbers the run of calls that it fell in. A call of over 2 ms is a run of its own.
	Run int `json:"run,omitempty"`
	// CPU is the thread's time that the sample stands for. Late is how long it waited for a CPU meanwhile.
	CPU  time.Duration `json:"cpu"`
	Late time.Duration `json:"late,omitempty"`
	// StackRegisters has a bit, by its number in machine code, for each register that points into the stack.
	StackRegisters uint32 `json:"stack,omitempty"`
	// ReadSubnormal and Underflowed say what arithmetic has done since the thread's last sample.
	ReadSubnormal bool `json:"subnormal,omitempty"`
	Underflowed   bool `json:"underflow,omitempty"`
}

// Frame is an instruction that is running, or a call that is under way.
type Frame struct {
	// Library indexes [Profile.Libraries], and Address is as that file gives it. In Go code it is from [Anchor].
	Library int    `json:"l,omitempty"`
	Address uint64 `json:"a"`
	// Symbol is the exported function of another library that holds the address, if one does.
	Symbol string `json:"s,omitempty"`
	// Lines are known in a Go guest, where every frame has a Symbol and its address in the process. Inlined code comes first.
	Lines []Line `json:"lines,omitempty"`
}

// Line is a place in a source file.
type Line struct {
	File   string `json:"f"`
	Number int    `json:"n"`
}

// Usage is what the system charged the process for the calls.
type Usage struct {
	User       time.Duration `json:"user_ns"`
	System     time.Duration `json:"system_ns"`
	PageFaults int64         `json:"page_faults"`
}

// Plus returns the sum of two.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.User + v.User, u.System + v.System, u.PageFaults + v.PageFaults}
}

func (u Usage) minus(v Usage) Usage {
	return Usage{u.User - v.User, u.System - v.System, u.PageFaults - v.PageFaults}
}

// Sampler is a kernel of foreign code, which Go's own profiler cannot see into.
type Sampler interface {
	// StartSampling arms the timers. stop disarms them, and fills in the samples and their libraries.
	StartSampling(Options) (stop func(*Profile) error, err error)
}

// Take calls a kernel for about the budget, and at least once. The caller is locked to its thread.
// Before each run of calls comes prepare, and with singly set a run is one call.
func Take(kernel tensor.Kernel, options Options, budget time.Duration, singly bool, prepare func() error) (*Profile, error) {
	defer kernel.Rest()
	profile, run, start := new(Profile), kernel.Run, startGoProfiler
	if sampler, ok := kernel.(Sampler); ok {
		start = sampler.StartSampling
	}
	if guest, ok := kernel.(goGuest); ok {
		run, start = inGuest(guest, options)
	} else if options.Count {
		counters := openCounters(hardwareEvents)
		if len(counters) == 0 {
			return profile, nil
		}
		run = func(calls int) error { return counters.during(func() error { return kernel.Run(calls) }) }
		start = func(Options) (func(*Profile) error, error) { return counters.finish, nil }
	}
	stop, err := start(options)
	if err != nil {
		return nil, err
	}
	for calls, began := 1, time.Now(); err == nil && (profile.Calls == 0 || time.Since(began) < budget); {
		if err = prepare(); err != nil {
			break
		}
		before, at := readUsage(), time.Now()
		err = run(calls)
		profile.Calls, profile.Usage = profile.Calls+calls, profile.Usage.Plus(readUsage().minus(before))
		if !singly && time.Since(at) < leastRun {
			calls *= 2
		}
	}
	return profile, errors.Join(err, stop(profile))
}
