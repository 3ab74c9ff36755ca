package tuning

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/paired"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/tensor"
)

var (
	verdicts = map[paired.Change]engine.Verdict{
		paired.Unsure: engine.VerdictUnsure, paired.Mixed: engine.VerdictUnsure, paired.Same: engine.VerdictSame,
		paired.Faster: engine.VerdictFaster, paired.Slower: engine.VerdictSlower,
	}
	tails = map[paired.Change]engine.Tail{paired.Faster: engine.TailBetter, paired.Slower: engine.TailWorse}
)

// emptyComparison is the part of a comparison that needs no samples.
func (r *race) emptyComparison() engine.Comparison {
	c := engine.Comparison{Case: r.of.String(), Backend: r.new.backend(), Device: r.device, New: r.new.name, Paired: true}
	if r.old != nil {
		c.Old = r.old.name
	}
	return c
}

// comparison is the result so far.
func (r *race) comparison() engine.Comparison {
	c, s := r.emptyComparison(), r.standing
	c.Verdict, c.Tail, c.Seconds = verdicts[s.Median], tails[s.Tail], r.sampling.Seconds()
	c.Ratio, c.Low, c.High, c.Pairs = s.Ratio, s.Low, s.High, s.Pairs
	c.Warnings = slices.Concat(r.new.contender.Warnings(), r.process.Warnings[protocol.New])
	for _, warning := range r.process.Warnings[protocol.Old] {
		c.Warnings = append(c.Warnings, "old: "+warning)
	}
	if r.process.AtLeakLimit {
		c.Warnings = append(c.Warnings, protocol.LeakLimitWarning)
	}
	c.OldAccuracy, c.NewAccuracy = (*engine.Accuracy)(r.accuracy[protocol.Old]), (*engine.Accuracy)(r.accuracy[protocol.New])
	if s.leading != nil {
		s.leading.setTimes(&c)
		c.Warnings = append(c.Warnings, s.leading.warnings()...)
	}
	if r.old == nil {
		c.Verdict = engine.VerdictIncomparable
		return c
	}
	if s.unconfirmed {
		c.Verdict = engine.VerdictUnsure
	}
	c.Accuracy = r.accuracyChange()
	c.Warnings = append(c.Warnings, r.warningsOnThePair()...)
	return c
}

// accuracyChange goes by the finest type that either side writes, so that a move to a coarser one counts as a loss.
func (r *race) accuracyChange() engine.AccuracyChange {
	before, after := r.accuracy[protocol.Old], r.accuracy[protocol.New]
	if before == nil || after == nil {
		return ""
	}
	outputs := slices.DeleteFunc(slices.Concat(r.of.Operands, r.old.ownForm(r.of).Operands), func(o tensor.Operand) bool {
		return o.Role&tensor.Out == 0 || o.DType.Roundoff() == 0
	})
	finest := tensor.F32
	if len(outputs) > 0 {
		finest = slices.MinFunc(outputs, func(a, b tensor.Operand) int { return cmp.Compare(a.DType.Roundoff(), b.DType.Roundoff()) }).DType
	}
	return engine.AccuracyChange(after.Against(*before, finest))
}

func (r *race) warningsOnThePair() (warnings []string) {
	warn := func(format string, arguments ...any) { warnings = append(warnings, fmt.Sprintf(format, arguments...)) }
	if s := r.standing; s.dependsOnPlacement(r.Threshold) {
		warn("depends on placement in memory: new/old is %s to %s", units.Ratio(s.Low), units.Ratio(s.High))
	}
	if r.typesDiffer() {
		warn("the types differ: old is %s, new is %s", kernelfile.TypesOf(r.old.ownForm(r.of)), kernelfile.TypesOf(r.of))
	}
	if s := r.standing; r.old.backend() != r.new.backend() && (s.leading == nil || !s.leading.onDevice) {
		warn("timed by the host's clock: old runs on %s, new on %s", r.old.backend(), r.new.backend())
	}
	if r.of.Op.Reference == nil {
		warn("unchecked: the op has no reference, so the output only matches the old version's")
	}
	if !r.hasVerdict() && r.done() && !r.process.AtLeakLimit {
		warn("still unsure after %s of sampling; raise --max-time or --threshold", units.Span(r.Config.MaxTime))
	}
	return warnings
}

// failure is the comparison of a race that ended in err. It has no times.
func (r *race) failure(err error) engine.Comparison {
	side := r.new
	if isOldSideFault(err) {
		side = r.old
	}
	c := r.emptyComparison()
	c.Verdict, c.Error = verdictOf(err), err.Error()
	// A mistake in the source names its own file and line, as in a build on the CPU.
	switch {
	case !protocol.FaultOf(err).InSource:
		c.Error = side.name + ": " + c.Error
	case side == r.old:
		c.Error = inOldSide(side.name, err).Error()
	}
	return c
}

func inOldSide(name string, err error) error { return fmt.Errorf("the old side, %s:\n%w", name, err) }

func isOldSideFault(err error) bool {
	fault, ok := errors.AsType[*client.SideFault](err)
	return ok && fault.Side == protocol.Old
}

func verdictOf(err error) engine.Verdict {
	switch protocol.FaultOf(err).Cause {
	case protocol.Wrong:
		return engine.VerdictWrong
	case protocol.Unsupported, protocol.NoMemory:
		return engine.VerdictIncomparable
	default:
		return engine.VerdictFailed
	}
}
