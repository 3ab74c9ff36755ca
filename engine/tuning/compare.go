package tuning

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/kernelname"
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
	if oldName == "" || newName == "" {
		return nil, errEmptyName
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
	changes, warnings := differingTerms(old.file, newer.file)
	var comparisons []engine.Comparison
	for _, c := range newer.contender.Cases() {
		comparison, _ := (&race{Options: options, workers: workers, old: old, new: newer, of: c}).compare(ctx) // it holds the error
		if ctx.Err() != nil {
			return comparisons, ctx.Err()
		}
		comparison.GateChanges, comparison.Warnings = changes, append(comparison.Warnings, warnings...)
		comparisons = append(comparisons, comparison)
	}
	return comparisons, nil
}

// differingTerms returns the changes between two versions of one kernel. Two different
// kernels may well differ in most terms, so of those it only warns when the tolerance does.
func differingTerms(old, newer *kernelfile.File) (changes []engine.GateChange, warnings []string) {
	changes = gateChanges(kernelfile.TermsOf(old, nil), kernelfile.TermsOf(newer, nil))
	_, oldKernel := kernelname.Cut(old.Name)
	if _, newKernel := kernelname.Cut(newer.Name); old.Path == newer.Path && oldKernel == newKernel {
		return changes, nil
	}
	for _, change := range changes {
		if change.What == "tolerance" {
			warnings = append(warnings, "the two are not checked alike; "+change.String())
		}
	}
	return nil, warnings
}

func gateChanges(old, newer kernelfile.Terms) (changes []engine.GateChange) {
	for _, change := range kernelfile.ChangedTerms(old, newer) {
		changes = append(changes, engine.GateChange(change))
	}
	return changes
}

// compare runs the whole race, and then the search for caveats. With an error comes the comparison that tells of it.
func (r *race) compare(ctx context.Context) (engine.Comparison, error) {
	err := r.run(ctx, (*race).done)
	var caveats []string
	if err == nil {
		caveats, err = r.workers.caveatsOf(ctx, r.new, r.of, r.Options)
	}
	if err != nil {
		return r.failure(err), err
	}
	comparison := r.comparisonWithOldWarnings()
	comparison.Caveats = caveats
	return comparison, nil
}

// comparisonWithOldWarnings is the comparison, with the warnings about the old side added.
func (r *race) comparisonWithOldWarnings() engine.Comparison {
	c := r.comparison()
	if r.old == nil {
		return c
	}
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

// buildBoth reads and compiles two kernels. Whatever it returns is to be closed, even with an error.
func buildBoth(ctx context.Context, oldName, newName string, options Options) (old, newer *builtKernel, err error) {
	var oldFile *kernelfile.File
	newFile, err := kernelfile.Read(ctx, newName)
	if err == nil {
		oldFile, err = kernelfile.ReadBorrowing(ctx, oldName, newFile)
	}
	if err != nil {
		return nil, nil, options.trySuggestion(ctx, err)
	}
	old, newer, oldErr, err := (&builder{Options: options}).buildPair(ctx, oldFile, newFile)
	if err == nil && oldErr != nil {
		err = inOldSide(oldName, oldErr)
	}
	return old, newer, err
}

// buildPair compiles the two side by side. oldFile may be nil.
func (b *builder) buildPair(ctx context.Context, oldFile, newFile *kernelfile.File) (old, newer *builtKernel, oldErr, newErr error) {
	var building sync.WaitGroup
	if oldFile != nil {
		building.Go(func() { old, oldErr = b.build(ctx, oldFile, nil) })
	}
	newer, newErr = b.build(ctx, newFile, nil)
	building.Wait()
	return old, newer, oldErr, newErr
}
