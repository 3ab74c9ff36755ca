package tuning

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/paired"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// screenTime is the most sampling that a first look takes, given enough pairs for an interval.
	screenTime = 50 * time.Millisecond
	// A candidate this much slower than the leader is dropped after this few pairs.
	hopelessRatio, hopelessPairs = 1.5, 5
	// Those unbeaten or within closeRatio of the leader, mostFinalists at most, get a second and longer look.
	closeRatio, mostFinalists = 1.1, 4
	finalTime                 = 250 * time.Millisecond
	// overtime is how long past the least time a confirmation may stay unsure.
	overtime = time.Second
)

// tournament races each candidate against the leader so far. Ratios from pairs
// place them all on one scale, however the machine's speed drifts meanwhile.
type tournament struct {
	Options
	venue    *venue
	progress func(Progress)
	// field has the default first.
	field  []*runner
	cases  []tensor.Case
	device tensor.Device
}

// ranked lists those that have a time, fastest first.
func (t *tournament) ranked() []*runner {
	ranked := slices.DeleteFunc(slices.Clone(t.field), func(r *runner) bool { return r.score == 0 })
	slices.SortStableFunc(ranked, func(a, b *runner) int { return cmp.Compare(a.score, b.score) })
	return ranked
}

// leader is the fastest other than the given one, or nil.
func (t *tournament) leader(other *runner) *runner {
	for _, r := range t.ranked() {
		if r != other {
			return r
		}
	}
	return nil
}

// play returns the confirmation.
func (t *tournament) play(ctx context.Context) ([]engine.Comparison, error) {
	entrants := slices.DeleteFunc(slices.Clone(t.field), func(r *runner) bool { return r.Status != engine.Pending })
	t.round(ctx, "screening", entrants, func(r *race) bool {
		return r.sure() || r.judgement.Low > 0 && r.sampling >= screenTime || r.hopeless()
	})
	var finalists []*runner
	ranked := t.ranked()
	for i, r := range ranked {
		if r.Dropped = len(finalists) == mostFinalists || i > 0 && r.beaten && r.score > closeRatio*ranked[0].score; i > 0 && !r.Dropped {
			finalists = append(finalists, r)
		}
	}
	t.round(ctx, "finals", finalists, func(r *race) bool { return r.sampling >= finalTime && (r.sure() || r.judgement.Low > 0) })
	// A winner that goes wrong under the longer look makes way for the next.
	for usual := t.field[0]; ctx.Err() == nil && usual.score > 0 && t.leader(nil) != usual; {
		winner := t.leader(nil)
		t.progress(Progress{Stage: "confirming", Total: 1, Leader: winner.Values})
		if confirmation := t.meet(ctx, usual, winner, false, (*race).confirmed); confirmation != nil {
			usual.score = winner.score / meanOf(confirmation, func(c engine.Comparison) float64 { return c.Ratio })
			usual.Dropped = false
			return confirmation, nil
		}
	}
	return nil, ctx.Err()
}

// hopeless also asks the fastest calls, which an interruption cannot have touched.
func (r *race) hopeless() bool {
	return r.judgement.Pairs >= hopelessPairs && min(r.judgement.Ratio, r.samples.New.Percentile(0)/r.samples.Old.Percentile(0)) > hopelessRatio
}

func (r *race) confirmed() bool {
	return r.over() || r.judgement.Low > 0 && !r.unconfirmed() && r.sampling >= r.Config.MinTime+overtime
}

func (t *tournament) round(ctx context.Context, stage string, entrants []*runner, enough func(*race) bool) {
	for i, r := range entrants {
		// A leader that fails is out, and the next takes its place.
		for ctx.Err() == nil && r.Error == "" {
			leader, report := t.leader(r), Progress{Stage: stage, Done: i, Total: len(entrants)}
			if leader != nil {
				report.Leader = leader.Values
			}
			t.progress(report)
			if results := t.meet(ctx, leader, r, true, enough); results != nil {
				if r.score = 1; leader != nil {
					r.score = leader.score * meanOf(results, func(c engine.Comparison) float64 { return c.Ratio })
				}
				break
			}
		}
	}
}

// meet races two on every case. If either is at fault, it is skipped and the result is nil. old may be nil.
func (t *tournament) meet(ctx context.Context, old, fresh *runner, screening bool, enough func(*race) bool) []engine.Comparison {
	var results []engine.Comparison
	samples := 0
	for _, c := range t.cases {
		r := &race{Options: t.Options, venue: t.venue, new: fresh.entry, of: c, screening: screening}
		if old != nil {
			r.old = old.entry
		}
		if screening {
			r.Config.Warmup = min(r.Config.Warmup, 1) // the check's own calls have begun it
		}
		if err := r.run(ctx, enough); blamesOld(err) {
			old.skip(err)
			return nil
		} else if err != nil {
			fresh.skip(err)
			return nil
		}
		if fresh.beaten = r.judgement.Median == paired.Slower || r.hopeless(); r.judgement.Median == paired.Faster {
			old.beaten = true
		}
		results, samples, t.device = append(results, r.comparison()), samples+r.samples.New.Count(), r.device
	}
	status := engine.OK
	if t.cases[0].Op.Reference == nil {
		status = engine.Unchecked
	}
	fresh.Status, fresh.Samples, fresh.MS = status, fresh.Samples+samples, meanOf(results, func(c engine.Comparison) float64 { return c.NewMS })
	if old != nil {
		old.Samples, old.MS = old.Samples+samples, meanOf(results, func(c engine.Comparison) float64 { return c.OldMS })
	}
	return results
}

// meanOf is geometric, so that each case counts alike whatever its size.
func meanOf(comparisons []engine.Comparison, figure func(engine.Comparison) float64) float64 {
	figures := make([]float64, len(comparisons))
	for i, c := range comparisons {
		figures[i] = figure(c)
	}
	return stat.GeometricMean(figures, nil)
}
