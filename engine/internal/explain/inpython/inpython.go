// Package inpython works out where a Python call's time goes, from its guest's trace. Start with [Read].
package inpython

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/text"
)

// Interpreter names the time on the CPU that is in no operator.
const Interpreter = "Python, between operators"

// Profile is one call's.
type Profile struct {
	// Parts are the GPU's kernels and copies, or on the CPU the outermost operators. They come largest first.
	Parts []explain.Part
	// Lines has the share of each line of the kernel's own file.
	Lines map[int]float64
	// Operators counts the outermost ones.
	Operators int
	// Kernels are what ran on the GPU, and DeviceMS is their time together. A copy has no blocks.
	Kernels  []gpucode.Kernel
	DeviceMS float64
}

// Read goes by the GPU's time if any work was done there.
func Read(trace guest.Trace) Profile {
	events := slices.SortedStableFunc(slices.Values(trace.Events), func(a, b guest.Event) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.Duration, a.Duration))
	})
	calls := max(trace.Calls, 1)
	p := readDevice(events, calls)
	operators, count := readOperators(events)
	p.Operators = count / calls
	if p.DeviceMS > 0 {
		return p
	}
	p.Parts = operators
	var total int64
	for _, ns := range trace.LineNS {
		total += ns
	}
	for line, ns := range trace.LineNS {
		if ns > 0 {
			p.Lines[line] = float64(ns) / float64(total)
		}
	}
	return p
}

// readOperators takes each one's median over the calls, since the system may interrupt any of them for longer than a call takes.
func readOperators(events []guest.Event) (parts []explain.Part, count int) {
	var calls []map[string]float64
	var callEnd, operatorEnd float64
	for _, e := range events {
		switch {
		case e.Name == guest.CallSpan:
			calls, callEnd = append(calls, map[string]float64{Interpreter: e.Duration}), e.Start+e.Duration
		case e.Category == "cpu_op" && e.Start >= operatorEnd && e.Start < callEnd && len(calls) > 0:
			call := calls[len(calls)-1]
			call[text.Plain(e.Name)] += e.Duration
			call[Interpreter] -= e.Duration
			operatorEnd, count = e.Start+e.Duration, count+1
		}
	}
	if count == 0 {
		return nil, 0
	}
	return Shares(medians(calls)), count
}

// medians counts a name that a call lacks as 0 there.
func medians(calls []map[string]float64) map[string]float64 {
	times := map[string][]float64{}
	for i, call := range calls {
		for name, time := range call {
			if times[name] == nil {
				times[name] = make([]float64, len(calls))
			}
			times[name][i] = max(time, 0)
		}
	}
	middle := map[string]float64{}
	for name, all := range times {
		slices.Sort(all)
		middle[name] = all[(len(all)-1)/2]
	}
	return middle
}

// readDevice gives each kernel's time to the line that was running when the driver was asked to launch it.
func readDevice(events []guest.Event, calls int) Profile {
	launchedAt, line := map[int64]int{}, 0
	for _, e := range events {
		if number, ok := strings.CutPrefix(e.Name, guest.LineSpan); ok {
			line, _ = strconv.Atoi(number)
		} else if e.Category == "cuda_runtime" || e.Category == "cuda_driver" {
			launchedAt[e.Args.Correlation] = line
		}
	}
	p, times := Profile{Lines: map[int]float64{}}, map[string]float64{}
	var all gpucode.Call
	for _, e := range events {
		if e.Category != "kernel" && e.Category != "gpu_memcpy" && e.Category != "gpu_memset" {
			continue
		}
		name, ms := ShortName(e.Name), e.Duration/1000/float64(calls)
		times[name] += ms
		p.DeviceMS += ms
		if line := launchedAt[e.Args.Correlation]; line > 0 {
			p.Lines[line] += ms
		}
		all.Add(gpucode.Kernel{
			Name: name, Launches: 1, MS: ms, Blocks: product(e.Args.Grid), Threads: product(e.Args.Block),
			Registers: e.Args.Registers, SharedBytes: e.Args.SharedBytes,
		})
	}
	for _, k := range all.Kernels {
		k.Launches = (k.Launches + calls - 1) / calls
		p.Kernels = append(p.Kernels, k)
	}
	for line, ms := range p.Lines {
		p.Lines[line] = ms / p.DeviceMS
		if ms == 0 {
			delete(p.Lines, line)
		}
	}
	p.Parts = Shares(times)
	return p
}

func product(sizes []int) int {
	n := min(len(sizes), 1)
	for _, size := range sizes {
		n *= size
	}
	return n
}

// Shares turns times into parts, largest first.
func Shares(times map[string]float64) []explain.Part {
	var total float64
	for _, time := range times {
		total += time
	}
	var parts []explain.Part
	for name, time := range times {
		if time > 0 {
			parts = append(parts, explain.Part{Name: name, Share: time / total})
		}
	}
	slices.SortFunc(parts, func(a, b explain.Part) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	return parts
}
