package ongpu

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

const (
	// A grid leaves too much idle when it uses up to this share of the multiprocessors, or gives each up to so many warps.
	fewUnits, fewWarps = 0.75, 8
	// Occupancy is low up to the first share, or up to the second if the blocks are merely too small. Above that, a change in it says little.
	lowOccupancy, fairOccupancy = 0.34, 0.5
)

func (a *analysis) unitNoun() string {
	switch a.language {
	case kernelfile.OpenCL:
		return "compute unit"
	case kernelfile.Metal:
		return "GPU core"
	}
	return "multiprocessor"
}

func (a *analysis) blockNoun() string {
	switch a.language {
	case kernelfile.OpenCL:
		return "work-group"
	case kernelfile.Metal:
		return "threadgroup"
	}
	return "block"
}

func (k *kernel) grid() string {
	return fmt.Sprintf("%s for %s", units.Plural(k.Blocks, k.blockNoun()), units.Plural(k.units, k.unitNoun()))
}

// tooShort reports whether a launch takes so little that no other grid could shorten it.
func (k *kernel) tooShort() bool {
	return k.deviceMS > 0 && k.deviceMS*k.share/float64(max(k.Launches, 1)) < shortKernelMS
}

func readBlocks(k *kernel) (reading, bool) {
	if k.Threads == 0 || k.units == 0 {
		return reading{}, false
	}
	used, waves := float64(k.Blocks)/float64(k.units), k.waves()
	threads := ceilDiv(k.Blocks, k.units) * k.Threads
	r, has := reading{severity: 1}, k.title()+" has "+k.grid()
	switch {
	case used <= fewUnits:
		r.severity, r.weight, r.text = 1/used, 1-used, fmt.Sprintf("%s, so %s of them are idle", has, units.FixedPercent(math.Floor(100-100*used)/100, 0))
	case waves > 0 && waves <= 0.25 && threads <= fewWarps*warpThreads && !k.hidesLatency(threads):
		r.weight, r.text = 0.4, fmt.Sprintf("%s, which gives each only %s to hide latency with", has, units.Plural(ceilDiv(threads, warpThreads), "warp"))
	case k.occupancy().blocks == 1 && waves > 1 && waves <= 1.25:
		r.severity, r.weight, r.text = 2/waves, 1-waves/2, fmt.Sprintf("%s that hold one each, so a second wave runs only %d", has, k.Blocks-k.units)
	}
	// This goes by the grid alone: a kernel that needs fewer registers leaves more room, but is no worse for it.
	if arch, _ := architectureOf(k.capability); r.weight > 0 && waves > 0 && waves <= 0.25 {
		r.severity = max(r.severity, 0.5*float64(arch.threads)/(used*float64(k.Threads)))
	}
	if k.tooShort() {
		r.weight, r.text = 0, ""
	}
	return r, true
}

func blocksChange(old, k *kernel, _ int, _ bool) string {
	if old.Blocks == k.Blocks && old.Threads == k.Threads {
		return "" // what changed is the code, which other rules tell
	}
	if old.Blocks == k.Blocks {
		return fmt.Sprintf("%s's %s now have %s each", k.title(), units.Plural(k.Blocks, k.blockNoun()), units.Plural(k.Threads, "thread")) +
			from(old.Threads, k.Threads, strconv.Itoa(old.Threads))
	}
	return k.title() + " now has " + k.grid() + from(old.Blocks, k.Blocks, strconv.Itoa(old.Blocks))
}

// allows starts a sentence with the kernel's use of a resource.
func (k *kernel) allows(by limit) string {
	var start string
	switch {
	case by == byRegisters:
		start = fmt.Sprintf("%d registers a thread allow", k.Registers)
	case by == byShared && k.SharedBytes == 0:
		start = "blocks with no shared memory allow"
	case by == byShared:
		start = text.Bytes(int64(k.SharedBytes)) + " of shared memory a block allows"
	default:
		start = "blocks of " + units.Plural(k.Threads, "thread") + " allow"
	}
	if len(k.kernels) > 1 {
		return "in " + k.Name + ", " + start
	}
	return start
}

func readOccupancy(k *kernel) (reading, bool) {
	o := k.occupancy()
	if o.blocks == 0 {
		return reading{}, false
	}
	r := reading{severity: 1 / o.share}
	// A grid that fits at once is not held back by what a multiprocessor could hold.
	if o.share > fairOccupancy || k.waves() <= 1 || k.tooShort() {
		return r, true
	}
	r.weight = 0.2
	if (o.share <= lowOccupancy || o.limit == byBlocks) && !k.hidesLatency(o.threads) {
		r.weight = 0.65 - 0.6*o.share
		r.text = fmt.Sprintf("%s %s a multiprocessor, which is %s occupancy", k.allows(o.limit), units.Plural(o.blocks, "block"), units.Percent(o.share))
	}
	return r, true
}

func occupancyChange(old, k *kernel, _ int, better bool) string {
	was, now := old.occupancy(), k.occupancy()
	by := now.limit
	if better {
		by = was.limit
	}
	if old.Threads == k.Threads {
		return fmt.Sprintf("%s %s a multiprocessor", k.allows(by), units.Plural(now.blocks, "block")) + from(was.blocks, now.blocks, strconv.Itoa(was.blocks))
	}
	if by == byRegisters && old.Registers == k.Registers || by == byShared && old.SharedBytes == k.SharedBytes {
		by = byBlocks
	}
	return fmt.Sprintf("%s %d threads a multiprocessor", k.allows(by), now.threads) + from(was.threads, now.threads, strconv.Itoa(was.threads))
}
