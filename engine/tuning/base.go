package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/gitbase"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// Gate is the outcome of [CompareBase].
type Gate struct {
	// Revision is as it was given, and Commit is its merge base with HEAD.
	Revision, Commit string
	// Kernels are those that changed, in the order of their paths.
	Kernels []GateKernel
	// Unchanged names the others, which were not run.
	Unchanged []string
}

// GateKernel is a kernel that differs from its version on the base.
type GateKernel struct {
	// Name is its present one or, for a deleted kernel, its last. RenamedFrom is empty unless it had another.
	Name, RenamedFrom string
	// Comparisons has one for each shape, or a single one with no case if the kernel was not built.
	Comparisons []engine.Comparison
}

// gateVerdicts runs from the one that matters most to the one that matters least.
var gateVerdicts = []engine.Verdict{
	engine.VerdictWrong, engine.VerdictFailed, engine.VerdictSlower, engine.VerdictIncomparable, engine.VerdictDeleted,
	engine.VerdictUnsure, engine.VerdictFixed, engine.VerdictNew, engine.VerdictFaster, engine.VerdictSame,
}

// GateVerdicts lists what [GateKernel.Verdict] can give, the one that matters most first.
func GateVerdicts() []engine.Verdict { return slices.Clone(gateVerdicts) }

// Verdict is that of the shape that matters most. A worse tail counts as slower. It is incomparable only if nothing of the kernel ran.
func (k GateKernel) Verdict() engine.Verdict {
	for _, verdict := range gateVerdicts {
		has := func(c engine.Comparison) bool {
			return c.Verdict == verdict || verdict == engine.VerdictSlower && c.Regression()
		}
		if verdict != engine.VerdictIncomparable && slices.ContainsFunc(k.Comparisons, has) {
			return verdict
		}
	}
	return engine.VerdictIncomparable
}

// Comparisons lists those of every kernel.
func (g Gate) Comparisons() []engine.Comparison {
	all := []engine.Comparison{}
	for _, k := range g.Kernels {
		all = append(all, k.Comparisons...)
	}
	return all
}

// CompareBase races each kernel under the paths against its version at the merge base of HEAD
// and a git revision, if any file that it depends on differs. A kernel with no old version
// that can race is checked and timed alone. progress may be nil, and is told of each kernel as it starts.
//
// Any failure of a kernel, an absent device included, is in its comparisons. The error is an
// [*engine.InputError] or the context's; with the latter, the kernels that were not reached are incomparable.
func CompareBase(ctx context.Context, revision string, paths []string, options Options, progress func(kernel string, done, total int)) (Gate, error) {
	if err := options.validate(); err != nil {
		return Gate{}, err
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	base, err := gitbase.Find(ctx, revision, paths)
	if err != nil {
		return Gate{}, cmp.Or[error](ctx.Err(), badinput.Errorf("%w", err))
	}
	tree := baseTree{base}
	kernels, err := tree.kernels(ctx, paths)
	if err != nil {
		return Gate{}, cmp.Or(ctx.Err(), err)
	}
	gate := Gate{Revision: revision, Commit: base.Commit, Unchanged: []string{}}
	var changed []baseKernel
	for _, k := range kernels {
		if tree.changed(k) {
			changed = append(changed, k)
		} else {
			gate.Unchanged = append(gate.Unchanged, k.new.name)
		}
	}
	racer := &baseRacer{builder: builder{Options: options}, workers: newWorkerSource(options.Config.Timeout)}
	defer racer.workers.close()
	for i, k := range changed {
		was := strings.TrimPrefix(k.old.name, base.Commit+":")
		result := GateKernel{Name: cmp.Or(k.new.name, was)}
		if was != result.Name && !k.borrowed {
			result.RenamedFrom = was
		}
		if progress != nil && ctx.Err() == nil {
			progress(result.Name, i, len(changed))
		}
		result.Comparisons = racer.compare(ctx, k)
		gate.Kernels = append(gate.Kernels, result)
	}
	return gate, ctx.Err()
}

// gateChanges lists what differs in the terms on which a kernel is judged.
func (k baseKernel) gateChanges() []engine.GateChange {
	switch {
	case k.stripped:
		return []engine.GateChange{{What: engine.GateDirectives}}
	case k.new.name == "":
		return []engine.GateChange{{What: engine.GateKernel}}
	}
	return gateChanges(k.old.terms, k.new.terms)
}

// baseRacer races kernels against their versions on the base, one at a time.
type baseRacer struct {
	builder
	workers *workerSource
}

func (b *baseRacer) compare(ctx context.Context, k baseKernel) []engine.Comparison {
	comparisons, err := b.buildAndRace(ctx, k)
	switch {
	case k.new.name == "":
		comparisons = []engine.Comparison{{Verdict: engine.VerdictDeleted}}
	case err != nil && ctx.Err() != nil:
		comparisons = append(comparisons, engine.Comparison{Verdict: engine.VerdictIncomparable, Error: "interrupted"})
	case k.new.err == nil && asInput(err) != nil:
		comparisons = []engine.Comparison{{Verdict: engine.VerdictIncomparable, Error: err.Error()}}
	case err != nil:
		comparisons = []engine.Comparison{{Verdict: verdictOf(err), Error: err.Error()}}
	}
	changes := k.gateChanges()
	if len(changes) == 0 { // otherwise they already say why it could not race
		for _, c := range comparisons {
			changes = append(changes, c.GateChanges...)
		}
	}
	for i := range comparisons {
		c := &comparisons[i]
		c.Old, c.New, c.Paired, c.GateChanges = k.old.name, k.new.name, true, changes
	}
	return comparisons
}

// buildAndRace returns the error of the new side's build, or the context's.
func (b *baseRacer) buildAndRace(ctx context.Context, k baseKernel) (comparisons []engine.Comparison, err error) {
	if k.new.file == nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), k.new.err)
	}
	b.workers.prepare()
	old, newer, oldErr, err := b.buildPair(ctx, k.old.file, k.new.file)
	k.old.err = cmp.Or(k.old.err, oldErr)
	defer old.close()
	defer newer.close()
	if err != nil {
		return nil, err
	}
	for _, c := range newer.contender.Cases() {
		comparison := b.raceCase(ctx, k, old, newer, c)
		if ctx.Err() != nil {
			return comparisons, ctx.Err()
		}
		if comparison.Ratio > 0 && k.new.file.LinksOwnBuild() {
			comparison.Warnings = append(comparison.Warnings, "both sides link the present build of what the flags name, so a change to its speed is not seen")
		}
		comparisons = append(comparisons, comparison)
	}
	return comparisons, nil
}

