package tuning

import (
	"context"
	"errors"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/tensor"
)

// explainedState is what a version keeps of its explanations. Only the loop uses analyses; the rest needs the lock.
type explainedState struct {
	// analyses are by case.
	analyses map[string]analyzed
	// explainedAgainst is the baseline that its explanations were made against.
	explainedAgainst int
	// wantsCounters says that the user has asked for them, and they have not been read yet.
	wantsCounters bool
}

// needsExplaining needs the lock.
func (s *Session) needsExplaining(v *versionState) bool {
	return s.options.Explain && s.running[v.File] == v && (v.Explanations == nil || v.explainedAgainst != v.Against || v.wantsCounters)
}

// ReadCounters has a running version on a GPU explained again, with its hardware counters.
func (s *Session) ReadCounters(number int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.find(number)
	switch {
	case v == nil || s.running[v.File] != v:
		return errors.New("counters are read of the version that is running; select that one")
	case !slices.ContainsFunc(v.Races, func(r Race) bool { return r.Device.Kind == tensor.GPU }):
		return errors.New("these counters are a GPU's; a CPU's are read with every save, where that is allowed")
	}
	v.wantsCounters = true
	s.group.Wake()
	return nil
}

// explain analyses a version, and its baseline if that never was. Any save
// cancels it, so that it delays no verdict; the loop tries again once it is idle.
func (s *Session) explain(ctx context.Context, v *versionState) {
	ctx, cancel := s.untilASave(ctx)
	defer cancel()
	var baseline *versionState
	var against int
	options := s.currentOptions()
	s.locked(func() { baseline, against, options.Counters = s.find(v.Against), v.Against, v.wantsCounters })
	if options.Counters {
		v.analyses = nil
	}
	explanations := []*Explanation{}
	for _, c := range v.built.cases() {
		found, err := s.analysisOf(ctx, v, c, options)
		if err != nil {
			explanations = append(explanations, &Explanation{File: v.File, Case: c.String(), Missing: []string{"not explained: " + err.Error()}})
			continue
		}
		var earlier explain.Analysis
		var old *Explanation
		if baseline != nil {
			// With no analysis of the baseline, the version's own findings still stand.
			if before, err := s.analysisOf(ctx, baseline, c, s.currentOptions()); err == nil {
				earlier, old = before.Analysis, before.against(nil)
			}
		}
		e := found.against(earlier)
		e.Old, explanations = old, append(explanations, e)
	}
	if ctx.Err() == nil {
		s.locked(func() {
			v.Explanations, v.explainedAgainst, v.wantsCounters = explanations, against, v.wantsCounters && !options.Counters
		})
	}
}

// analysisOf builds the version again if it must, and remembers what it finds.
func (s *Session) analysisOf(ctx context.Context, v *versionState, c tensor.Case, options Options) (found analyzed, err error) {
	if found, known := v.analyses[c.String()]; known {
		return found, nil
	}
	alone := func(work func() error) error {
		if options.Counters {
			return s.withMeasuringStopped(ctx, work)
		}
		return s.withMeasureLock(ctx, laterWait, work)
	}
	if v.built == nil {
		err = alone(func() (err error) {
			v.built, err = v.build(ctx)
			return err
		})
	}
	if err == nil {
		found, err = analyze(ctx, v.built, v.built.ownForm(c), options, alone)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return found, err
	}
	if v.analyses == nil {
		v.analyses = map[string]analyzed{}
	}
	v.analyses[c.String()] = found
	return found, nil
}

// withMeasuringStopped is [Session.withMeasureLock] however long the work takes.
func (s *Session) withMeasuringStopped(ctx context.Context, work func() error) error {
	if m := s.audience.Monitor; m != nil {
		release, err := m.Hold(ctx)
		if err != nil {
			return err
		}
		defer release()
	}
	return work()
}
