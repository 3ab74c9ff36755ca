package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/kernelname"
)

var errEmptyName = badinput.Errorf("a name is empty; give two kernel files")

// kernelPair names two kernels to race. A side is empty if it has no such kernel.
type kernelPair struct{ old, new string }

// pairKernels pairs the kernels of two names as [Compare] describes, in the new side's order.
func pairKernels(ctx context.Context, oldName, newName string) (pairs []kernelPair) {
	olds, news := kernelfile.Kernels(ctx, oldName), kernelfile.Kernels(ctx, newName)
	if loneOld, loneNew := olds[0] == oldName, news[0] == newName; loneOld || loneNew {
		if !loneNew {
			news = opponentsOf(oldName, news)
		} else if !loneOld {
			olds = opponentsOf(newName, olds)
		}
		for _, old := range olds {
			for _, newer := range news {
				pairs = append(pairs, kernelPair{old, newer})
			}
		}
		return pairs
	}
	for _, newer := range news {
		pairs = append(pairs, kernelPair{withSameKernel(newer, olds), newer})
	}
	for _, old := range olds {
		if withSameKernel(old, news) == "" {
			pairs = append(pairs, kernelPair{old: old})
		}
	}
	return pairs
}

// opponentsOf chooses the sections that a lone kernel races. In its own file those are all the others.
func opponentsOf(lone string, sections []string) []string {
	if len(sections) > 1 && slices.Contains(sections, lone) {
		return slices.DeleteFunc(sections, func(name string) bool { return name == lone })
	}
	if same := withSameKernel(lone, sections); same != "" {
		return []string{same}
	}
	return sections
}

// withSameKernel returns the one of the names that ends in the same #NAME, or "".
func withSameKernel(name string, among []string) string {
	_, wanted := kernelname.Cut(name)
	for _, other := range among {
		if _, kernel := kernelname.Cut(other); kernel == wanted {
			return other
		}
	}
	return ""
}

func (p kernelPair) unmatched(oldName, newName string) engine.Comparison {
	_, kernel := kernelname.Cut(cmp.Or(p.old, p.new))
	reason := fmt.Sprintf("%s is only in the new side: %s has no such kernel", kernel, oldName)
	if p.new == "" {
		reason = fmt.Sprintf("%s is only in the old side: %s has no such kernel", kernel, newName)
	}
	return engine.Comparison{Old: p.old, New: p.new, Paired: true, Verdict: engine.VerdictIncomparable, Error: reason}
}
