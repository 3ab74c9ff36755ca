package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// minVerdictTime is the least sampling time before a verdict is reported.
const minVerdictTime = 80 * time.Millisecond

// evaluation builds, checks and races one version.
type evaluation struct {
	*Session
	version *versionState
	// baseline is the first of the baselines that can run the version's cases, or nil.
	baselines []*versionState
	baseline  *versionState
	// yardstick, if set, is the old side of a version that has no baseline.
	yardstick *builtKernel
	// previous is the version that goes back to running if this one goes wrong later.
	previous *versionState
	// best is the fastest of the file's other versions. alsoRace is the last good version, if the best went before it.
	best, alsoRace *versionState
	// again says that the version has been raced in this session, and is queued only to race the pinned one.
	again bool
	// published says that this evaluation has given the version results, and ranked that it has placed it in its chain.
	published, ranked bool
	raceOptions       Options
	races             []*race
	// reported is the last verdict given to the audience for each race.
	reported map[*race]headline
	notes    []string
	// active is the race that ran last, which a failure belongs to.
	active *race
}

func (s *Session) evaluate(ctx context.Context, v *versionState) {
	e := &evaluation{Session: s, version: v, raceOptions: s.currentOptions(), reported: map[*race]headline{}}
	s.locked(func() {
		e.previous, e.again = s.running[v.File], v.Good() && !v.Earlier
		e.chooseBaselines()
	})
	s.workers.prepare()
	err := e.build(ctx)
	if e.again && (e.baseline == nil || e.baseline != e.baselines[0]) {
		return // the pinned version cannot run its cases
	}
	if err == nil {
		err = e.raceAll(ctx)
	}
	for isOldSideFault(err) && ctx.Err() == nil && (e.baseline != nil || e.yardstick != nil) {
		e.dropBaseline(ctx, err)
		err = e.raceAll(ctx)
	}
	e.finish(ctx, err)
}

// chooseBaselines prefers the pinned version, then the best if that is asked for, then the file's last good one, then another file's.
func (e *evaluation) chooseBaselines() {
	v, last := e.version, e.lastGood(e.version.File, e.version)
	if last != nil {
		e.best = e.bestOfFile(last, v)
	}
	candidates := []*versionState{e.pinned, last}
	if e.options.RaceBest && e.pinned == nil && last != v && e.best != last {
		candidates, e.alsoRace = []*versionState{e.best, last}, last
	}
	for _, other := range e.versions {
		if e.running[other.File] == other {
			candidates = append(candidates, other)
		}
	}
	for _, other := range candidates {
		if other != nil && other != v && !slices.Contains(e.baselines, other) {
			e.baselines = append(e.baselines, other)
		}
	}
	if len(e.baselines) > 0 && !v.Good() {
		v.Against = cmp.Or(e.pinned, last, e.baselines[0]).Number
	}
}

// nameOf gives the file too, where a name alone could mean one of the version's own.
func (e *evaluation) nameOf(other *versionState) string {
	if other.File != e.version.File && e.options.Storage.countsByFile() {
		return other.label()
	}
	return other.Name
}

func (e *evaluation) build(ctx context.Context) (err error) {
	if v := e.version; v.built == nil {
		start := time.Now()
		v.built, err = v.build(ctx)
		if err != nil {
			return err
		}
		e.locked(func() {
			if !v.Earlier {
				v.State, v.BuildTime = Checking, time.Since(start)
			}
		})
	}
	e.notes = slices.Clone(e.version.built.contender.Warnings())
	for _, c := range e.version.built.contender.Cases() {
		if err := e.version.built.supports(c); err != nil {
			e.notes = append(e.notes, fmt.Sprintf("skipped %s: %v", c, err))
		}
	}
	for _, old := range e.baselines {
		err := e.prepareBaseline(ctx, old)
		if err == nil {
			e.setBaseline(old)
			return nil
		}
		if old.File == e.version.File {
			e.notes = append(e.notes, fmt.Sprintf("not raced against %s: %v", old.Name, err))
		}
	}
	e.yardstick = e.version.built.yardstick()
	return ctx.Err()
}

// prepareBaseline builds an old version if need be, and says why it cannot race the new one.
func (e *evaluation) prepareBaseline(ctx context.Context, old *versionState) (err error) {
	if old.built == nil {
		old.built, err = old.build(ctx)
		if err != nil {
			return err
		}
	}
	return old.built.canRace(e.version.built.cases())
}

func (e *evaluation) setBaseline(old *versionState) {
	e.baseline = old
	e.locked(func() { e.version.olderCaveats = old.knownCaveats() })
}

