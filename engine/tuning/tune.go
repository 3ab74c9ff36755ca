package tuning

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
)

// Progress is how far [Tune] has got.
type Progress struct {
	// Stage is "building", "screening", "finals" or "confirming".
	Stage       string
	Done, Total int
	// Leader is the fastest so far, or nil.
	Leader Values
}

// runner is a candidate in a tournament.
type runner struct {
	Candidate
	// entry is nil if it did not build.
	*entry
	// score is its time on a scale common to all, or 0 if it has none.
	score float64
	// beaten says that another was surely faster.
	beaten bool
}

// Tune builds every combination of a file's tune values, races them, and
// confirms the winner against the default on fresh samples. progress may be nil.
//
// A combination that fails, is wrong or breaks a require is a candidate that
// says so. The error is an [*engine.InputError], a mistake in the file's
// directives, or the context's.
func Tune(ctx context.Context, name string, options Options, progress func(Progress)) (Ranking, error) {
	if err := options.validate(); err != nil {
		return Ranking{}, err
	}
	f, err := kernelfile.Read(ctx, name)
	if err != nil {
		return Ranking{}, cmp.Or(asInput(err), err)
	}
	if len(f.Tunables()) == 0 {
		return Ranking{}, badInput("%s has nothing to tune; add a line such as\n  // tensortop: tune TILE = 8, 16, 32", name)
	}
	if progress == nil {
		progress = func(Progress) {}
	}
	t := &tournament{Options: options, venue: newVenue(options.Config.Timeout), progress: progress}
	t.venue.eager = true
	defer t.close()
	start := time.Now()
	if err := t.build(ctx, f); err != nil {
		return Ranking{}, err
	}
	built := time.Now()
	confirmation, err := t.play(ctx)
	if err != nil {
		return Ranking{}, err
	}
	ranking := t.ranking(confirmation)
	ranking.File, ranking.BuildSeconds, ranking.RaceSeconds = name, built.Sub(start).Seconds(), time.Since(built).Seconds()
	return ranking, nil
}

// build is over before any race begins, so that no compiler runs beside one.
func (t *tournament) build(ctx context.Context, f *kernelfile.File) error {
	for _, values := range f.Combinations() {
		t.field = append(t.field, &runner{Candidate: Candidate{Values: Values(values), Status: engine.Pending}})
	}
	b, done := &builder{Options: t.Options}, 0
	var reporting sync.Mutex
	group, building := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range t.field {
		group.Go(func() error {
			e, err := b.build(building, f, kernelfile.Values(r.Values))
			if err == nil {
				r.entry = e.named(r.Values.String())
			} else {
				r.skip(err)
			}
			reporting.Lock()
			defer reporting.Unlock()
			done++
			t.progress(Progress{Stage: "building", Done: done, Total: len(t.field)})
			return cmp.Or(asInput(err), building.Err())
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	t.settleCases()
	return nil
}

// settleCases picks the shapes that all must run: those of the combination that can run the most.
func (t *tournament) settleCases() {
	for _, r := range t.field {
		if r.entry != nil && len(r.cases()) > len(t.cases) {
			t.cases = r.cases()
		}
	}
	for _, r := range t.field {
		if r.entry == nil {
			continue
		}
		if err := r.supportsAll(t.cases); err != nil {
			r.skip(err)
		}
	}
}

func (r *runner) skip(err error) {
	status := map[engine.Verdict]engine.Status{
		engine.VerdictWrong: engine.Wrong, engine.VerdictFailed: engine.Failed, engine.VerdictIncomparable: engine.Unsupported,
	}[verdictOf(err)]
	r.Candidate, r.score = Candidate{Values: r.Values, Status: status, Error: err.Error()}, 0
}

func (t *tournament) close() {
	t.venue.close()
	for _, r := range t.field {
		r.close()
	}
}

func (t *tournament) ranking(confirmation []engine.Comparison) Ranking {
	ranking := Ranking{
		Default: t.field[0].Values, Device: t.device, Cases: []string{},
		Confirmation: append([]engine.Comparison{}, confirmation...), Warnings: []string{},
	}
	for _, c := range t.cases {
		ranking.Cases = append(ranking.Cases, c.String())
	}
	ranked := t.ranked()
	for _, r := range ranked {
		r.Ratio = r.score / ranked[0].score
	}
	for _, r := range slices.Concat(ranked, slices.DeleteFunc(slices.Clone(t.field), func(r *runner) bool { return r.score > 0 })) {
		ranking.Candidates = append(ranking.Candidates, r.Candidate)
	}
	if len(ranked) == 0 {
		return ranking
	}
	best := ranked[0]
	if len(confirmation) > 0 && !confirms(confirmation) {
		best = t.field[0]
	}
	ranking.Best, ranking.Backend = best.Values, best.backend
	ranking.Warnings = append(append(ranking.Warnings, best.contender.Warnings()...), sameCodeWarnings(t.field)...)
	if t.field[0].score == 0 {
		ranking.Warnings = append(ranking.Warnings, fmt.Sprintf("the default, %s, was skipped, so the winner has nothing to be confirmed against", ranking.Default))
	}
	return ranking
}

// confirms reports whether the new side is faster somewhere, and on the whole.
func confirms(comparisons []engine.Comparison) bool {
	faster := slices.ContainsFunc(comparisons, func(c engine.Comparison) bool { return c.Verdict == engine.VerdictFaster })
	return faster && meanOf(comparisons, func(c engine.Comparison) float64 { return c.Ratio }) < 1
}
