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
	// buildsPerCPU sizes a batch of builds: enough to keep the CPUs busy, and few enough that racing starts soon.
	buildsPerCPU = 4
	// screenTime is the longest that a screening race samples, once it has an interval.
	screenTime = 50 * time.Millisecond
	// A candidate this much slower than the leader is dropped after this few pairs.
	dropRatio, dropPairs = 1.5, 5
	// Those unbeaten or within closeRatio of the leader, maxFinalists at most, race again for finalTime.
	closeRatio, maxFinalists = 1.1, 4
	finalTime                = 250 * time.Millisecond
	// confirmGrace is how long past the minimum time a confirmation may stay unsure.
	confirmGrace = time.Second
)

// search races each candidate against the leader so far. Ratios from pairs
// place them all on one scale, however the machine's speed drifts meanwhile.
type search struct {
	Options
	workers  *workerSource
	progress func(Progress)
	// build is called for batchSize candidates at a time. building is how long that has taken.
	build     func(context.Context, Values) (*builtKernel, error)
	batchSize int
	building  time.Duration
	// candidates has the default first.
	candidates []*candidateState
	cases      []tensor.Case
	device     tensor.Device
}

// ranked lists those that have a time, fastest first.
func (s *search) ranked() []*candidateState {
	ranked := slices.DeleteFunc(slices.Clone(s.candidates), func(cand *candidateState) bool { return cand.score == 0 })
	slices.SortStableFunc(ranked, func(a, b *candidateState) int { return cmp.Compare(a.score, b.score) })
	return ranked
}

// leader is the fastest other than the given one, or nil.
func (s *search) leader(other *candidateState) *candidateState {
	for _, cand := range s.ranked() {
		if cand != other {
			return cand
		}
	}
	return nil
}

// run screens the candidates, races the finalists, and confirms the winner. With the context's error comes the ranking so far.
func (s *search) run(ctx context.Context) (ranking Ranking, err error) {
	start := time.Now()
	if err := s.screen(ctx); err != nil && ctx.Err() == nil {
		return Ranking{}, err
	}
	if ctx.Err() == nil {
		s.raceFinalists(ctx)
		ranking = s.confirmedRanking(ctx)
	}
	if err = ctx.Err(); err != nil {
		ranking = s.interruptedRanking()
	}
	ranking.BuildSeconds, ranking.RaceSeconds = s.building.Seconds(), (time.Since(start) - s.building).Seconds()
	return ranking, err
}

// screen builds a batch and then races it, in turn, so that no compiler runs beside a race.
func (s *search) screen(ctx context.Context) error {
	done := 0
	for batch := range slices.Chunk(s.candidates, s.batchSize) {
		if err := s.buildBatch(ctx, batch, done); err != nil {
			return err
		}
		s.chooseCases(batch)
		for _, cand := range batch {
			s.raceAgainstLeader(ctx, cand, Progress{Stage: "screening", Done: done, Total: len(s.candidates)}, (*race).screened)
			done++
		}
	}
	return ctx.Err()
}

func (r *race) screened() bool {
	return r.hasVerdict() || r.standing.Low > 0 && r.sampling >= screenTime || r.clearlySlower()
}

func (s *search) raceFinalists(ctx context.Context) {
	var finalists []*candidateState
	ranked := s.ranked()
	for i, cand := range ranked {
		cand.Dropped = len(finalists) == maxFinalists || i > 0 && cand.beaten && cand.score > closeRatio*ranked[0].score
		if i > 0 && !cand.Dropped {
			finalists = append(finalists, cand)
		}
	}
	for i, cand := range finalists {
		s.raceAgainstLeader(ctx, cand, Progress{Stage: "finals", Done: i, Total: len(finalists)}, func(r *race) bool {
			return r.sampling >= finalTime && (r.hasVerdict() || r.standing.Low > 0)
		})
	}
}

// confirm returns the winner's races against the default. If the winner fails in them, the next fastest is tried.
func (s *search) confirm(ctx context.Context) []engine.Comparison {
	for defaults := s.candidates[0]; ctx.Err() == nil && s.leader(nil) != nil; {
		winner := s.leader(nil)
		winner.Dropped = false
		s.progress(Progress{Stage: "confirming", Total: 1, Leader: winner.Values})
		if winner == defaults || defaults.score == 0 {
			// With nothing to race, it still runs for the minimum time, in which a rare fault can show.
			if s.raceTwo(ctx, nil, winner, false, (*race).done) != nil {
				return nil
			}
		} else if confirmation := s.raceTwo(ctx, defaults, winner, false, (*race).confirmed); confirmation != nil {
			defaults.score = winner.score / meanOf(confirmation, func(c engine.Comparison) float64 { return c.Ratio })
			defaults.Dropped = false
			return confirmation
		}
	}
	return nil
}

// clearlySlower also compares each side's fastest sample, which no interruption can have slowed.
func (r *race) clearlySlower() bool {
	return r.standing.Pairs >= dropPairs && min(r.standing.Ratio, r.samples().New.Percentile(0)/r.samples().Old.Percentile(0)) > dropRatio
}

func (r *race) confirmed() bool {
	return r.done() || r.standing.Low > 0 && !r.standing.unconfirmed && r.sampling >= r.Config.MinTime+confirmGrace
}

// raceAgainstLeader gives a candidate its score, unless it has been skipped.
func (s *search) raceAgainstLeader(ctx context.Context, cand *candidateState, report Progress, enough func(*race) bool) {
	// A leader that fails is out, and the next takes its place.
	for ctx.Err() == nil && cand.Error == "" {
		leader := s.leader(cand)
		report.Leader = nil
		if leader != nil {
			report.Leader = leader.Values
		}
		s.progress(report)
		if results := s.raceTwo(ctx, leader, cand, true, enough); results != nil {
			cand.score = 1
			if leader != nil {
				cand.score = leader.score * meanOf(results, func(c engine.Comparison) float64 { return c.Ratio })
			}
			return
		}
	}
}

// raceTwo races two candidates on every case. old may be nil. The result is nil if the
// context ends, or if either is at fault, which is then skipped.
func (s *search) raceTwo(ctx context.Context, old, newer *candidateState, screening bool, enough func(*race) bool) []engine.Comparison {
	var results []engine.Comparison
	samples, beaten := 0, false
	for _, c := range s.cases {
		r := &race{Options: s.Options, workers: s.workers, new: newer.builtKernel, of: c, screening: screening}
		if old != nil {
			r.old = old.builtKernel
		}
		if screening {
			r.Config.Warmup = min(r.Config.Warmup, 1) // the check's calls have warmed it already
		}
		switch err := r.run(ctx, enough); {
		case ctx.Err() != nil:
			return nil
		case isOldSideFault(err):
			old.skip(err)
			return nil
		case err != nil:
			newer.skip(err)
			return nil
		}
		beaten = beaten || r.standing.Median == paired.Slower || r.clearlySlower()
		if r.standing.Median == paired.Faster {
			old.beaten = true
		}
		results, samples, s.device = append(results, r.comparison()), samples+r.samples().New.Count(), r.device
	}
	newer.beaten = beaten
	status := engine.OK
	if s.cases[0].Op.Reference == nil {
		status = engine.Unchecked
	}
	newer.Status, newer.Samples, newer.MS = status, newer.Samples+samples, meanOf(results, func(c engine.Comparison) float64 { return c.NewMS })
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
