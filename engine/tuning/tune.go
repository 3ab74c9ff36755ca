package tuning

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
)

// ErrNothingToTune says that a kernel has no tune line.
var ErrNothingToTune = errors.New("nothing to tune")

// Progress is how far [Tune] has got.
type Progress struct {
	// Stage is "building", "screening", "finals" or "confirming". The first two alternate, and count all combinations.
	Stage       string
	Done, Total int
	// Leader is the fastest so far, or nil.
	Leader Values
}

// candidateState is a candidate with its build and its score.
type candidateState struct {
	Candidate
	// builtKernel is nil if it did not build.
	*builtKernel
	// score is its time on a scale common to all, or 0 if it has none.
	score float64
	// beaten says that another was surely faster.
	beaten bool
}

// Tune races every combination of a file's tune values as they are built, and
// confirms the winner against the default on fresh samples. progress may be nil.
//
// A combination that fails, is wrong or breaks a require is a candidate that
// says so. The error is an [*engine.InputError], a mistake in the file's
// directives, or the context's; with the last comes the ranking so far.
func Tune(ctx context.Context, name string, options Options, progress func(Progress)) (Ranking, error) {
	if err := options.validate(); err != nil {
		return Ranking{}, err
	}
	f, err := kernelfile.Read(ctx, name)
	if err != nil {
		return Ranking{}, cmp.Or(asInput(err), options.trySuggestion(ctx, err))
	}
	if len(f.Tunables()) == 0 && f.HasLibrary() {
		return Ranking{}, badinput.Errorf("%s has nothing to tune: its library is already built, so only an argument can vary. Pass one on a call line, and add a line such as\n  // tensortop: tune TILE = 8, 16, 32", name)
	}
	if len(f.Tunables()) == 0 {
		return Ranking{}, badinput.Errorf("%s has %w; add a line such as\n  %s tensortop: tune TILE = 8, 16, 32", name, ErrNothingToTune, f.Language.Comment())
	}
	if progress == nil {
		progress = func(Progress) {}
	}
	b := &builder{Options: options}
	s := &search{
		Options: options, workers: newWorkerSource(options.Config.Timeout), progress: progress, batchSize: buildsPerCPU * runtime.GOMAXPROCS(0),
		build: func(ctx context.Context, values Values) (*builtKernel, error) {
			return b.build(ctx, f, kernelfile.Values(values))
		},
	}
	s.workers.startAhead = true
	defer s.close()
	for _, values := range f.Combinations() {
		s.add(Values(values))
	}
	ranking, err := s.run(ctx)
	ranking.File = name
	return ranking, err
}

func (s *search) add(values Values) {
	s.candidates = append(s.candidates, &candidateState{Candidate: Candidate{Values: values, Status: engine.Pending}})
}

// buildBatch builds candidates side by side. before is how many were built earlier.
func (s *search) buildBatch(ctx context.Context, batch []*candidateState, before int) error {
	defer func(start time.Time) { s.building += time.Since(start) }(time.Now())
	var reporting sync.Mutex
	report := Progress{Stage: "building", Done: before, Total: len(s.candidates)}
	if leader := s.leader(nil); leader != nil {
		report.Leader = leader.Values
	}
	group, building := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, cand := range batch {
		group.Go(func() error {
			kernel, err := s.build(building, cand.Values)
			if err == nil {
				cand.builtKernel = kernel.named(cand.Values.String())
			} else if building.Err() == nil {
				cand.skip(err)
			}
			reporting.Lock()
			defer reporting.Unlock()
			report.Done++
			s.progress(report)
			return cmp.Or(building.Err(), asInput(err))
		})
	}
	return group.Wait()
}

// chooseCases picks the shapes that all must run: those of the combination that can run the most.
// One that can run more than any before it therefore causes all of those to be skipped.
func (s *search) chooseCases(batch []*candidateState) {
	affected := batch
	for _, cand := range batch {
		if cand.builtKernel != nil && len(cand.cases()) > len(s.cases) {
			s.cases, affected = cand.cases(), s.candidates
		}
	}
	for _, cand := range affected {
		if cand.builtKernel == nil {
			continue
		}
		if err := cand.supportsAll(s.cases); err != nil {
			cand.skip(err)
		}
	}
}

