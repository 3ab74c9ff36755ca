package oncpu

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/symbols"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/sampling"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/tensor/cpu"
)

const (
	// turnTime is how long one request keeps others from measuring.
	turnTime = 60 * time.Millisecond
	// shortestPeriod is no round number, so that it does not keep step with anything.
	shortestPeriod = 211 * time.Microsecond
	// Sampling ends at enoughSamples, which give a share to about 2%, or at enoughCPU where timers are slower.
	enoughSamples = 500
	enoughCPU     = 600 * time.Millisecond
	// mostTurns ends it for a kernel that hardly runs.
	mostTurns = 60
)

// profile is the samples of several turns.
type profile struct {
	hits  []hit
	calls int
	usage sampling.Usage
	// total is the CPU time of all hits, and work that of the ones not waiting for another thread.
	total, work time.Duration
	// elapsed is known in a Go guest.
	elapsed time.Duration
}

// hit is a sample, charged to the kernel's source.
type hit struct {
	sampling.Sample
	// line is the innermost one of the kernel's own file, or 0.
	line int
	// own are the frames in code that the user wrote or included, innermost first. Some threads are in none.
	own []ownFrame
	// file is where the innermost of those is written, and elsewhere names it if that is not the kernel's own file:
	// by its line in another file of the user's, or else by its function, unless it was inlined.
	file, elsewhere string
	fileLine        int
	// callee is what that code has called, if the sample is outside it.
	callee callee
}

type ownFrame struct {
	function symbols.Function
	address  uint64
}

// takeProfile samples the subject until it has about that many samples of work.
func takeProfile(ctx context.Context, s explain.Subject, table symbols.Table, flush bool, wanted int) (*profile, error) {
	longest := max(turnTime, time.Duration(s.HostMS*float64(time.Millisecond)))
	options := sampling.Options{Period: max(shortestPeriod, 2*longest*time.Duration(threadsOf(s))/sampling.MostSamples), Flush: flush}
	p, functions := new(profile), map[uint64]symbols.Function{}
	functionAt := func(address uint64) symbols.Function {
		if _, ok := functions[address]; !ok {
			functions[address] = table.Function(address)
		}
		return functions[address]
	}
	for turns, working := 0, 0; turns < mostTurns && working < wanted && p.work < enoughCPU; turns++ {
		taken, err := request(ctx, s, options)
		if err != nil {
			return nil, err
		}
		p.calls, p.usage, p.elapsed = p.calls+taken.Calls, p.usage.Plus(taken.Usage), p.elapsed+taken.Elapsed
		for _, sample := range taken.Samples {
			inGuest, _ := table.(*symbols.GoGuest)
			if inGuest != nil {
				inGuest.Learn(sample.Frames)
			}
			h := charge(sample, taken.Libraries, table, functionAt)
			if len(h.own) == 0 && (s.Artifact == nil || inGuest != nil && h.callee.kind != tuned) {
				continue // the worker's own Go code, or the guest's
			}
			p.hits, p.total = append(p.hits, h), p.total+h.CPU
			if h.callee.kind != waiting {
				p.work, working = p.work+h.CPU, working+1
			}
		}
	}
	return p, nil
}

func request(ctx context.Context, s explain.Subject, options sampling.Options) (*sampling.Profile, error) {
	reply, err := s.Call(ctx, protocol.Request{Verb: protocol.Profile, Budget: turnTime, Sampling: options})
	if err == nil && reply.Profile == nil {
		err = errors.New("the worker sent no profile")
	}
	return reply.Profile, err
}

// threadsOf returns how many threads the kernel is allowed.
func threadsOf(s explain.Subject) int { return cpu.Describe(s.Spec.Threads).Threads }

// charge walks a stack outwards, to the user's code and then to a line of the kernel's own file.
func charge(sample sampling.Sample, libraries []string, table symbols.Table, functionAt func(uint64) symbols.Function) hit {
	h := hit{Sample: sample}
	var outside []foreignFrame
	for _, frame := range sample.Frames {
		var foreign foreignFrame
		if frame.Library != 0 {
			foreign = foreignFrame{filepath.Base(libraries[frame.Library]), symbols.Demangle(frame.Symbol)}
		} else if function := functionAt(frame.Address); function.Runtime {
			foreign.symbol = function.Name
		} else {
			h.own = append(h.own, ownFrame{function, frame.Address})
			h.line = cmp.Or(h.line, table.Place(frame.Address).Line)
		}
		if len(h.own) == 0 {
			outside = append(outside, foreign)
		}
	}
	if len(h.own) == 0 {
		// Farther out is only how the thread started, or that it is one of OpenMP's.
		if n := slices.IndexFunc(outside, foreignFrame.inOpenMP); len(outside) > 0 {
			h.callee = calleeOf("", outside[:max(n, 0)+1])
		}
		return h
	}
	place := table.Place(h.own[0].address)
	h.file, h.fileLine = place.File, place.FileLine
	switch function := h.own[0].function.Name; {
	case len(outside) > 0:
		h.callee = calleeOf(table.Callee(h.own[0].address), outside)
	case place.Beside:
		h.elsewhere = plainName(place.Written())
	case place.Line > 0:
	case function != kernelfile.Entry:
		h.elsewhere = plainName(function)
	case place.File != "":
		h.elsewhere = "the call itself"
	}
	return h
}

// shareOfWork is the part of the work that is in some hits.
func (p *profile) shareOfWork(counts func(hit) bool) float64 {
	var sum time.Duration
	for _, h := range p.hits {
		if h.callee.kind != waiting && counts(h) {
			sum += h.CPU
		}
	}
	return float64(sum) / float64(max(p.work, 1))
}

// msPerCall is the work of one call, on all threads together.
func (p *profile) msPerCall() float64 { return p.work.Seconds() * 1e3 / float64(max(p.calls, 1)) }

// sharesBy sums the hits' shares of all the time by a key. It leaves out the zero key.
func sharesBy[K comparable](p *profile, keyOf func(hit) K) map[K]float64 {
	var none K
	shares := map[K]float64{}
	for _, h := range p.hits {
		if key := keyOf(h); key != none {
			shares[key] += float64(h.CPU) / float64(p.total)
		}
	}
	return shares
}

// hottestLine returns the line with the most time among some hits, or 0.
func (p *profile) hottestLine(counts func(hit) bool) int {
	return largest(sharesBy(p, func(h hit) int {
		if counts(h) {
			return h.line
		}
		return 0
	}))
}
