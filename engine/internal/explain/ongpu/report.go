package ongpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/ongpu/internal/sass"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

// mostDescribed is how many of a call's kernels have their figures listed.
const mostDescribed = 3

// stalls explains the reasons for which Nsight Compute most often finds a warp waiting.
var stalls = map[string]string{
	"long_scoreboard": "global or local memory", "short_scoreboard": "shared memory or a special function", "barrier": "other warps at a barrier",
	"mio_throttle": "the queue to shared memory", "lg_throttle": "the queue to global memory", "tex_throttle": "the queue of texture and float64 work",
	"math_pipe_throttle": "an arithmetic unit", "wait": "an earlier instruction's result", "not_selected": "a turn to issue",
	"no_instruction": "the instruction cache", "membar": "a memory fence", "imc_miss": "constant memory", "drain": "its last stores",
}

func (a *analysis) Report() explain.Report {
	r := explain.Report{Findings: a.rankedFindings(), Elsewhere: a.parts, Missing: a.missing}
	for line, share := range a.lines {
		r.HotLines = append(r.HotLines, explain.HotLine{Line: line, Share: share})
	}
	slices.SortFunc(r.HotLines, func(x, y explain.HotLine) int { return cmp.Or(cmp.Compare(y.Share, x.Share), x.Line-y.Line) })
	described := a.mainKernels()
	if len(a.kernels) > 0 && a.kernels[0].library {
		described = slices.Insert(described, 0, a.kernels[0])
	}
	for _, k := range described[:min(len(described), mostDescribed)] {
		if len(a.kernels) > 1 {
			r.Facts = append(r.Facts, explain.Fact{Name: "kernel", Value: k.Name})
		}
		r.Facts = slices.Concat(r.Facts, k.resourceFacts(), k.codeFacts(), k.counterFacts())
		if r.Code == nil {
			r.Code = k.listing()
		}
	}
	r.Facts = append(r.Facts, a.callFacts()...)
	if a.language == kernelfile.CUDA && a.launches == 0 && len(a.kernels) > 0 {
		r.Missing = append(slices.Clip(r.Missing), "a host function's grids, occupancy and time in each kernel: only GPU counters show them")
	}
	return r
}

// facts gathers figures.
type facts []explain.Fact

func (f *facts) add(name, format string, values ...any) {
	*f = append(*f, explain.Fact{Name: name, Value: fmt.Sprintf(format, values...)})
}

func size(bytes int) string { return text.Bytes(int64(bytes)) }

func (k *kernel) resourceFacts() (f facts) {
	if k.Registers > 0 {
		f.add("registers", "%d a thread", k.Registers)
	}
	if k.SpillBytes() > 0 {
		f.add("spills", "%s a thread", size(k.SpillBytes()))
	}
	if k.arrayBytes() > 0 {
		f.add("local arrays", "%s a thread", k.arraySize())
	}
	switch {
	case k.language == kernelfile.OpenCL:
		f.add("memory", "%s local to a work-group, %s private to a work-item", size(k.SharedBytes), size(k.PrivateBytes))
		f.add("work-group size", "at most %d, best a multiple of %d", k.MostThreads, k.ThreadMultiple)
	case k.language == kernelfile.Metal:
		f.add("threadgroup memory", "%s", size(k.SharedBytes))
		f.add("threadgroup size", "at most %d, best a multiple of %d", k.MostThreads, k.ThreadMultiple)
	case k.Registers > 0:
		f.add("shared memory", "%s a block", size(k.SharedBytes))
	}
	if o := k.occupancy(); o.blocks > 0 {
		f.add("occupancy", "%s: %s a multiprocessor, limited by %s", units.Percent(o.share), units.Plural(o.blocks, "block"), o.limit)
	}
	grid := fmt.Sprintf("%s of %s", units.Plural(k.Blocks, k.blockNoun()), units.Plural(k.Threads, "thread"))
	on := "the GPU"
	if k.units > 0 {
		on = units.Plural(k.units, k.unitNoun())
	}
	switch {
	case k.waves() > 0:
		f.add("grid", "%s: %s waves on %s", grid, units.Fixed(k.waves(), 2), on)
	case k.Threads > 0:
		f.add("grid", "%s on %s", grid, on)
	case k.Blocks > 0:
		f.add("grid", "%s, grouped by the driver, on %s", units.Plural(k.Blocks, "thread"), on)
	}
	return f
}

