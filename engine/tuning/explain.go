package tuning

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu"
	"github.com/tensortop/tensortop/engine/internal/explain/ongpu"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/roofcache"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/tensor"
)

// Explain says why a kernel file takes its time, for each of its kernels and shapes. The error is an
// [*engine.InputError], the context's, or says that the kernel is wrong, or fails to build or run.
func Explain(ctx context.Context, name string, options Options) ([]*Explanation, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	return explainEach(ctx, kernelfile.Kernels(ctx, name), func(name string) ([]*Explanation, error) { return explainKernel(ctx, name, options) })
}

// explainEach goes on past a kernel that fails.
func explainEach[T any](ctx context.Context, subjects []T, explain func(T) ([]*Explanation, error)) (all []*Explanation, err error) {
	var errs []error
	for _, subject := range subjects {
		explanations, err := explain(subject)
		all = append(all, explanations...)
		if len(subjects) == 1 || ctx.Err() != nil {
			return all, err
		}
		if err != nil && !slices.ContainsFunc(errs, func(earlier error) bool { return earlier.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	return all, errors.Join(errs...)
}

func explainKernel(ctx context.Context, name string, options Options) ([]*Explanation, error) {
	file, err := kernelfile.Read(ctx, name)
	var k *builtKernel
	if err == nil {
		k, err = (&builder{Options: options}).build(ctx, file, nil)
	} else {
		err = options.trySuggestion(ctx, err)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), asInput(err), err)
	}
	defer k.close()
	var explanations []*Explanation
	for _, c := range k.cases() {
		e, _, err := explainWithBound(ctx, k, c, nil, options)
		if err != nil {
			return explanations, err
		}
		explanations = append(explanations, e)
	}
	return explanations, nil
}

// ExplainChange races two kernel files as [Compare] does, and explains the new one against the old.
// A kernel that only the new side has is explained alone. Its errors are those of [Explain].
func ExplainChange(ctx context.Context, oldName, newName string, options Options) ([]*Explanation, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if oldName == "" || newName == "" {
		return nil, errEmptyName
	}
	pairs := slices.DeleteFunc(pairKernels(ctx, oldName, newName), func(p kernelPair) bool { return p.new == "" })
	return explainEach(ctx, pairs, func(p kernelPair) ([]*Explanation, error) {
		if p.old == "" {
			return explainKernel(ctx, p.new, options)
		}
		return explainPair(ctx, p.old, p.new, options)
	})
}

func explainPair(ctx context.Context, oldName, newName string, options Options) ([]*Explanation, error) {
	old, newer, err := buildBoth(ctx, oldName, newName, options)
	defer old.close()
	defer newer.close()
	if err != nil {
		return nil, cmp.Or(ctx.Err(), asInput(err), err)
	}
	if err := old.canRace(newer.cases()); err != nil {
		return nil, &engine.InputError{Err: err}
	}
	workers := newWorkerSource(options.Config.Timeout)
	defer workers.close()
	var explanations []*Explanation
	for _, c := range newer.cases() {
		r := &race{Options: options, workers: workers, old: old, new: newer, of: c}
		if err := r.run(ctx, (*race).done); err != nil {
			return explanations, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", c, err))
		}
		before, earlier, err := explainWithBound(ctx, old, old.ownForm(c), nil, options)
		if err != nil {
			return explanations, err
		}
		e, _, err := explainWithBound(ctx, newer, c, earlier, options)
		if err != nil {
			return explanations, err
		}
		e.Old, e.Race = before, new(r.comparisonWithOldWarnings())
		explanations = append(explanations, e)
	}
	return explanations, nil
}

// explainWithBound is for a program that measures nothing else, and so can spare a second for a roof.
func explainWithBound(ctx context.Context, k *builtKernel, c tensor.Case, earlier explain.Analysis, options Options) (*Explanation, explain.Analysis, error) {
	found, err := analyze(ctx, k, c, options, func(work func() error) error { return work() })
	if err != nil {
		return nil, nil, cmp.Or(ctx.Err(), fmt.Errorf("%s on %s: %w", k.name, c, err))
	}
	e, s := found.against(earlier), found.subject
	e.Warnings = k.contender.Warnings()
	roof := schedule.FindRoof(ctx, s, schedule.Config(options.Config), roofcache.Default())
	if p := engine.Place(c, cmp.Or(s.DeviceMS, s.HostMS), options.Config.Cold, roof); p != nil {
		p.OneCore = s.OneThread
		e.Findings = append(e.Findings, boundFinding(p))
	}
	return e, found.Analysis, ctx.Err()
}

// analyzed is a kernel's analysis on one case. The subject's worker is gone.
type analyzed struct {
	explain.Analysis
	subject         explain.Subject
	backend, source string
}

// analyze takes a worker of its own. alone runs each piece of the work while nothing else is measured.
func analyze(ctx context.Context, k *builtKernel, c tensor.Case, options Options, alone func(func() error) error) (found analyzed, err error) {
	analyzer := oncpu.Analyze
	if k.inPython() || k.artifact != nil && k.artifact.API() != "" {
		analyzer = ongpu.Analyze
	}
	found.backend, found.source = k.backend(), k.source
	err = schedule.WithSubject(ctx, k.contender, c, schedule.Config(options.Config), alone, func(s explain.Subject) (err error) {
		s.Counters = options.Counters
		found.Analysis, err = analyzer(ctx, s)
		s.Call, s.Alone = nil, nil
		found.subject = s
		return err
	})
	return found, err
}

func (a analyzed) against(earlier explain.Analysis) *Explanation {
	e := explanationOf(a.Analysis, earlier)
	e.File, e.Case, e.Backend, e.Source = a.subject.File, a.subject.Case.String(), a.backend, a.source
	return e
}
