// Package ongpu explains a CUDA, Metal, OpenCL or Python kernel, the last on the CPU too. Start with [Analyze].
package ongpu

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/inpython"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// analysis is one version's.
type analysis struct {
	of       tensor.Case
	language kernelfile.Language
	// units counts the multiprocessors. The capability is 0 unless they are NVIDIA's, under CUDA.
	units, capability int
	// hostMS and deviceMS are a call's, and launchMS is Python's time to make it. Each is 0 where it is not known.
	hostMS, deviceMS, launchMS float64
	// kernels come longest first.
	kernels []*kernel
	// launches and operators count a call's, where they are known.
	launches, operators int
	parts               []explain.Part
	// lines has each one's measured share of the time.
	lines   map[int]float64
	missing []string
}

// Analyze asks the subject's worker what a call launches, and reads that code. A tool that is absent or fails is no error.
func Analyze(ctx context.Context, s explain.Subject) (explain.Analysis, error) {
	if s.Artifact == nil {
		return nil, errors.ErrUnsupported
	}
	reply, err := s.Call(ctx, protocol.Request{Verb: protocol.Inspect})
	if err != nil {
		return nil, err
	}
	call := reply.Inspection.Call
	a := &analysis{of: s.Case, language: s.Artifact.Language, units: call.Units, capability: call.Capability, hostMS: s.HostMS, deviceMS: s.DeviceMS}
	if s.Artifact.Library != "" {
		call = a.hostFunction(s.Artifact)
	}
	if s.Artifact.Source != nil && len(call.Cubins) > 0 {
		if err := a.addLines(ctx, s, call.Cubins); err != nil {
			return nil, err
		}
	}
	a.addKernels(call)
	if trace := reply.Inspection.Trace; trace != nil {
		a.addTrace(s.Artifact.Python.Program, *trace)
	}
	if err := a.disassemble(ctx, s, call.Cubins); err != nil {
		return nil, err
	}
	if s.Counters {
		if err := a.addCounters(ctx, s); err != nil {
			return nil, err
		}
	}
	a.weighKernels()
	return a, ctx.Err()
}

func (a *analysis) lack(what string) { a.missing = append(a.missing, text.Plain(what)) }

func (a *analysis) addKernels(call gpucode.Call) {
	for _, described := range call.Kernels {
		k := &kernel{Kernel: described, analysis: a}
		k.Name = text.Plain(k.Name)
		if k.Cubin > 0 {
			k.readCubin(call.Cubins[k.Cubin-1])
		}
		a.kernels, a.launches = append(a.kernels, k), a.launches+k.Launches
	}
}

// weighKernels gives each its share of the device's time or, where that is not known, an even one.
func (a *analysis) weighKernels() {
	var total float64
	times := map[string]float64{}
	for _, k := range a.kernels {
		total += k.MS
		times[k.Name] += k.MS
	}
	for _, k := range a.kernels {
		k.share = 1 / float64(len(a.kernels))
		if total > 0 {
			k.share = k.MS / total
		}
	}
	slices.SortStableFunc(a.kernels, func(x, y *kernel) int { return cmp.Compare(y.share, x.share) })
	if len(a.parts) == 0 && len(times) > 1 {
		a.parts = inpython.Shares(times)
	}
}