func (k *kernel) codeFacts() (f facts) {
	if k.code == nil {
		return nil
	}
	hot, isLoop := k.code.HotLoop()
	name, parts := "code", []string{units.Plural(len(hot), "instruction")}
	if isLoop {
		name = "inner loop"
		byLine := map[int]float64{}
		for _, in := range hot {
			byLine[in.Line]++
		}
		if line := heaviestLine(byLine); line > 0 {
			parts = slices.Insert(parts, 0, k.place(line))
		}
	}
	add := func(noun, after string, counts func(sass.Instruction) bool) {
		if n := countOf(hot, counts); n > 0 {
			parts = append(parts, units.Plural(n, noun)+after)
		}
	}
	add("tensor-core product", "", sass.Instruction.OnTensorCores)
	add("multiply-add", "", sass.Instruction.MultiplyAdds)
	add("float64 operation", "", sass.Instruction.InFloat64)
	for bytes := 32; bytes > 0; bytes /= 2 {
		add("global load", " of "+size(bytes), func(in sass.Instruction) bool { return in.LoadsGlobal() && in.Bytes() == bytes })
	}
	add("shared load", "", sass.Instruction.LoadsShared)
	add("local move", "", sass.Instruction.UsesLocal)
	f.add(name, "%s", strings.Join(parts, ", "))
	return f
}

func (k *kernel) counterFacts() (f facts) {
	c := k.counters
	if c == nil {
		return nil
	}
	f.add("achieved occupancy", "%s", units.Percent(c.Occupancy))
	f.add("use of peak", "compute %s, L1 %s, DRAM %s", units.Percent(c.Compute), units.Percent(c.L1), units.Percent(c.DRAM))
	if c.Sectors.Ideal > 0 {
		f.add("coalescing", "%s the sectors needed", times(c.Sectors))
	}
	if c.Wavefronts.Ideal > 0 {
		f.add("bank conflicts", "%s the passes needed", times(c.Wavefronts))
	}
	if meaning, known := stalls[c.Stall]; known {
		f.add("main stall", "%s of a warp's time, waiting for %s (%s)", units.Percent(c.StallShare), meaning, c.Stall)
	} else if c.Stall != "" {
		f.add("main stall", "%s of a warp's time, %s", units.Percent(c.StallShare), text.Plain(c.Stall))
	}
	return f
}

func (a *analysis) callFacts() (f facts) {
	if a.operators > 0 {
		f.add("operators", "%d a call", a.operators)
	}
	var parts []string
	if a.launches > 0 {
		parts = append(parts, launchCount(a.launches)+" a call")
	}
	if a.launchMS > 0 {
		parts = append(parts, units.Time(a.launchMS)+" in Python")
	}
	if a.deviceMS > 0 && a.hostMS > a.deviceMS {
		parts = append(parts, units.Time(a.hostMS-a.deviceMS)+" beyond the device's "+units.Time(a.deviceMS))
	}
	if parts != nil {
		f.add("launch cost", "%s", strings.Join(parts, ", "))
	}
	return f
}

// listing flags the instructions that the kernel's findings count.
func (k *kernel) listing() (code []explain.Instruction) {
	if k.code == nil {
		return nil
	}
	found := func(read func(*kernel) (reading, bool)) bool {
		r, _ := read(k)
		return r.text != ""
	}
	spills, arrays, doubles, sectors, banks := found(readSpills), found(readArrays), found(readFloat64), found(readCoalescing), found(readBanks)
	shares := k.sampledShares()
	for i, in := range k.code.Instructions {
		if in.Label != "" {
			code = append(code, explain.Instruction{Text: in.Label + ":", Line: in.Line})
		}
		listed := explain.Instruction{Text: text.Plain(in.Text), Line: in.Line}
		listed.Flagged = !in.Cold && (spills && k.isSpill(in) || arrays && k.isArrayAccess(in) || doubles && in.InFloat64()) ||
			sectors && k.counters.Sectors.Excess[in.Offset] > 0 || banks && k.counters.Wavefronts.Excess[in.Offset] > 0
		if shares != nil {
			listed.Share = shares[i]
		}
		code = append(code, listed)
	}
	return code
}
