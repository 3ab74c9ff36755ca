package ongpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tensortop/tensortop/engine/internal/explain/ongpu/internal/sass"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// localCost and conversionCost are in ordinary instructions, for an access to local memory and a conversion of a float64.
	localCost, conversionCost = 8, 8
	// leastCost is the part of a kernel's instructions, so priced, from which a kind of them matters.
	leastCost = 0.1
	// leastLocalBytes is where local memory is told without the code. The math library's slow paths take less.
	leastLocalBytes = 64
	// leastIntensity is the FLOPs a byte from which tensor cores can speed a product up.
	leastIntensity = 8
)

// costWeight ranks instructions that are that share of all, and cost that much each. It is 0 if they do not matter.
func costWeight(share, cost float64) float64 {
	priced := share * cost / (share*cost + 1 - share)
	if priced < leastCost {
		return 0
	}
	return 0.5 + priced/2
}

// readLocal is for spills and arrays alike. Without the code it goes by their bytes.
func (k *kernel) readLocal(bytes int, counts func(sass.Instruction) bool) (r reading, accesses string) {
	if k.code == nil {
		if bytes >= leastLocalBytes {
			r = reading{severity: float64(bytes), weight: 0.5}
		}
		return r, ""
	}
	t := k.tally(counts)
	r.weight = costWeight(t.share, localCost)
	if r.weight > 0 {
		r.severity, r.line = float64(bytes), t.line
	}
	if t.count == 1 {
		return r, ", with 1 access " + t.where()
	}
	return r, fmt.Sprintf(", with %d loads and stores %s", t.count, t.where())
}

// knowsLocal is false for a kernel that only a profiler saw, or that no NVIDIA compiler described.
func (k *kernel) knowsLocal() bool {
	return k.Registers > 0 && (k.Symbol != "" || k.language == kernelfile.OpenCL)
}

func (k *kernel) spilled() int { return ceilDiv(k.SpillBytes(), 4) }

func readSpills(k *kernel) (reading, bool) {
	r, accesses := k.readLocal(k.SpillBytes(), k.isSpill)
	if r.weight > 0 {
		r.text = fmt.Sprintf("%s spills %s to local memory%s; a thread has %d", k.place(r.line), units.Plural(k.spilled(), "register"), accesses, k.Registers)
	}
	return r, k.knowsLocal()
}

func spillsChange(old, k *kernel, line int, better bool) string {
	now := fmt.Sprintf("%s now spills %s to local memory", k.place(line), units.Plural(k.spilled(), "register"))
	switch {
	case k.spilled() == 0:
		return fmt.Sprintf("%s no longer spills %s", k.title(), units.Plural(old.spilled(), "register"))
	case old.spilled() == 0:
		return now
	case better && k.spilled() >= old.spilled():
		return k.title() + " no longer spills in its hot code"
	case !better && k.spilled() <= old.spilled():
		return now + ", in its hot code"
	}
	return now + from(old.spilled(), k.spilled(), strconv.Itoa(old.spilled()))
}

// arrayBytes leaves out the variables that the assembler moved into registers after all.
func (k *kernel) arrayBytes() int { return min(k.ArrayBytes, k.LocalBytes) }

func (k *kernel) arraySize() string { return text.Bytes(int64(k.arrayBytes())) }

func readArrays(k *kernel) (reading, bool) {
	if k.arrayBytes() == 0 {
		return reading{}, k.knowsLocal()
	}
	r, accesses := k.readLocal(k.arrayBytes(), k.isArrayAccess)
	if r.weight == 0 {
		return r, true
	}
	// The line that keeps the array out of registers is the one to change.
	indexed := k.tally(func(in sass.Instruction) bool {
		_, fixed := in.StackOffset()
		return in.UsesLocal() && !fixed
	})
	r.line = cmp.Or(indexed.line, r.line)
	r.text = fmt.Sprintf("%s keeps %s of arrays in local memory, not registers%s", k.place(r.line), k.arraySize(), accesses)
	if indexed.count > 0 {
		r.text += "; an index is not known when it compiles"
	}
	return r, true
}

func arraysChange(old, k *kernel, line int, _ bool) string {
	now := fmt.Sprintf("%s now keeps %s of arrays in local memory", k.place(line), k.arraySize())
	was, _ := readArrays(old)
	switch is, _ := readArrays(k); {
	case is.weight == 0:
		return fmt.Sprintf("%s no longer works on %s of arrays in local memory", k.title(), old.arraySize())
	case was.weight == 0:
		return now + ", not registers"
	}
	return now + from(old.arrayBytes(), k.arrayBytes(), old.arraySize())
}

