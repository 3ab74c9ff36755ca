package tuning

import (
	"context"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/tensor"
)

// caveatsOf searches in a worker of its own. No race may take a turn meanwhile.
func (s *workerSource) caveatsOf(ctx context.Context, k *builtKernel, c tensor.Case, options Options) ([]string, error) {
	return s.findCaveats(ctx, k.contender, c, schedule.Config(options.Config))
}

// untilASave returns a context that ends as soon as any version waits.
func (s *Session) untilASave(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	s.locked(func() {
		s.cancelSearch = cancel
		if len(s.queue) > 0 {
			cancel()
		}
	})
	return ctx, cancel
}

// searchCaveats finds a good version's caveats, and announces each result that has any. Any
// save cancels it, so that it delays no verdict; the loop tries again once it is idle.
// The error is a wrong answer on one of the version's own cases.
func (s *Session) searchCaveats(ctx context.Context, v *versionState) error {
	ctx, cancel := s.untilASave(ctx)
	defer cancel()
	found, options := map[string][]string{}, s.currentOptions()
	for _, c := range v.built.cases() {
		if ctx.Err() != nil {
			return nil
		}
		var wrong error
		_ = s.withMeasureLock(ctx, firstWait, func() error { // only the context's end fails it
			found[c.String()], wrong = s.workers.caveatsOf(ctx, v.built, c, options)
			return nil
		})
		if wrong != nil {
			return wrong
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	var version Version
	s.locked(func() {
		v.caveats, v.Races = found, slices.Clone(v.Races)
		for i := range v.Races {
			v.addCaveats(&v.Races[i])
		}
		version = v.Version
		s.markUnstored(v)
	})
	for _, race := range version.Races {
		if len(race.Caveats) > 0 && s.audience.Verdict != nil {
			s.audience.Verdict(version, race.Comparison)
		}
	}
	return nil
}

func (v *versionState) addCaveats(race *Race) {
	race.Caveats, race.NewCaveats = v.caveats[race.Case], nil
	for _, caveat := range race.Caveats {
		if !slices.Contains(v.olderCaveats, caveat) {
			race.NewCaveats = append(race.NewCaveats, caveat)
		}
	}
}

// knownCaveats are those that a reader has been shown, by this version or, if it was saved over too soon, by its baseline.
func (v *versionState) knownCaveats() (known []string) {
	if v.caveats == nil {
		return v.olderCaveats
	}
	for _, caveats := range v.caveats {
		known = append(known, caveats...)
	}
	return known
}
