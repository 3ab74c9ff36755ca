package tuning

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
)

// Compare races two kernel files at each of the new one's shapes. Either name
// may be "GITREV:path" or "path@3", and an old file without directives borrows the new one's.
// The two may differ in element type.
//
// Two files' kernel sections are paired by name, and one that only one side has is incomparable.
// A lone kernel races the section of its name in another file, or else every section.
//
// A kernel that is wrong, or fails to build or run, is a comparison with that
// verdict. The error is an [*engine.InputError], or the context's; with the
// latter come the comparisons that were finished.
func Compare(ctx context.Context, oldName, newName string, options Options) ([]engine.Comparison, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	workers := newWorkerSource(options.Config.Timeout)
	defer workers.close()
	var comparisons []engine.Comparison
	for _, p := range pairKernels(ctx, oldName, newName) {
		if p.old == "" || p.new == "" {
			comparisons = append(comparisons, p.unmatched(oldName, newName))
			continue
		}
		found, err := comparePair(ctx, workers, p.old, p.new, options)
		if comparisons = append(comparisons, found...); err != nil {
			return comparisons, err
		}
	}
	return comparisons, nil
}

func comparePair(ctx context.Context, workers *workerSource, oldName, newName string, options Options) ([]engine.Comparison, error) {
	workers.prepare()
	old, newer, err := buildBoth(ctx, oldName, newName, options)
	defer old.close()
	defer newer.close()
	if err != nil {
		if fatal := cmp.Or(ctx.Err(), asInput(err)); fatal != nil {
			return nil, fatal
		}
		return []engine.Comparison{{Old: oldName, New: newName, Paired: true, Verdict: verdictOf(err), Error: err.Error()}}, nil
	}
	var comparisons []engine.Comparison
	for _, c := range newer.contender.Cases() {
		r := &race{Options: options, workers: workers, old: old, new: newer, of: c}
		err := r.run(ctx, (*race).done)
		var caveats []string
		if err == nil {
			caveats, err = workers.caveatsOf(ctx, newer, c, options)
		}
		switch {
		case ctx.Err() != nil:
			return comparisons, ctx.Err()
		case err != nil:
			comparisons = append(comparisons, r.failure(err))
		default:
			comparison := r.comparisonWithOldWarnings()
			comparison.Caveats = caveats
			comparisons = append(comparisons, comparison)
		}
	}
	return comparisons, nil
}

// comparisonWithOldWarnings is the comparison, with the warnings about the old side added.
func (r *race) comparisonWithOldWarnings() engine.Comparison {
	c := r.comparison()
	for _, warning := range r.old.contender.Warnings() {
		if !slices.Contains(c.Warnings, warning) {
			c.Warnings = append(c.Warnings, "old: "+warning)
		}
	}
	if r.new.sameCode(r.old) {
		c.Warnings = append(c.Warnings, "both sides built the same code")
	}
	return c
}

// buildBoth compiles the two side by side. Whatever it returns is to be closed, even with an error.
func buildBoth(ctx context.Context, oldName, newName string, options Options) (old, newer *builtKernel, err error) {
	newFile, err := kernelfile.Read(ctx, newName)
	if err != nil {
		return nil, nil, err
	}
	oldFile, err := kernelfile.ReadBorrowing(ctx, oldName, newFile)
	if err != nil {
		return nil, nil, err
	}
	b := &builder{Options: options}
	var oldErr error
	var building sync.WaitGroup
	building.Go(func() { old, oldErr = b.build(ctx, oldFile, nil) })
	newer, err = b.build(ctx, newFile, nil)
	building.Wait()
	if err == nil && oldErr != nil {
		err = inOldSide(oldName, oldErr)
	}
	return old, newer, err
}