// raceCase times the new side alone where the old one cannot race. old is nil if it was not built.
func (b *baseRacer) raceCase(ctx context.Context, k baseKernel, old, newer *builtKernel, c tensor.Case) engine.Comparison {
	oldErr, lost := k.old.err, []engine.GateChange{{What: engine.GateRace, Old: c.String()}}
	if old != nil {
		comparison, err := (&race{Options: b.Options, workers: b.workers, old: old, new: newer, of: c}).compare(ctx)
		if !isOldSideFault(err) {
			if comparison.Verdict == engine.VerdictIncomparable && b.runAlone(ctx, old, old.ownForm(c)) == nil {
				comparison.GateChanges = lost
			}
			return comparison
		}
		oldErr = err
	}
	comparison, err := (&race{Options: b.Options, workers: b.workers, new: newer, of: c}).compare(ctx)
	if err != nil {
		return comparison
	}
	comparison.Verdict = engine.VerdictNew
	warn := func(format string, arguments ...any) {
		comparison.Warnings = append(comparison.Warnings, fmt.Sprintf(format, arguments...))
	}
	if c.Op.Reference == nil {
		warn("unchecked: the op has no reference, and there is no old version to match")
	}
	if oldErr == nil {
		return comparison
	}
	reason := text.MainLine(oldErr.Error())
	switch {
	case k.old.terms["library"] != "":
		warn("not raced, as git has no build of the base's library")
	case b.wasBroken(ctx, k, old, oldErr):
		comparison.Verdict = engine.VerdictFixed
		warn("%s on the base: %s", verdictOf(oldErr), strings.TrimPrefix(reason, "wrong: "))
	default:
		warn("not raced, as the base's version cannot run as this one does: %s", reason)
		if !k.borrowed {
			comparison.GateChanges = lost
		}
	}
	return comparison
}

// wasBroken tells a kernel that had a fault from one that only does not meet the new side's terms.
func (b *baseRacer) wasBroken(ctx context.Context, k baseKernel, old *builtKernel, oldErr error) bool {
	if k.borrowed || verdictOf(oldErr) == engine.VerdictIncomparable || asInput(oldErr) != nil {
		return false
	}
	// It is checked on its own terms: the two sides' may differ in a way that was not seen.
	return old == nil || slices.ContainsFunc(old.cases(), func(own tensor.Case) bool { return b.runAlone(ctx, old, own) != nil })
}

func (b *baseRacer) runAlone(ctx context.Context, k *builtKernel, c tensor.Case) error {
	return (&race{Options: b.Options, workers: b.workers, new: k, of: c}).run(ctx, (*race).done)
}