func readFloat64(k *kernel) (reading, bool) {
	t := k.tally(sass.Instruction.InFloat64)
	if t.count == 0 {
		return reading{}, k.code != nil
	}
	arch, _ := architectureOf(k.capability)
	cost := float64(max(arch.float64Cost, 2))
	conversions := k.tally(func(in sass.Instruction) bool { return in.InFloat64() && in.Converts() }).share / t.share
	weight := costWeight(t.share, conversions*max(cost, conversionCost)+(1-conversions)*cost)
	if weight == 0 {
		return reading{}, true
	}
	r := reading{severity: float64(t.count), weight: weight, line: t.line}
	// Data in float64 asks for it.
	if !slices.ContainsFunc(k.of.Operands, func(o tensor.Operand) bool { return o.DType == tensor.F64 }) {
		r.text = fmt.Sprintf("%s computes in float64, with %s %s, which this card runs at 1/%.0f of float32's rate",
			k.place(t.line), units.Plural(t.count, "instruction"), t.where(), cost)
	}
	return r, true
}

func float64Change(old, k *kernel, line int, _ bool) string {
	was, t := old.tally(sass.Instruction.InFloat64), k.tally(sass.Instruction.InFloat64)
	now := fmt.Sprintf("%s now computes in float64, with %s %s", k.place(line), units.Plural(t.count, "instruction"), t.where())
	before, _ := readFloat64(old)
	switch is, _ := readFloat64(k); {
	case t.count == 0:
		return k.title() + " no longer computes in float64"
	case is.weight == 0:
		return k.title() + " no longer computes in float64 in its hot code"
	case before.weight == 0:
		return now
	}
	return now + from(was.count, t.count, strconv.Itoa(was.count))
}

// suitsTensorCores reports whether the case is a large enough product, in a type that this card's tensor cores take.
func (a *analysis) suitsTensorCores() bool {
	oldest, ok := map[tensor.DType]int{tensor.F16: 70, tensor.BF16: 80, tensor.TF32: 80, tensor.E4M3: 89, tensor.E5M2: 89}[a.of.DType()]
	return ok && a.capability >= oldest && (isProduct(a.of) || a.of.Op.Family == tensor.Custom) && a.of.FLOPs >= leastIntensity*float64(a.of.Traffic())
}

func readTensorCores(k *kernel) (reading, bool) {
	if t := k.tally(sass.Instruction.OnTensorCores); t.count > 0 {
		return reading{line: t.line}, true
	}
	products := k.tally(sass.Instruction.MultiplyAdds)
	// Beside a longer kernel that uses them, or a library's, this one may have other work to do.
	if products.count == 0 || slices.ContainsFunc(k.kernels, func(other *kernel) bool {
		return other.share >= k.share && (other.library || other.tally(sass.Instruction.OnTensorCores).count > 0)
	}) {
		return reading{}, false
	}
	r := reading{severity: 1, weight: 0.9, line: products.line}
	if k.suitsTensorCores() {
		r.text = fmt.Sprintf("%s multiplies %s data with ordinary instructions, and leaves the tensor cores idle", k.place(r.line), k.of.DType())
	}
	return r, true
}

func tensorCoresChange(_, k *kernel, line int, better bool) string {
	if better {
		return k.place(line) + " now multiplies on tensor cores"
	}
	return k.place(line) + " no longer multiplies on tensor cores"
}

// readLoadWidth gives no finding, since narrow loads that are coalesced often reach the roof.
func readLoadWidth(k *kernel) (reading, bool) {
	width := k.loadBytes()
	if width == 0 {
		return reading{}, false
	}
	loads := k.tally(func(in sass.Instruction) bool { return in.LoadsGlobal() && in.Bytes() == width })
	return reading{severity: 1 / float64(width), weight: 0.1, line: loads.line}, true
}

func loadWidthChange(old, k *kernel, line int, _ bool) string {
	return fmt.Sprintf("%s now loads %s at a time", k.place(line), units.Plural(k.loadBytes(), "byte")) + from(old.loadBytes(), k.loadBytes(), strconv.Itoa(old.loadBytes()))
}
