package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
)

// Compare races two kernel files at each of the new one's shapes. Either name
// may be "GITREV:path", and an old file without directives borrows the new one's.
//
// A kernel that is wrong, or fails to build or run, is a comparison with that
// verdict. The error is an [*engine.InputError], or the context's; with the
// latter come the comparisons that were finished.
func Compare(ctx context.Context, oldName, newName string, options Options) ([]engine.Comparison, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	v := newVenue(options.Config.Timeout)
	defer v.close()
	v.prepare()
	old, fresh, err := buildBoth(ctx, oldName, newName, options)
	defer old.close()
	defer fresh.close()
	if err != nil {
		if refusal := cmp.Or(ctx.Err(), asInput(err)); refusal != nil {
			return nil, refusal
		}
		return []engine.Comparison{{Old: oldName, New: newName, Paired: true, Verdict: verdictOf(err), Error: err.Error()}}, nil
	}
	var comparisons []engine.Comparison
	for _, c := range fresh.contender.Cases() {
		r := &race{Options: options, venue: v, old: old, new: fresh, of: c}
		switch err := r.run(ctx, (*race).over); {
		case ctx.Err() != nil:
			return comparisons, ctx.Err()
		case err != nil:
			comparisons = append(comparisons, r.failure(err))
		default:
			comparisons = append(comparisons, r.account())
		}
	}
	return comparisons, nil
}

// account is the comparison, with what there is to say of the old side.
func (r *race) account() engine.Comparison {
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
func buildBoth(ctx context.Context, oldName, newName string, options Options) (old, fresh *entry, err error) {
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
	fresh, err = b.build(ctx, newFile, nil)
	if building.Wait(); err == nil && oldErr != nil {
		err = fmt.Errorf("the old side, %s:\n%w", oldName, oldErr)
	}
	return old, fresh, err
}