// dropBaseline goes on without an old version that turned out to be at fault.
func (e *evaluation) dropBaseline(ctx context.Context, err error) {
	old := e.baseline
	if old == nil {
		e.notes, e.yardstick = append(e.notes, fmt.Sprintf("timed alone, because of %s: %v", e.yardstick.name, err)), nil
		return
	}
	if next := e.alsoRace; next != nil && next != old && e.prepareBaseline(ctx, next) == nil {
		e.setBaseline(next)
		e.notes = append(e.notes, fmt.Sprintf("not raced against %s: %v", e.nameOf(old), err))
	} else {
		e.baseline = nil
		e.notes = append(e.notes, fmt.Sprintf("timed alone, because of %s: %v", e.nameOf(old), err))
	}
	ownCase := slices.ContainsFunc(old.Races, func(r Race) bool { return r.Case == old.built.ownForm(e.active.of).String() })
	if ownCase && stateOf(err) != Refused {
		e.locked(func() { e.markFailed(old, err) })
	}
}

func (s *Session) markFailed(v *versionState, err error) {
	v.State, v.Problem, v.Races, v.Relative = stateOf(err), err.Error(), nil, 0
	v.Previous, v.PreviousRaces, v.Explanations = 0, nil, nil
	s.markUnstored(v)
	if s.pinned == v {
		s.pinned = nil
	}
	if s.running[v.File] == v {
		delete(s.running, v.File)
	}
}

// raceAll checks every case before it times any, then gives them turns.
func (e *evaluation) raceAll(ctx context.Context) error {
	e.races = nil
	for _, c := range e.version.built.cases() {
		r := &race{Options: e.raceOptions, workers: e.workers, old: e.yardstick, new: e.version.built.named(e.version.label()), of: c}
		if e.baseline != nil {
			r.old = e.baseline.built.named(e.baseline.label())
		}
		defer r.close()
		e.races = append(e.races, r)
	}
	// Hold the lock from loading to the first verdict, so that no turn of the monitor delays it.
	err := e.withMeasureLock(ctx, firstWait, func() error {
		err := e.each(func(r *race) error { return r.begin(ctx) })
		for start := time.Now(); err == nil && len(e.reported) < len(e.races) && !e.finished() && time.Since(start) < longestHold; {
			err = e.stepAll(ctx)
		}
		return err
	})
	for err == nil && !e.finished() {
		e.promote()
		if err := e.followUp(ctx); err != nil {
			return err
		}
		wait := laterWait
		if len(e.reported) < len(e.races) {
			wait = firstWait
		}
		err = e.withMeasureLock(ctx, wait, func() error { return e.stepAll(ctx) })
	}
	if err == nil {
		err = e.each(func(r *race) error { return r.recheck(ctx) })
	}
	if err != nil || e.alsoRace == nil {
		return err
	}
	if e.promote(); !e.ranked {
		return nil
	}
	return e.racePrevious(ctx)
}

// followUp does what must wait for the first verdict, but not for the end of the race.
func (e *evaluation) followUp(ctx context.Context) error {
	if !e.ranked || !e.answered() {
		return nil
	}
	err := e.racePrevious(ctx)
	if err == nil && e.version.caveats == nil {
		err = e.searchCaveats(ctx, e.version)
	}
	var unexplained bool
	e.locked(func() { unexplained = e.needsExplaining(e.version) })
	if err == nil && unexplained {
		e.explain(ctx, e.version)
	}
	return err
}

func (e *evaluation) each(do func(*race) error) error {
	for _, r := range e.races {
		e.active = r
		if err := do(r); err != nil {
			return err
		}
	}
	return nil
}

// finished reports whether every race is done or, while another file waits, has answered.
func (e *evaluation) finished() bool {
	var othersWait bool
	e.locked(func() { othersWait = len(e.queue) > 0 })
	return othersWait && e.answered() || !slices.ContainsFunc(e.races, func(r *race) bool { return !r.done() })
}

// answered reports whether every race is done, has reported a verdict, or has an interval and its minimum time.
func (e *evaluation) answered() bool {
	for _, r := range e.races {
		_, reported := e.reported[r]
		if !reported && !r.done() && (r.sampling < e.raceOptions.Config.MinTime || r.standing.Low == 0) {
			return false
		}
	}
	return true
}

func (e *evaluation) stepAll(ctx context.Context) error {
	err := e.each(func(r *race) error {
		if r.done() {
			return nil
		}
		return r.step(ctx)
	})
	if err != nil {
		return err
	}
	e.publish(Racing)
	return e.each(func(r *race) error {
		if _, reported := e.reported[r]; reported || !r.hasVerdict() || r.sampling < minVerdictTime {
			return nil
		}
		err := r.recheck(ctx)
		if err == nil {
			e.report(r)
		}
		return err
	})
}