func (cand *candidateState) skip(err error) {
	status := map[engine.Verdict]engine.Status{
		engine.VerdictWrong: engine.Wrong, engine.VerdictFailed: engine.Failed, engine.VerdictIncomparable: engine.Unsupported,
	}[verdictOf(err)]
	cand.Candidate, cand.score = Candidate{Values: cand.Values, Status: status, Error: err.Error()}, 0
}

func (s *search) close() {
	s.workers.close()
	for _, cand := range s.candidates {
		cand.close()
	}
}

func (s *search) ranking(confirmation []engine.Comparison) Ranking {
	ranking := Ranking{
		Default: s.candidates[0].Values, Device: s.device, Cases: []string{},
		Confirmation: append([]engine.Comparison{}, confirmation...), Caveats: []string{}, Warnings: []string{},
	}
	for _, c := range s.cases {
		ranking.Cases = append(ranking.Cases, c.String())
	}
	ranked := s.ranked()
	for _, cand := range ranked {
		cand.Ratio = cand.score / ranked[0].score
	}
	for _, cand := range slices.Concat(ranked, slices.DeleteFunc(slices.Clone(s.candidates), func(cand *candidateState) bool { return cand.score > 0 })) {
		ranking.Candidates = append(ranking.Candidates, cand.Candidate)
	}
	if len(ranked) == 0 {
		return ranking
	}
	best := s.best(confirmation)
	ranking.Best, ranking.Backend = best.Values, best.backend()
	ranking.LessAccurate = best != s.candidates[0] && slices.ContainsFunc(confirmation, func(c engine.Comparison) bool { return c.Accuracy == engine.AccuracyWorse })
	ranking.Warnings = append(append(ranking.Warnings, best.contender.Warnings()...), sameCodeWarnings(s.candidates)...)
	if s.candidates[0].score == 0 {
		ranking.Warnings = append(ranking.Warnings, fmt.Sprintf("the default, %s, was skipped, so the winner has nothing to be confirmed against", ranking.Default))
	}
	return ranking
}

// best is the fastest, unless its confirmation failed to beat the default. It is nil if none ran.
func (s *search) best(confirmation []engine.Comparison) *candidateState {
	if len(confirmation) > 0 && !confirms(confirmation) {
		return s.candidates[0]
	}
	return s.leader(nil)
}

// confirmedRanking confirms the next fastest if the best proves to be wrong. It is of no use once the context has ended.
func (s *search) confirmedRanking(ctx context.Context) Ranking {
	for {
		if ranking := s.ranking(s.confirm(ctx)); ctx.Err() != nil || s.addCaveats(ctx, &ranking) {
			return ranking
		}
	}
}

// interruptedRanking names no best, since none has been confirmed.
func (s *search) interruptedRanking() Ranking {
	ranking := s.ranking(nil)
	ranking.Best, ranking.Interrupted, ranking.Warnings = nil, true, []string{}
	return ranking
}

// addCaveats searches only the best, once the races are over. If that is wrong, it is skipped, and the ranking does not stand.
func (s *search) addCaveats(ctx context.Context, ranking *Ranking) (stands bool) {
	best := s.best(ranking.Confirmation)
	if best == nil {
		return true
	}
	for i, c := range s.cases {
		caveats, err := s.workers.caveatsOf(ctx, best.builtKernel, c, s.Options)
		if ctx.Err() != nil {
			return false
		}
		if err != nil {
			best.skip(err)
			return false
		}
		if best != s.candidates[0] && len(ranking.Confirmation) > 0 {
			ranking.Confirmation[i].Caveats = caveats
		}
		for _, caveat := range caveats {
			if !slices.Contains(ranking.Caveats, caveat) {
				ranking.Caveats = append(ranking.Caveats, caveat)
			}
		}
	}
	return true
}

// confirms reports whether the new side is faster somewhere, and on the whole.
func confirms(comparisons []engine.Comparison) bool {
	faster := slices.ContainsFunc(comparisons, func(c engine.Comparison) bool { return c.Verdict == engine.VerdictFaster })
	return faster && meanOf(comparisons, func(c engine.Comparison) float64 { return c.Ratio }) < 1
}
